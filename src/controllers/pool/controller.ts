import { CORE, FINALIZER, POOL_CONDITION as TYPE, REFUSED } from "../../api/names.js";
import { poolSettings } from "../../api/settings.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { hasCode } from "../../base/errors.js";
import { keyOf, type KubeObject } from "../../base/objects.js";
import { plural } from "../../base/text.js";
import { unmet, type ConditionUpdate } from "../../kube/conditions.js";
import { capacityStatus } from "../capacity.js";
import { controllerFor, type ControllerFactory } from "../controller.js";
import { cachedMembership, liveMembership, scopeOf, type OwnedPoolScope, type PoolScope } from "./scope.js";
import { replicasCondition, statusFields } from "./status.js";
import { convergingWrites, emptyingWrites } from "./writes.js";
import * as objects from "../objects.js";

/** Keeps a pool's members, which are ordinary infra machines. It does nothing on the engine. */
export const poolController: ControllerFactory = (env, family, enqueue) => {
  const pools = env.infra(family.pools);
  const controller = controllerFor(pools, enqueue, {
    kind: family.pools.kind,
    manages: (infraPool) => objects.isWatched(env, infraPool),
    reconcile: (infraPool, ctx) => reconcile(scopeOf(env, family, infraPool), ctx),
  });
  const enqueueBeside = ({ object }: { object: KubeObject }): void => {
    for (const { metadata } of pools.list())
      if (metadata.namespace === object.metadata.namespace) enqueue(keyOf(metadata));
  };
  const onMember = (change: { object: KubeObject }): void => {
    if (CORE.poolName in (change.object.metadata.labels ?? {})) enqueueBeside(change);
  };
  env.clusters.onChange(enqueueBeside);
  env.machinePools.onChange(enqueueBeside);
  env.machines.onChange(onMember);
  env.infra(family.machines).onChange(onMember);
  env.inventory.onChange((container) => container ?? controller.enqueueAll());
  return controller;
};

async function reconcile(pool: PoolScope, ctx: Context): Promise<void> {
  const { env, infraPool, machinePool, cluster } = pool;
  const lifecycle = objects.lifecycleOf(infraPool, cluster, FINALIZER.pool, Boolean(machinePool && cluster));
  const skip = objects.skipOf(lifecycle);
  if (skip) return objects.skip(env, infraPool, skip, ctx);
  if (lifecycle.deleting) return empty(pool, ctx);
  if (!lifecycle.hasFinalizer) return objects.claim(env, infraPool, { finalizer: FINALIZER.pool }, ctx);
  if (machinePool && cluster) await converge({ ...pool, machinePool, cluster }, ctx);
}

async function empty(pool: PoolScope, ctx: Context): Promise<void> {
  const { env, infraPool } = pool;
  const membership = await liveMembership(pool, ctx);
  await allSettled(emptyingWrites(pool, membership).map((write) => write(ctx)));
  const replicas = membership.members.length;
  if (replicas === 0) return objects.release(env, infraPool, FINALIZER.pool, ctx);
  const deleting = unmet(TYPE, "Deleting", `Waiting for ${plural(replicas, "member")} to go`);
  await objects.writeStatus(env, infraPool, { conditions: objects.withReady([deleting]), replicas }, ctx);
}

async function converge(pool: OwnedPoolScope, ctx: Context): Promise<void> {
  const { env, infraPool } = pool;
  let membership = cachedMembership(pool);
  const report = (condition: ConditionUpdate, capacity = {}): Promise<void> => {
    const fields = { ...statusFields(pool, membership), ...capacity };
    return objects.writeStatus(
      env,
      infraPool,
      { conditions: objects.withReady([condition]), ...fields },
      ctx,
    );
  };
  if (convergingWrites(pool, membership).length > 0) {
    membership = await liveMembership(pool, ctx);
    const writes = convergingWrites(pool, membership);
    try {
      await allSettled(writes.map((write) => write(ctx)));
    } catch (error) {
      if (hasCode(error, "ApiError", "Forbidden"))
        await report(objects.failureCondition(TYPE, error, REFUSED));
      throw error;
    }
    // Each write enqueues the pool again.
    if (writes.length > 0) return;
  }
  // Unlike a template, a pool may lose a resource, and a merge patch removes only what it names.
  const stale = Object.fromEntries(Object.keys(infraPool.status?.capacity ?? {}).map((name) => [name, null]));
  const capacity = await capacityStatus(env, poolSettings(infraPool.spec), stale, ctx);
  await report(replicasCondition(pool, membership), capacity);
}
