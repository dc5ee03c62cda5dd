import type { InfraPool } from "../../api/kinds.js";
import { CORE, FINALIZER, POOL_CONDITION as TYPE, REFUSED } from "../../api/names.js";
import { poolSettings } from "../../api/settings.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { hasCode } from "../../base/errors.js";
import { keyOf, type KubeObject } from "../../base/objects.js";
import { plural } from "../../base/text.js";
import { readyFrom, unmet, type Verdict } from "../../kube/conditions.js";
import { Environment, type ControllerFactory } from "../environment.js";
import { offerOf } from "../offer.js";
import { cachedRoster, freshRoster, poolOf, type OwnedPool, type Pool } from "./roster.js";
import { replicasVerdict, statusFields } from "./status.js";
import { convergingWrites, emptyingWrites } from "./writes.js";
import * as objects from "../objects.js";

/** Keeps a pool's members, which are ordinary infra machines. It does nothing on the engine. */
export const poolController: ControllerFactory = (env, family, wake) => {
  const pools = env.infra(family.pools);
  const keys = (): string[] => pools.list().map(({ metadata }) => keyOf(metadata));
  const wakeBeside = ({ object }: { object: KubeObject }): void => {
    for (const { metadata } of pools.list())
      if (metadata.namespace === object.metadata.namespace) wake(keyOf(metadata));
  };
  const onMember = (change: { object: KubeObject }): void => {
    if (CORE.poolName in (change.object.metadata.labels ?? {})) wakeBeside(change);
  };
  pools.onChange(({ object }) => wake(keyOf(object.metadata)));
  env.clusters.onChange(wakeBeside);
  env.machinePools.onChange(wakeBeside);
  env.machines.onChange(onMember);
  env.infra(family.machines).onChange(onMember);
  env.inventory.onChange((container) => container ?? keys().forEach(wake));
  return {
    kind: family.pools.kind,
    keys,
    async reconcile(key, ctx) {
      const infraPool = pools.get(key);
      if (infraPool && objects.isWatched(env, infraPool))
        await reconcile(env, poolOf(env, family, infraPool), ctx);
    },
  };
};

async function reconcile(env: Environment, pool: Pool, ctx: Context): Promise<void> {
  const { infraPool, machinePool, cluster } = pool;
  const standing = objects.standingOf(infraPool, cluster, FINALIZER.pool, Boolean(machinePool && cluster));
  const held = objects.heldBy(standing);
  if (held) return objects.hold(env, infraPool, held, ctx);
  if (standing.deleting) return empty(env, pool, ctx);
  if (!standing.hasFinalizer) return objects.claim(env, infraPool, { finalizer: FINALIZER.pool }, ctx);
  if (machinePool && cluster) await converge(env, { ...pool, machinePool, cluster }, ctx);
}

function report(
  env: Environment,
  { infraPool }: Pool,
  verdict: Verdict,
  fields: InfraPool["status"],
  ctx: Context,
): Promise<void> {
  const verdicts = [verdict, readyFrom([verdict]), objects.pausedVerdict(false)];
  return objects.writeStatus(env, infraPool, { verdicts, ...fields }, ctx);
}

async function empty(env: Environment, pool: Pool, ctx: Context): Promise<void> {
  const roster = await freshRoster(env, pool, ctx);
  await allSettled(emptyingWrites(env, pool, roster).map((write) => write(ctx)));
  const replicas = roster.entries.length;
  if (replicas === 0) return objects.release(env, pool.infraPool, FINALIZER.pool, ctx);
  await report(
    env,
    pool,
    unmet(TYPE, "Deleting", `Waiting for ${plural(replicas, "member")} to go`),
    { replicas },
    ctx,
  );
}

async function converge(env: Environment, pool: OwnedPool, ctx: Context): Promise<void> {
  let roster = cachedRoster(env, pool);
  if (convergingWrites(env, pool, roster).length > 0) {
    roster = await freshRoster(env, pool, ctx);
    const writes = convergingWrites(env, pool, roster);
    try {
      await allSettled(writes.map((write) => write(ctx)));
    } catch (error) {
      if (hasCode(error, "ApiError", "Forbidden"))
        await report(
          env,
          pool,
          objects.failureVerdict(TYPE, error, REFUSED),
          statusFields(env, pool, roster),
          ctx,
        );
      throw error;
    }
    // Each write wakes the pool again.
    if (writes.length > 0) return;
  }
  // Unlike a template, a pool may lose a resource, and a merge patch removes only what it names.
  const stale = Object.fromEntries(
    Object.keys(pool.infraPool.status?.capacity ?? {}).map((name) => [name, null]),
  );
  const offer = await offerOf(env, poolSettings(pool.infraPool.spec), stale, ctx);
  const fields = { ...statusFields(env, pool, roster), ...offer };
  await report(env, pool, replicasVerdict(env, pool, roster), fields, ctx);
}
