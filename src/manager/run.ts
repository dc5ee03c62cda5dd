import { hostname } from "node:os";
import { eventually } from "../base/async.js";
import { pause, scope, type Context } from "../base/context.js";
import { CapdError, ignoring } from "../base/errors.js";
import { randomId } from "../base/text.js";
import type { Variables } from "../base/variables.js";
import { Environment } from "../controllers/environment.js";
import { CONTROLLERS } from "../controllers/index.js";
import { LEASES, type Lease } from "../kube/builtins.js";
import { KubeClient, type Listing } from "../kube/client.js";
import type { FoundConnection } from "../kube/find-connection.js";
import { whileLeading } from "../kube/leader.js";
import { WorkQueue } from "../kube/queue.js";
import type { EngineHost } from "../runtime/remote/host.js";
import type { ContainerRuntime } from "../runtime/types.js";
import { serveHealth, serveMetrics } from "./diagnostics.js";
import { Metrics } from "./metrics.js";
import type { ManagerOptions } from "./options.js";
import { serveWebhooks } from "./webhooks.js";

/** Reconciles never wait, so this only bounds the requests that we have open to the API server. */
const RECONCILES_AT_ONCE = 20;
/** Upstream's name, so that its manager and ours never run at once during a switch. */
const LEASE = "controller-leader-election-capd";

export interface Dependencies {
  api: FoundConnection;
  runtime: ContainerRuntime;
  host: EngineHost;
  env: Variables;
}

/** Serves webhooks, health and metrics, and runs the controllers, until `ctx` ends or the Lease is lost. */
export async function runManager(
  options: ManagerOptions,
  { api, runtime, host, env }: Dependencies,
  ctx: Context,
): Promise<void> {
  if (options.leaderElectRenewDeadline >= options.leaderElectLeaseDuration) {
    throw new CapdError(
      "Usage",
      "--leader-elect-renew-deadline must be shorter than --leader-elect-lease-duration",
    );
  }
  using life = scope(ctx);
  using client = new KubeClient(api.connection);
  const environment = new Environment(client, runtime, {
    ...options,
    env,
    publishAddress: options.publishAddress ?? host.bind,
    throughHost: api.inCluster ? undefined : host.name,
  });
  const metrics = new Metrics(() => environment.inventory.error === undefined);

  if (options.webhookPort !== 0) await serveWebhooks(options, environment, life);
  if (options.diagnosticsAddress) {
    await serveMetrics(
      { ...options.diagnosticsAddress, insecure: options.insecureDiagnostics },
      metrics,
      client,
      life,
    );
  }
  if (options.healthAddr) await serveHealth(options.healthAddr, life);

  const lead = (term: Context): Promise<void> =>
    runControllers(environment, metrics, options.syncPeriod, term);
  if (!options.leaderElect) return await lead(life);
  const election = {
    lease: { name: LEASE, namespace: await leaseNamespace(client, api, life) },
    identity: options.leaderElectIdentity ?? `${hostname()}_${randomId()}`,
    leaseMs: options.leaderElectLeaseDuration,
    renewDeadlineMs: options.leaderElectRenewDeadline,
    retryMs: options.leaderElectRetryPeriod,
  };
  await whileLeading(client, election, lead, life).catch((error: unknown) => {
    if (!ctx.signal.aborted) throw error;
  });
}

/** Outside a Pod, the Lease that counts is that of the installed manager, wherever that is. */
async function leaseNamespace(
  client: KubeClient,
  { namespace, inCluster }: FoundConnection,
  ctx: Context,
): Promise<string> {
  if (inCluster) return namespace;
  const list = (): Promise<Listing<Lease>> =>
    client.list(LEASES, { fieldSelector: `metadata.name=${LEASE}` }, ctx);
  const found = await eventually(list, { codes: ["ApiUnavailable"], timeoutMs: Infinity }, ctx).catch(
    ignoring("Forbidden"),
  );
  const namespaces = (found?.items ?? []).flatMap(({ metadata }) => metadata.namespace ?? []);
  return namespaces.find((each) => each !== "default") ?? namespaces[0] ?? namespace;
}

async function runControllers(
  env: Environment,
  metrics: Metrics,
  syncPeriodMs: number,
  ctx: Context,
): Promise<void> {
  const loops = CONTROLLERS.map((create) => {
    const controller = create(env, (key) => queue.add(key));
    const queue: WorkQueue = new WorkQueue({
      reconcile: (key, within) => controller.reconcile(key, within),
      concurrency: RECONCILES_AT_ONCE,
      observe: metrics.forQueue(controller.kind.toLowerCase(), () => queue.depth),
    });
    return { controller, queue };
  });
  await env.start(ctx);
  if (!ctx.signal.aborted) ctx.log.info({}, "reconciling");
  const running = loops.map(({ controller, queue }) =>
    queue.run({ ...ctx, log: ctx.log.child({ kind: controller.kind }) }),
  );
  for (await pause(syncPeriodMs, ctx); !ctx.signal.aborted; await pause(syncPeriodMs, ctx)) {
    for (const { controller } of loops) controller.enqueueAll();
  }
  await Promise.all(running);
  for (const { controller } of loops) await controller.settled?.();
}
