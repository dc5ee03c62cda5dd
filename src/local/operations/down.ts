import { isParked } from "../../api/cluster-facts.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { warnOfClustersMade } from "../features/management/made.js";
import { connectEngine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { readState, type PlaneState } from "../host/state.js";
import { forgetPlacements } from "../kubeconfig/placement.js";
import type { Plane } from "../plane/connect.js";
import { withPlane } from "../plane/open.js";
import { removePlane } from "../plane/remove.js";
import { findCluster, noSuchCluster, type ClusterName } from "../view/find-cluster.js";
import { listClusters } from "../view/objects.js";
import { isRestoring, staysPaused } from "../view/pause.js";
import { deleteCluster, release } from "./delete.js";
import { finalizeAll } from "./finalize.js";
import { hasFirstState, park } from "./park.js";

export interface DownRequest extends ClusterName {
  waitMs: number;
  /** Whether one that `up --park` made is parked. */
  park?: boolean;
}

/** A cluster that is not there counts as deleted: the result is then the error that says so, for the caller to show. */
export type DownResult = "deleted" | "parked" | CapdError;

/** Deletes or parks a cluster, and removes its context. */
export async function down(session: Session, request: DownRequest, ctx: Context): Promise<DownResult> {
  const state = await readState(session.home);
  if (!state) {
    await forgetPlacements(session, { cluster: request.name, namespace: request.namespace }, ctx);
    return noSuchCluster([], request);
  }
  if (!state.used || state.removing) {
    // All that an interrupted first `up`, or `down --all`, has left.
    if (await removePlane(session, await connectEngine(session, ctx), ctx, { unless: mayHoldClusters }))
      await forgetPlacements(session, {}, ctx);
    return "deleted";
  }

  return withPlane(session, "start", ctx, async (plane, within) =>
    plane ? takeDown(plane, request, within) : noSuchCluster([], request),
  );
}

async function takeDown(plane: Plane, request: DownRequest, ctx: Context): Promise<DownResult> {
  const clusters = await listClusters(plane, ctx);
  const cluster = findCluster(clusters, request);
  if (!cluster) {
    await release(plane, request, ctx);
    return noSuchCluster(clusters, request);
  }
  if (staysPaused(cluster) && !isRestoring(cluster)) {
    // Deleting it now would take effect whenever someone unpauses it.
    throw new CapdError("ClusterFailed", `the cluster ${request.name} is paused`, {
      remedy: "Set its spec.paused to false first.",
    });
  }
  if (request.park && hasFirstState(cluster)) {
    await release(plane, cluster.metadata, ctx);
    if ((isParked(cluster) && !isRestoring(cluster)) || (await park(plane, cluster, request.waitMs, ctx)))
      return "parked";
  }
  await deleteCluster(plane, cluster, request.waitMs, ctx);
  return "deleted";
}

function mayHoldClusters({ used, removing }: PlaneState): boolean {
  return used === true && !removing;
}

/** Resolves to false if there was no plane. `waitMs` is for other providers, which `force` passes over. */
export async function downAll(
  session: Session,
  { waitMs, force }: { waitMs: number; force?: boolean },
  ctx: Context,
): Promise<boolean> {
  const state = await readState(session.home);
  if (!state) {
    // What an earlier call could not remove, or did not get to.
    await forgetPlacements(session, {}, ctx);
    return false;
  }
  const engine = await connectEngine(session, ctx);
  if (!force && mayHoldClusters(state)) await finalizeAll(session, waitMs, ctx);
  const removed = await removePlane(session, engine, ctx);
  await forgetPlacements(session, {}, ctx);
  await warnOfClustersMade(engine.runtime, state.id, undefined, ctx);
  return removed;
}
