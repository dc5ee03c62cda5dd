import { familyOf, podRanges } from "../../api/cluster-facts.js";
import type { Cluster, WorkerGroup } from "../../api/core.js";
import type { NodeSettings } from "../../api/kinds.js";
import { CapdError } from "../../base/errors.js";
import { formatBytes, formatCores, parseQuantity } from "../../base/quantity.js";
import { plural } from "../../base/text.js";
import type { EngineInfo } from "../../runtime/types.js";
import { controlPlaneOf, desiredCounts, machinesOf } from "../clusters/groups.js";
import type { Snapshot } from "../clusters/snapshot.js";

/** Whether there is room for what is asked: on the engine's host, and in the cluster's addresses. */

export type Host = Pick<EngineInfo, "cpus" | "memoryBytes">;

export function checkHost({ simulated, resources = {} }: NodeSettings, host: Host): void {
  const limits = [
    ["cpu", host.cpus, formatCores(host.cpus)],
    ["memory", host.memoryBytes, formatBytes(host.memoryBytes - (host.memoryBytes % 2 ** 20))],
  ] as const;
  for (const [name, most, shown] of simulated ? [] : limits) {
    if ((parseQuantity(resources[name] ?? 0) ?? 0) <= most) continue;
    throw new CapdError(
      "InvalidInput",
      `a machine cannot have ${name} ${resources[name]}: the engine's host has ${shown}`,
      { remedy: `Give --${name} ${shown} or less, or use --simulated, whose Nodes may have any size.` },
    );
  }
}

const NODE_MASK = { ipv4: 24, ipv6: 64 };

/** Each Node takes a block of each Pod range, and one that gets none never runs a Pod. */
export function checkPodRange(
  snapshot: Snapshot,
  cluster: Cluster,
  group: WorkerGroup | undefined,
  size: number,
): void {
  const growth = size - (group?.spec.replicas ?? 0);
  if (growth <= 0) return;
  const desired = desiredCounts(snapshot, cluster, machinesOf(snapshot, cluster));
  const nodes = desired["control-plane"] + desired.worker + growth;
  const { extraArgs = [] } =
    controlPlaneOf(snapshot, cluster)?.spec.kubeadmConfigSpec?.clusterConfiguration?.controllerManager ?? {};
  for (const range of podRanges(cluster)) {
    const family = familyOf(range);
    const flags = ["node-cidr-mask-size", `node-cidr-mask-size-${family}`];
    const mask = Number(extraArgs.find(({ name }) => flags.includes(name))?.value ?? NODE_MASK[family]);
    const room = Math.floor(2 ** (mask - Number(range.split("/")[1])));
    if (!(nodes > room)) continue;
    throw new CapdError(
      "InvalidInput",
      `the Pod range ${range} holds ${plural(room, "Node")}, and the cluster ${cluster.metadata.name} would have ${nodes}`,
      {
        remedy: `Give at most ${Math.max(0, size - (nodes - room))}, or create a cluster whose Pod range is a /${mask - Math.ceil(Math.log2(nodes))} or wider. A cluster's range cannot change.`,
      },
    );
  }
}
