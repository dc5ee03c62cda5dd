import { isControlPlane } from "../../api/cluster-facts.js";
import { CLUSTERS, CONTROL_PLANES, MACHINES, type Cluster } from "../../api/core.js";
import { CORE } from "../../api/names.js";
import { allSettled, eventually } from "../../base/async.js";
import { scope, type Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { LABEL } from "../../base/labels.js";
import { anyVersion, type KubeObject, type Resource } from "../../base/objects.js";
import { pollUntil } from "../../base/watch.js";
import { SECRETS } from "../../kube/builtins.js";
import { Discovery } from "../../kube/discovery.js";
import { removeAutoscaler } from "../features/autoscaler/container.js";
import { warnOfClustersMade } from "../features/management/made.js";
import { removeSnapshots } from "../features/snapshots/files.js";
import { endRestore } from "../features/snapshots/pause.js";
import { forgetContexts } from "../kubeconfig/contexts.js";
import { forgetPlacements } from "../kubeconfig/placement.js";
import type { Plane } from "../plane/connect.js";
import { followDisconnects, noteDeletion } from "../plane/reuse-name.js";
import { claimedContainers } from "../view/containers.js";
import type { ClusterName } from "../view/find-cluster.js";
import { controlPlaneOf, machinesOf } from "../view/groups.js";
import { listObjects } from "../view/objects.js";
import { isRestoring } from "../view/pause.js";
import { waitForClusters } from "../wait/clusters.js";
import { endStop } from "./start.js";

const BRIEFLY_MS = 30_000;

/** With all that the plane and this host keep for it. Zero does not wait until it is gone. */
export async function deleteCluster(
  plane: Plane,
  cluster: Cluster,
  waitMs: number,
  ctx: Context,
): Promise<void> {
  const { session, state, engine, client } = plane;
  session.progress.phase(`Deleting ${cluster.metadata.name}`);
  using following = scope(ctx);
  const isDisconnected = await followDisconnects(plane.parts, cluster, following);
  await remove(plane, CLUSTERS, cluster, ctx);
  await removeStoppedControlPlane(plane, cluster, ctx);
  // After the deletion, so that nothing is started or replaced first.
  await endStop(plane, cluster, ctx).catch(ignoring("NotFound"));
  if (isRestoring(cluster)) await endRestore(plane, cluster, ctx).catch(ignoring("NotFound"));
  removeSnapshots(session.home, cluster.metadata, ctx);
  await release(plane, cluster.metadata, ctx);
  if (waitMs > 0) {
    const goal = { clusters: [cluster], until: "gone", timeoutMs: waitMs } as const;
    await waitForClusters(plane, goal, session.progress, ctx);
    await awaitCollection(plane, cluster, ctx);
    if (!isDisconnected()) await noteDeletion(client, cluster, ctx);
  }
  await warnOfClustersMade(engine.runtime, state.id, cluster, ctx);
}

/** Removes what its user had beside the cluster: the autoscaler, and the contexts. */
export async function release(plane: Plane, { name, namespace }: ClusterName, ctx: Context): Promise<void> {
  await removeAutoscaler(plane, { name, namespace }, ctx);
  const owner = { plane: plane.state.id, cluster: name, namespace: namespace || undefined };
  await forgetPlacements(plane.session, owner, ctx);
  await forgetContexts(plane.session.env, owner, ctx);
}

function remove(
  { client }: Plane,
  resource: Resource,
  { metadata }: KubeObject,
  ctx: Context,
): Promise<void> {
  const patience = { codes: ["ApiUnavailable"], timeoutMs: BRIEFLY_MS } as const;
  return eventually(() => client.delete(resource, metadata, ctx), patience, ctx);
}

/**
 * On its way out, a KubeadmControlPlane asks etcd about each Machine that is not being deleted, several times, and
 * waits 15 seconds for each answer. With no node running none will come, so they are all deleted ahead of their turn.
 * Its hook is taken off them too: if it finds a worker still there, it would look again only after 30 seconds.
 */
async function removeStoppedControlPlane(plane: Plane, cluster: Cluster, ctx: Context): Promise<void> {
  const all = await plane.engine.runtime.list({ [LABEL.role]: "control-plane" }, ctx);
  if (all.every(({ state }) => state === "running")) return;
  const objects = await listObjects(plane.client, ctx);
  const [nodes, controlPlane] = [claimedContainers(objects, all, cluster), controlPlaneOf(objects, cluster)];
  if (!controlPlane || nodes.length === 0 || nodes.some(({ state }) => state === "running")) return;
  const machines = machinesOf(objects, cluster).filter(isControlPlane);
  await allSettled([
    remove(plane, CONTROL_PLANES, controlPlane, ctx),
    ...machines.map((machine) => remove(plane, MACHINES, machine, ctx)),
  ]);
  const unhooked = { metadata: { annotations: { [CORE.controlPlaneHook]: null } } };
  await allSettled(
    machines.map((machine) =>
      plane.client.patch(MACHINES, anyVersion(machine), unhooked, ctx).catch(ignoring("NotFound")),
    ),
  );
}

/** A new cluster of the same name would take up the old one's Secrets and templates, only to have them collected. */
async function awaitCollection({ client }: Plane, { metadata }: Cluster, ctx: Context): Promise<void> {
  const kinds = await new Discovery(client).kindsOf((group) => group.endsWith("cluster.x-k8s.io"), ctx);
  const doomed = ({ metadata: { ownerReferences = [], labels } }: KubeObject): boolean =>
    ownerReferences.some(({ uid }) => uid === metadata.uid) ||
    (ownerReferences.length > 0 && labels?.[CORE.clusterName] === metadata.name);
  const remaining = async (): Promise<string[]> => {
    const resources = [SECRETS, ...kinds.filter(({ namespaced }) => namespaced)];
    const listings = await Promise.all(
      resources.map((resource) => client.list(resource, { namespace: metadata.namespace }, ctx)),
    );
    return listings.flatMap(({ items }) => items.filter(doomed).map(({ kind }) => kind));
  };
  await pollUntil(remaining, { goal: "not collected", timeoutMs: BRIEFLY_MS }, ctx).catch(
    ignoring("Timeout"),
  );
}
