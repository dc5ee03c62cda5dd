import { allSettled } from "../base/async.js";
import type { Context } from "../base/context.js";
import type { Session } from "../local/operations/index.js";
import { destroy } from "../local/operations/temporary.js";
import { isAbandoned, leaseIds, readLease, removeLease } from "./leases.js";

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
