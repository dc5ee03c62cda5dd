import type { Cluster } from "../../api/core.js";
import type { Remediation } from "../../api/kinds.js";
import { eventually } from "../../base/async.js";
import { scope, sleep, uninterruptible, type Context } from "../../base/context.js";
import { explain, hasCode, ignoring } from "../../base/errors.js";
import { MAINTENANCE_NAMESPACE, MaintenanceLease } from "../../kube/maintenance-lease.js";
import { waitForBoot } from "../../node/boot.js";
import { bootOf } from "../containers.js";
import type { Environment } from "../environment.js";
import type { Report, Task } from "../operations.js";
import { connect } from "../workload/connection.js";

/** Longer than a stop and a boot may take, so it needs no renewal. */
const LEASE_SECONDS = 360;
const LOOK_AGAIN_MS = 1000;
/** A lone control-plane node takes the API with it. */
const API_RETURN_MS = 60_000;

export interface RebootTarget {
  env: Environment;
  remediation: Remediation;
  cluster: Cluster;
  container: string;
  node: string;
}

/** Gives the reason if the node did not come back. That reboot counts too, or its Machine would never be replaced. */
export function rebootTask(target: RebootTarget): Task<string | undefined> {
  const { rebootingFrom, reboots = 0 } = target.remediation.status ?? {};
  return {
    name: "reboot",
    input: `${reboots} ${rebootingFrom}`,
    work: (ctx, report) =>
      withLease(target, ctx, async (lease) => {
        const held = lease && (await awaitLease(lease, target.node, report, ctx));
        report(held ? "Rebooting" : "Rebooting without the Lease, since the cluster's API is down");
        const failure = await reboot(target.env, target.container, rebootingFrom, ctx);
        if (held) await release(lease, API_RETURN_MS, ctx);
        return failure;
      }),
  };
}

/** For a request that is deleted in the middle: the node must not stay stopped, nor the Lease held. */
export function cancelTask(target: RebootTarget): Task {
  return {
    name: "cancel",
    async work(ctx) {
      await target.env.runtime.start(target.container, ctx).catch((error: unknown) => {
        if (ctx.signal.aborted || hasCode(error, "EngineUnavailable")) throw error;
        ctx.log.warn({ err: error }, "cannot start the node again");
      });
      await withLease(target, ctx, async (lease) => lease && release(lease, 0, ctx));
    },
  };
}

/** A cluster that has no kubeconfig yet has no API, and so no Lease. */
async function withLease<T>(
  { env, remediation, cluster, node }: RebootTarget,
  ctx: Context,
  work: (lease: MaintenanceLease | undefined) => Promise<T>,
): Promise<T> {
  // Not a cached connection: the load balancer may have led its sockets to the very node that is unhealthy.
  using life = scope(ctx);
  const client = connect(env, cluster, life)?.client;
  return await work(
    client && new MaintenanceLease(client, node, `capd-remediation-${remediation.metadata.uid}`),
  );
}

/** Resolves to false if the API is down. */
async function awaitLease(
  lease: MaintenanceLease,
  node: string,
  report: Report,
  ctx: Context,
): Promise<boolean> {
  for (; ; await sleep(LOOK_AGAIN_MS, ctx)) {
    try {
      const other = await lease.take(LEASE_SECONDS, ctx);
      if (!other) return true;
      report(`Waiting for ${other}, who holds the Lease ${MAINTENANCE_NAMESPACE}/${node}`);
    } catch (error) {
      if (hasCode(error, "ApiUnavailable")) return false;
      if (!hasCode(error, "Conflict")) throw error;
    }
  }
}

/** If the API stays down, the Lease lapses by itself. */
async function release(lease: MaintenanceLease, timeoutMs: number, ctx: Context): Promise<void> {
  // An API server that has just started refuses even its administrator.
  const codes = ["ApiUnavailable", "Conflict", "Forbidden"] as const;
  await eventually(() => lease.release(ctx), { codes, timeoutMs }, ctx).catch(ignoring(...codes));
}

async function reboot(
  env: Environment,
  name: string,
  from: string | undefined,
  ctx: Context,
): Promise<string | undefined> {
  const { runtime } = env;
  try {
    const container = await runtime.find(name, ctx);
    // In another boot, it was restarted already: by a manager that was then killed, or by the Lease's last holder.
    if (container && bootOf(container) === from) await runtime.stop(name, uninterruptible(ctx));
    await runtime.start(name, uninterruptible(ctx));
    await waitForBoot(runtime, name, ctx);
    return undefined;
  } catch (error) {
    if (!hasCode(error, "BootFailed", "PortInUse", "AddressInUse", "NotRunning", "EngineError")) throw error;
    return explain(error);
  }
}
