/** The removal of what tests have made. */
import { CLUSTERS } from "../../api/core.js";
import { eventually } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { connectEngine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { hasPlane, readState, type PlaneState } from "../host/state.js";
import type { PlaneApi } from "../plane/connect.js";
import { withPlane } from "../plane/open.js";
import { Parts } from "../plane/parts.js";
import { removePlane } from "../plane/remove.js";
import { noteUse } from "../plane/use.js";
import { findCluster, type ClusterName } from "../view/find-cluster.js";
import { listClusters } from "../view/objects.js";
import { down } from "./down.js";
import { unfinalized } from "./finalize.js";

/** Deletes a test's cluster, even one that the test has paused. */
export async function destroy(
  session: Session,
  wanted: ClusterName,
  waitMs: number,
  ctx: Context,
): Promise<void> {
  // A plane that was never complete holds none, and others may be starting it.
  if (!(await hasPlane(session))) return;
  const unpause = (): Promise<unknown> =>
    withPlane(session, "repair", ctx, async (plane) => {
      const cluster = findCluster(await listClusters(plane, ctx), wanted);
      return cluster?.spec?.paused && plane?.client.patch(CLUSTERS, cluster, { spec: { paused: null } }, ctx);
    });
  await eventually(unpause, { codes: ["Conflict"], timeoutMs: waitMs }, ctx).catch(ignoring("PlaneFailed"));
  await down(session, { ...wanted, waitMs }, ctx);
}

/**
 * Removes a plane that the library made, if it has no user, no cluster and nothing that another provider has to delete.
 * `hasUsers` is asked under its lock.
 */
export async function retirePlane(
  session: Session,
  hasUsers: () => Promise<boolean>,
  ctx: Context,
): Promise<void> {
  const isWanted = async (state: PlaneState): Promise<boolean> => {
    if (!state.temporary || (await hasUsers())) return true;
    if (!state.used || state.removing) return false;
    const holdsAny = async (plane?: PlaneApi): Promise<boolean> =>
      (await listClusters(plane, ctx)).length > 0 ||
      (plane !== undefined && (await unfinalized(plane.client, [], ctx)).length > 0);
    return withPlane(session, "as-is", ctx, holdsAny);
  };
  if ((await readState(session.home))?.temporary)
    await removePlane(session, await connectEngine(session, ctx), ctx, { unless: isWanted });
}

/** Tells `capd prune --older-than` that a test process still has the plane. */
export async function holdPlane(session: Session, ctx: Context): Promise<void> {
  const [state, engine] = [await readState(session.home), await connectEngine(session, ctx)];
  if (state) await noteUse(engine, new Parts(engine.runtime, state.id), ctx);
}

export { hasPlane };
