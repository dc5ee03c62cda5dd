import coerce from "semver/functions/coerce.js";
import { familyOf, podRanges } from "../../../api/cluster-facts.js";
import type { Cluster, WorkerGroup } from "../../../api/core.js";
import type { NodeSettings } from "../../../api/kinds.js";
import { OURS } from "../../../api/names.js";
import { excessOf, sizeOf } from "../../../api/size.js";
import { CapdError } from "../../../base/errors.js";
import { plural } from "../../../base/text.js";
import type { EngineInfo } from "../../../runtime/types.js";
import { controlPlaneOf, desiredCounts, machinesOf } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";

/** Whether there is room for what is asked: on the engine's host, and in the cluster's addresses. */

export type Host = Pick<EngineInfo, "cpus" | "memoryBytes">;

export function checkHost(settings: NodeSettings, host: Host): void {
  const excess = !settings.simulated && excessOf(sizeOf(settings), host);
  if (!excess) return;
  throw new CapdError("InvalidInput", `each machine of the group ${excess}`, {
    remedy: "Give a smaller size, or use --simulated, whose Nodes may have any.",
  });
}

export function checkDevices({ devices }: NodeSettings, version: string | undefined): void {
  if (!devices || coerce(version)?.compare("1.34.0") !== -1) return;
  throw new CapdError("Unsupported", `devices need Kubernetes 1.34 or later, and the group has ${version}`, {
    remedy: "Upgrade the cluster, or use --gpus, which any version takes.",
  });
}

const NODE_MASK = { ipv4: 24, ipv6: 64 };

/** Each Node takes a block of each Pod range, and the built-in pod network cannot serve one that gets none. */
export function checkPodRange(
  objects: PlaneObjects,
  cluster: Cluster,
  group: WorkerGroup | undefined,
  size: number,
): void {
  const growth = size - (group?.spec.replicas ?? 0);
  if (growth <= 0 || cluster.metadata.annotations?.[OURS.podNetwork] !== "builtin") return;
  const desired = desiredCounts(objects, cluster, machinesOf(objects, cluster));
  const nodes = desired["control-plane"] + desired.worker + growth;
  const { extraArgs = [] } =
    controlPlaneOf(objects, cluster)?.spec.kubeadmConfigSpec?.clusterConfiguration?.controllerManager ?? {};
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
