import { MACHINE_DEPLOYMENTS, type Cluster, type WorkerGroup } from "../../../api/core.js";
import { kindIn } from "../../../api/kinds.js";
import { eventually } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { isKind } from "../../../base/objects.js";
import { pairs } from "../../../base/text.js";
import type { KubeClient } from "../../../kube/client.js";
import { deviceAnnotations } from "../../spec/groups/objects.js";
import { nodeLabelsOf } from "../../spec/groups/node-labels.js";
import { CAPACITY, GPU, KARPENTER_LABEL } from "../../view/group-labels.js";
import { storedShape } from "../../view/group-shape.js";
import { addedName, entryOf, groupNameOf } from "../../view/groups.js";

/** Karpenter's provider takes each MachineDeployment with its label for an instance type, and reads no template. */

const PODS_PER_NODE = "110";

export function checkForKarpenter(cluster: Cluster, group: WorkerGroup): void {
  const reference = group.spec.template?.spec?.infrastructureRef;
  const reason = !isKind(group, MACHINE_DEPLOYMENTS)
    ? "it is a pool"
    : entryOf(cluster, group)
      ? "the cluster's topology would put its size back"
      : !kindIn("machineTemplates", reference) && `capd does not know the size of a ${reference?.kind}`;
  if (!reason) return;
  throw new CapdError(
    "Unsupported",
    `the group ${groupNameOf(cluster, group)} cannot be given to Karpenter: ${reason}`,
    {
      remedy: "Name a group that `capd scale --group` has added without --pool.",
    },
  );
}

/** Copies what the group's template offers into its annotations. */
export function offerToKarpenter(
  client: KubeClient,
  cluster: Cluster,
  { metadata }: WorkerGroup,
  ctx: Context,
): Promise<unknown> {
  const attempt = async (): Promise<unknown> => {
    const group = await client.get(MACHINE_DEPLOYMENTS, metadata, ctx);
    const reference = group?.spec.template?.spec?.infrastructureRef;
    const kind = kindIn("machineTemplates", reference);
    const template =
      reference && kind && (await client.get(kind, { ...metadata, name: reference.name }, ctx));
    const { capacity, nodeInfo } = template?.status ?? {};
    if (!group || !capacity?.cpu || !capacity.memory) {
      throw new CapdError("Timeout", `the template of ${metadata.name} does not say what a Node will offer`, {
        remedy: "Check that the provider runs, with `capd up --plane-only`, and run the command again.",
      });
    }
    const known = group.metadata.annotations?.[CAPACITY.labels]?.split(",").filter(Boolean) ?? [];
    const labels = {
      "kubernetes.io/arch": nodeInfo?.architecture ?? "amd64",
      "kubernetes.io/os": nodeInfo?.operatingSystem ?? "linux",
      "node.kubernetes.io/instance-type": groupNameOf(cluster, group),
      ...(Object.fromEntries(known.map((pair) => `${pair}=`.split("=", 2))) as Record<string, string>),
    };
    const gpus = capacity[GPU]?.toString();
    const annotations = {
      [CAPACITY.cpu]: String(capacity.cpu),
      [CAPACITY.memory]: String(capacity.memory),
      [CAPACITY.pods]: group.metadata.annotations?.[CAPACITY.pods] ?? PODS_PER_NODE,
      [CAPACITY.gpuType]: gpus ? GPU : null,
      [CAPACITY.gpuCount]: gpus ?? null,
      [CAPACITY.labels]: pairs(labels),
    };
    const patch = { metadata: { labels: { [KARPENTER_LABEL]: "" }, annotations } };
    return client.patch(MACHINE_DEPLOYMENTS, group, patch, ctx);
  };
  return eventually(attempt, { codes: ["Conflict", "Timeout"], timeoutMs: 30_000 }, ctx);
}

/** The metadata patch that undoes it. A size that stayed behind would override that of a later template. */
export function withdrawalFromKarpenter(group: WorkerGroup): { labels: object; annotations: object } {
  const sizes = [CAPACITY.cpu, CAPACITY.memory, CAPACITY.gpuType, CAPACITY.gpuCount];
  const [name, shape] = [addedName(group), storedShape(group)];
  return {
    labels: { [KARPENTER_LABEL]: null },
    annotations: {
      ...Object.fromEntries(sizes.map((key) => [key, null])),
      ...(shape && deviceAnnotations(shape)),
      // Only Karpenter gives a Node its instance type.
      ...(name && shape && { [CAPACITY.labels]: pairs(nodeLabelsOf(name, shape)) }),
    },
  };
}
