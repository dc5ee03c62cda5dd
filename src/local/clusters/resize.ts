import { isSizedFromOutside } from "../../api/cluster-facts.js";
import { CLUSTERS, CONTROL_PLANES, type Cluster } from "../../api/core.js";
import { CORE } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { resourceOf } from "../../base/objects.js";
import { KubeClient } from "../../kube/client.js";
import { changeCluster, needsManifests } from "./change.js";
import { controlPlaneOf, groupsOf, topologyGroups } from "./groups.js";
import type { Size } from "./request.js";
import type { Snapshot } from "./snapshot.js";

function onlyGroup<T>(cluster: Cluster, groups: readonly T[]): T {
  const [group] = groups;
  if (group === undefined || groups.length > 1)
    throw needsManifests(cluster, `has ${groups.length} groups of workers, and --workers needs exactly one`);
  return group;
}

/** Sets the numbers that are given, wherever this cluster keeps them. It does not wait for the machines. */
export function resize(client: KubeClient, cluster: Cluster, size: Size, ctx: Context): Promise<void> {
  const change = (latest: Cluster, snapshot: Snapshot): Promise<void> => {
    const outside = groupsOf(snapshot, latest).find(isSizedFromOutside);
    if (outside && size.workers !== undefined) {
      throw new CapdError(
        "InvalidInput",
        `the size of the ${outside.kind} ${outside.metadata.name} is managed from outside`,
        {
          remedy: `Scale its infra pool with kubectl, or remove its annotation ${CORE.replicasManagedBy}.`,
        },
      );
    }
    return latest.spec?.topology
      ? resizeTopology(client, latest, size, ctx)
      : resizeObjects(client, snapshot, latest, size, ctx);
  };
  return changeCluster(client, cluster, change, ctx);
}

async function resizeTopology(
  client: KubeClient,
  cluster: Cluster,
  { controlPlanes, workers }: Size,
  ctx: Context,
): Promise<void> {
  const entry = workers === undefined ? undefined : onlyGroup(cluster, topologyGroups(cluster));
  const topology = {
    ...(controlPlanes !== undefined && { controlPlane: { replicas: controlPlanes } }),
    ...(entry && { workers: { [entry.field]: [{ ...entry.group, replicas: workers }] } }),
  };
  await client.patch(CLUSTERS, cluster, { spec: { topology } }, ctx);
}

async function resizeObjects(
  client: KubeClient,
  snapshot: Snapshot,
  cluster: Cluster,
  size: Size,
  ctx: Context,
): Promise<void> {
  const group = size.workers === undefined ? undefined : onlyGroup(cluster, groupsOf(snapshot, cluster));
  if (size.controlPlanes !== undefined) {
    const controlPlane = controlPlaneOf(snapshot, cluster);
    if (!controlPlane) throw needsManifests(cluster, "has no KubeadmControlPlane");
    await client.patch(CONTROL_PLANES, controlPlane, { spec: { replicas: size.controlPlanes } }, ctx);
  }
  if (group) await client.patch(resourceOf(group), group, { spec: { replicas: size.workers } }, ctx);
}
