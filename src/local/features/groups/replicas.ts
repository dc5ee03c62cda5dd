import { isSizedFromOutside } from "../../../api/cluster-facts.js";
import { CLUSTERS, type Cluster, type TopologyGroup, type WorkerGroup } from "../../../api/core.js";
import { CORE } from "../../../api/names.js";
import type { Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { resourceOf } from "../../../base/objects.js";
import type { KubeClient } from "../../../kube/client.js";
import { entryOf, groupNameOf, type TopologyEntry } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";
import { boundsOf } from "../../view/find-group.js";
import { checkPodRange } from "./room.js";

export function refuseOutsideSize(group: WorkerGroup): void {
  if (!isSizedFromOutside(group)) return;
  throw new CapdError(
    "InvalidInput",
    `the size of the ${group.kind} ${group.metadata.name} is managed from outside`,
    { remedy: `Scale its infra pool with kubectl, or remove its annotation ${CORE.replicasManagedBy}.` },
  );
}

/** `group` is absent if it is yet to be made. */
export function checkReplicas(
  objects: PlaneObjects,
  cluster: Cluster,
  group: WorkerGroup | undefined,
  replicas: number,
): void {
  checkPodRange(objects, cluster, group, replicas);
  if (!group) return;
  refuseOutsideSize(group);
  const { min, max } = boundsOf(group) ?? { min: 0, max: Infinity };
  if (replicas >= min && replicas <= max) return;
  const name = groupNameOf(cluster, group);
  throw new CapdError("InvalidInput", `the group ${name} is autoscaled between ${min} and ${max}`, {
    remedy: `Give a size between those, or end that with \`capd autoscale ${cluster.metadata.name} --group ${name} --off\`.`,
  });
}

/** A patch of the topology in which `entry` has become `changed`. A merge patch replaces a list whole. */
export function withEntry(
  { spec }: Cluster,
  { field, group }: TopologyEntry,
  changed: TopologyGroup,
): object {
  const entries = spec?.topology?.workers?.[field] ?? [];
  return { workers: { [field]: entries.map((each) => (each.name === group.name ? changed : each)) } };
}

/** Where that size is kept: an autoscaled entry of a topology may have none. */
export function setReplicas(
  client: KubeClient,
  cluster: Cluster,
  group: WorkerGroup,
  replicas: number,
  ctx: Context,
): Promise<unknown> {
  const entry = entryOf(cluster, group);
  if (!entry || boundsOf(entry.group) || (entry.group.replicas === undefined && boundsOf(group)))
    return client.patch(resourceOf(group), group, { spec: { replicas } }, ctx);
  const topology = withEntry(cluster, entry, { ...entry.group, replicas });
  return client.patch(CLUSTERS, cluster, { spec: { topology } }, ctx);
}
