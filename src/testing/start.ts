import type { Context } from "../base/context.js";
import { CapdError, hasCode, messageOf } from "../base/errors.js";
import { randomId } from "../base/text.js";
import { type Session, checkName, DEFAULT_NAME } from "../local/operations/index.js";
import {
  checkSpec,
  readInput,
  clustersOf,
  type ClusterInput,
  type ClusterSpec,
} from "../local/operations/spec.js";
import { checkOptions } from "../local/operations/options.js";
import { clusterWays, planeWays } from "../local/operations/kubeconfig.js";
import { upAgain } from "../local/operations/reuse.js";
import { addSpares, checkSpares, takeSpare } from "../local/operations/spares.js";
import { up, upPlane } from "../local/operations/up.js";
import { ApiHandle, credentialsFor, type Credentials } from "./api.js";
import { BRIEF_MS, Calls, LONG_MS } from "./calls.js";
import { ClusterHandle } from "./cluster.js";
import { LeaseHolder } from "./lease-holder.js";
import type { Cluster, Management, Patience, Place, StartOptions } from "./types.js";

/** Resolves once every Node is Ready. The cluster goes when it is stopped, or when this process ends in any way. */
export async function startCluster(options: StartOptions = {}): Promise<Cluster> {
  const { reuse, spares = 0, manifests: files, signal } = options;
  const given = await describe(options, "startCluster");
  if (reuse && given.name === undefined)
    throw new CapdError("Usage", "a cluster that is to be reused needs a name", {
      remedy: "Give the option `name`.",
    });
  const stem = checkName(given.name ?? "test", "cluster name");
  const unique = (): string => `${stem.slice(0, 30)}-${randomId().slice(0, 8)}`;
  const inputFor = (name: string): ClusterInput & { name: string } => ({
    ...given,
    name,
    files,
    kubeconfig: false,
  });
  const input = inputFor(reuse ? stem : unique());
  const calls = new Calls(options);
  const holder = new LeaseHolder(calls, input.name, options);
  const { session } = calls;
  const specFor = (name: string): Promise<ClusterSpec> => checkSpec(inputFor(name), session.env);
  const spec = await specFor(input.name);
  const model = spares === 0 ? undefined : checkSpares(await specFor(stem), spares, reuse);
  try {
    return await calls.run("startCluster", options, spec.waitMs || LONG_MS, async (ctx, left) => {
      await holder.begin(!reuse);
      await holder.include(clustersOf(spec));
      const spare = model && (await takeSpare(session, model, (name) => holder.change(name), ctx));
      if (reuse) await upAgain(session, input, spec, ctx, left);
      else await up(session, { ...(spare ? await specFor(spare) : spec), waitMs: left() }, ctx);
      const cluster = await open(calls, holder, spare ?? input.name, ctx);
      // Only now, or they would slow this one down.
      if (model)
        await addSpares(session, model, spares, () => specFor(unique()), ctx).catch((error: unknown) => {
          ctx.signal.throwIfAborted();
          calls.warn(`no spare cluster is made: ${messageOf(error)}`);
        });
      return cluster;
    });
  } catch (error) {
    if (!signal?.aborted && hasCode(error, "Timeout", "ClusterFailed")) await holder.fail();
    await holder.end({}).catch(() => undefined);
    throw error;
  }
}

/** Runs `test` with a cluster. If it throws, that counts as `fail()`. */
export async function withCluster<T>(
  options: StartOptions,
  test: (cluster: Cluster) => T | Promise<T>,
): Promise<T> {
  await using cluster = await startCluster(options);
  try {
    return await test(cluster);
  } catch (error) {
    await cluster.fail();
    throw error;
  }
}

/** A cluster that exists, such as one that `capd up` made. Stopping it only lets go of it. */
export async function connectCluster(
  name = DEFAULT_NAME,
  options: Place & Patience & Pick<StartOptions, "logsDirectory"> = {},
): Promise<Cluster> {
  const calls = new Calls(options);
  const holder = new LeaseHolder(calls, name, options);
  return holding(holder, () =>
    calls.run("connectCluster", options, BRIEF_MS, (ctx) => open(calls, holder, name, ctx)),
  );
}

/** The management plane alone, for tests of Cluster API controllers. Parallel tests share it. */
export async function startManagement(
  options: Place & Patience & Pick<StartOptions, "config" | "providers" | "coreVersion" | "caCerts"> = {},
): Promise<Management> {
  const calls = new Calls(options);
  const spec = await checkSpec(await describe(options, "startManagement"), calls.session.env);
  const holder = new LeaseHolder(calls, undefined, {});
  const credentials = await holding(holder, () =>
    calls.run("startManagement", options, LONG_MS, async (ctx) => {
      await upPlane(calls.session, spec, ctx);
      return planeCredentials(calls.session, holder, ctx);
    }),
  );
  const stop = (patience: Patience = {}): Promise<void> => holder.end(patience);
  return Object.assign(new ApiHandle(calls, credentials), { stop, [Symbol.asyncDispose]: () => stop() });
}

async function holding<T>(holder: LeaseHolder, work: () => Promise<T>): Promise<T> {
  try {
    await holder.begin(false);
    return await work();
  } catch (error) {
    await holder.end({}).catch(() => undefined);
    throw error;
  }
}

const OWN_OPTIONS = [
  "config",
  "manifests",
  "reuse",
  "spares",
  "keep",
  "logsDirectory",
  "home",
  "runtime",
  "socket",
  "onProgress",
  "timeoutMs",
  "signal",
];

async function describe(options: StartOptions, source: string): Promise<ClusterInput> {
  const described = Object.entries(options).filter(([name]) => !OWN_OPTIONS.includes(name));
  return readInput(
    { ...checkOptions(Object.fromEntries(described), source), temporary: true },
    options.config,
  );
}

async function open(calls: Calls, holder: LeaseHolder, name: string, ctx: Context): Promise<Cluster> {
  const ways = await clusterWays(calls.session, { name }, ctx);
  const credentials = await credentialsFor(`capd-${name}`, ways, holder.pathOf("cluster.conf"));
  return new ClusterHandle(calls, holder, {
    ...ways,
    credentials,
    management: await planeCredentials(calls.session, holder, ctx),
  });
}

async function planeCredentials(session: Session, holder: LeaseHolder, ctx: Context): Promise<Credentials> {
  return credentialsFor("capd.management", await planeWays(session, ctx), holder.pathOf("management.conf"));
}
