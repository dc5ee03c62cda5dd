import { CLUSTERS } from "../api/core.js";
import { allSettled, eventually } from "../base/async.js";
import type { Context } from "../base/context.js";
import { ignoring } from "../base/errors.js";
import { down } from "../local/operations/down.js";
import { findCluster, listClusters, type ClusterName } from "../local/view/objects.js";
import { openPlane } from "../local/plane/connect.js";
import { connectEngine } from "../local/host/engine.js";
import { removePlane } from "../local/plane/remove.js";
import { readingPlane } from "../local/plane/resume.js";
import { readState, type PlaneState } from "../local/host/state.js";
import type { Session } from "../local/host/session.js";
import { isAbandoned, leaseIds, readLease, removeLease } from "./leases.js";

/** Deletes a test's cluster, even one that the test has paused. */
export async function destroy(
  session: Session,
  wanted: ClusterName,
  waitMs: number,
  ctx: Context,
): Promise<void> {
  // A plane that was never complete holds none, and others may be starting it.
  if (!(await readState(session.home))?.used) return;
  const unpause = (): Promise<unknown> =>
    readingPlane(
      session,
      async (plane) => {
        const cluster = findCluster(await listClusters(plane, ctx), wanted);
        return (
          cluster?.spec?.paused && plane?.client.patch(CLUSTERS, cluster, { spec: { paused: null } }, ctx)
        );
      },
      ctx,
    );
  await eventually(unpause, { codes: ["Conflict"], timeoutMs: waitMs }, ctx).catch(ignoring("PlaneFailed"));
  await down(session, { ...wanted, waitMs }, ctx);
}

/** Removes what goes with a lease, and then the lease. */
export async function reap(session: Session, id: string, waitMs: number, ctx: Context): Promise<void> {
  const lease = await readLease(session.home, id);
  if (lease?.cluster) {
    const clusters = [{ name: lease.cluster }, ...(lease.others ?? [])];
    await allSettled(
      clusters.map((each) => destroy({ ...session, engine: lease.engine }, each, waitMs, ctx)),
    );
  }
  await removeLease(session.home, id);
}

export async function reapAbandoned(session: Session, waitMs: number, ctx: Context): Promise<void> {
  for (const id of await leaseIds(session.home))
    if (await isAbandoned(session.home, id, ctx.clock.now())) await reap(session, id, waitMs, ctx);
}

/** Removes a plane that the library made, if it has no user and no cluster. */
export async function retirePlane(session: Session, ctx: Context): Promise<void> {
  const isWanted = async (state: PlaneState): Promise<boolean> => {
    if (!state.temporary || (await leaseIds(session.home)).length > 0) return true;
    if (!state.used || state.removing) return false;
    using plane = openPlane(state);
    return (await listClusters(plane, ctx)).length > 0;
  };
  if ((await readState(session.home))?.temporary)
    await removePlane(session, await connectEngine(session, ctx), ctx, { unless: isWanted });
}
