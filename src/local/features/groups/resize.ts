import { updatesInPlace } from "../../../api/cluster-facts.js";
import { CLUSTERS, CONTROL_PLANES, type Cluster, type KubeadmControlPlane } from "../../../api/core.js";
import type { Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { resourceOf } from "../../../base/objects.js";
import { KubeClient } from "../../../kube/client.js";
import { boundsOf } from "../../view/find-group.js";
import { checkReplicas, refuseOutsideSize, setReplicas, withEntry } from "./replicas.js";
import { checkPodRange } from "./room.js";
import { changeCluster, needsManifests } from "../../plane/change.js";
import { addedName, controlPlaneOf, entryOf, groupsOf, topologyGroups } from "../../view/groups.js";
import type { Size } from "../../spec/defaults.js";
import type { PlaneObjects } from "../../view/objects.js";

function onlyGroup<T>({ metadata: { name } }: Cluster, groups: readonly T[]): T {
  const [group] = groups;
  if (group !== undefined && groups.length === 1) return group;
  throw new CapdError(
    "InvalidInput",
    `the cluster ${name} has ${groups.length} groups of workers, and --workers needs exactly one`,
    {
      remedy: `Run \`capd scale ${name} --group GROUP --replicas N\`, or change its manifests and run \`capd up -f\` again.`,
    },
  );
}

/**
 * Sets the numbers that are given, wherever this cluster keeps them. It does not wait for the machines.
 * Groups that `--group` added are not among the workers that it means.
 */
export function resize(client: KubeClient, cluster: Cluster, size: Size, ctx: Context): Promise<void> {
  const change = async (latest: Cluster, objects: PlaneObjects): Promise<void> => {
    const controlPlane = updatesInPlace(latest) && controlPlaneOf(objects, latest);
    if (controlPlane && (size.controlPlanes ?? Infinity) < LEAST_WITHOUT_SURGE)
      await setSurge(client, controlPlane, 1, ctx);
    await (latest.spec?.topology ? resizeTopology : resizeObjects)(client, objects, latest, size, ctx);
  };
  return changeCluster(client, cluster, change, ctx);
}

/** Cluster API refuses a smaller control plane that makes no new machine before it takes one out of service. */
export const LEAST_WITHOUT_SURGE = 3;

export async function setSurge(
  client: KubeClient,
  controlPlane: KubeadmControlPlane,
  maxSurge: 0 | 1,
  ctx: Context,
): Promise<void> {
  if (controlPlane.spec.rollout?.strategy?.rollingUpdate?.maxSurge === maxSurge) return;
  const spec = { rollout: { strategy: { rollingUpdate: { maxSurge } } } };
  await client.patch(CONTROL_PLANES, controlPlane, { spec }, ctx);
}

async function resizeTopology(
  client: KubeClient,
  objects: PlaneObjects,
  cluster: Cluster,
  { controlPlanes, workers }: Size,
  ctx: Context,
): Promise<void> {
  const topology = controlPlanes === undefined ? {} : { controlPlane: { replicas: controlPlanes } };
  if (workers !== undefined) {
    const entry = onlyGroup(cluster, topologyGroups(cluster));
    const group = groupsOf(objects, cluster).find((each) => entryOf(cluster, each));
    if (group) checkReplicas(objects, cluster, group, workers);
    if (group && boundsOf(entry.group)) await setReplicas(client, cluster, group, workers, ctx);
    else Object.assign(topology, withEntry(cluster, entry, { ...entry.group, replicas: workers }));
  }
  await client.patch(CLUSTERS, cluster, { spec: { topology } }, ctx);
}

async function resizeObjects(
  client: KubeClient,
  objects: PlaneObjects,
  cluster: Cluster,
  size: Size,
  ctx: Context,
): Promise<void> {
  const own = groupsOf(objects, cluster).filter((each) => !addedName(each));
  const group = size.workers === undefined ? undefined : onlyGroup(cluster, own);
  if (group) {
    refuseOutsideSize(group);
    checkPodRange(objects, cluster, group, size.workers ?? 0);
  }
  if (size.controlPlanes !== undefined) {
    const controlPlane = controlPlaneOf(objects, cluster);
    if (!controlPlane) throw needsManifests(cluster, "has no KubeadmControlPlane");
    await client.patch(CONTROL_PLANES, controlPlane, { spec: { replicas: size.controlPlanes } }, ctx);
  }
  if (group) await client.patch(resourceOf(group), group, { spec: { replicas: size.workers } }, ctx);
}
