import { CLUSTERS, type Cluster } from "../../api/core.js";
import { CORE } from "../../api/names.js";
import { allSettled, eventually } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError, ignoring } from "../../base/errors.js";
import type { KubeObject } from "../../base/objects.js";
import { pollUntil } from "../../base/watch.js";
import { SECRETS } from "../../kube/builtins.js";
import { Discovery } from "../../kube/discovery.js";
import { removeAutoscaler } from "../features/autoscaler/container.js";
import { warnOfClustersMade } from "../features/management/made.js";
import { removeSnapshots } from "../features/snapshots/files.js";
import { endRestore } from "../features/snapshots/pause.js";
import { connectEngine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { readState, type PlaneState } from "../host/state.js";
import { forgetContexts } from "../kubeconfig/contexts.js";
import { forgetPlacements } from "../kubeconfig/placement.js";
import type { Plane } from "../plane/connect.js";
import { withPlane } from "../plane/open.js";
import { removePlane } from "../plane/remove.js";
import { noteDeletion } from "../plane/reuse-name.js";
import { findCluster, noSuchCluster, type ClusterName } from "../view/find-cluster.js";
import { listClusters } from "../view/objects.js";
import { isRestoring, staysPaused } from "../view/pause.js";
import { waitForClusters } from "../wait/clusters.js";
import { endStop } from "./start.js";

const BRIEFLY_MS = 30_000;

/**
 * Deletes a cluster and its context. One that is not there counts as deleted: the result is then the error
 * that says so, for the caller to show.
 */
export async function down(
  session: Session,
  request: ClusterName & { waitMs: number },
  ctx: Context,
): Promise<CapdError | undefined> {
  const state = await readState(session.home);
  if (!state) {
    await forgetPlacements(session, { cluster: request.name, namespace: request.namespace }, ctx);
    return noSuchCluster([], request);
  }
  if (!state.used || state.removing) {
    // All that an interrupted first `up`, or `down --all`, has left.
    if (await removePlane(session, await connectEngine(session, ctx), ctx, { unless: mayHoldClusters }))
      await forgetPlacements(session, {}, ctx);
    return undefined;
  }

  return withPlane(session, "start", ctx, async (plane, within) =>
    plane ? deleteCluster(plane, request, within) : noSuchCluster([], request),
  );
}

async function deleteCluster(
  plane: Plane,
  request: ClusterName & { waitMs: number },
  ctx: Context,
): Promise<CapdError | undefined> {
  const { session, state, engine } = plane;
  const clusters = await listClusters(plane, ctx);
  const cluster = findCluster(clusters, request);
  if (cluster && staysPaused(cluster) && !isRestoring(cluster)) {
    // Deleting it now would take effect whenever someone unpauses it.
    throw new CapdError("ClusterFailed", `the cluster ${request.name} is paused`, {
      remedy: "Set its spec.paused to false first.",
    });
  }
  if (cluster) {
    session.progress.phase(`Deleting ${request.name}`);
    const remove = (): Promise<void> => plane.client.delete(CLUSTERS, cluster.metadata, ctx);
    await eventually(remove, { codes: ["ApiUnavailable"], timeoutMs: BRIEFLY_MS }, ctx);
    // After the deletion, so that nothing is started or replaced first.
    await endStop(plane, cluster, ctx).catch(ignoring("NotFound"));
    if (isRestoring(cluster)) await endRestore(plane, cluster, ctx).catch(ignoring("NotFound"));
    removeSnapshots(session.home, cluster.metadata, ctx);
  }
  const namespace = cluster?.metadata.namespace ?? request.namespace;
  await removeAutoscaler(plane, { name: request.name, namespace }, ctx);
  const owner = { plane: state.id, cluster: request.name, namespace: namespace || undefined };
  await forgetPlacements(session, owner, ctx);
  await forgetContexts(session.env, owner, ctx);
  if (!cluster) return noSuchCluster(clusters, request);
  if (request.waitMs > 0) {
    const goal = { clusters: [cluster], until: "gone", timeoutMs: request.waitMs } as const;
    await waitForClusters(plane, goal, session.progress, ctx);
    await allSettled([noteDeletion(plane.client, cluster, ctx), awaitCollection(plane, cluster, ctx)]);
  }
  await warnOfClustersMade(engine.runtime, state.id, cluster, ctx);
  return undefined;
}

function mayHoldClusters({ used, removing }: PlaneState): boolean {
  return used === true && !removing;
}

/** Resolves to false if there was no plane. */
export async function downAll(session: Session, ctx: Context): Promise<boolean> {
  const state = await readState(session.home);
  if (!state) {
    // What an earlier call could not remove, or did not get to.
    await forgetPlacements(session, {}, ctx);
    return false;
  }
  const engine = await connectEngine(session, ctx);
  const removed = await removePlane(session, engine, ctx);
  await forgetPlacements(session, {}, ctx);
  await warnOfClustersMade(engine.runtime, state.id, undefined, ctx);
  return removed;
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
