import type { Context } from "../base/context.js";
import { CapdError, hasCode } from "../base/errors.js";
import { randomId } from "../base/text.js";
import { hostAccess, internalAccess } from "../local/plane/access.js";
import { openCluster } from "../local/plane/change.js";
import { containersOf } from "../local/view/containers.js";
import { checkName, DEFAULT_NAME } from "../local/spec/defaults.js";
import { listObjects } from "../local/view/objects.js";
import { up, upPlane, type UpRequest } from "../local/operations/up.js";
import { clusterView } from "../local/view/cluster.js";
import { readConfig } from "../local/spec/config-file.js";
import { combine, requestOf } from "../local/spec/check.js";
import { checkOptions } from "../local/spec/schema.js";
import { planeDown } from "../local/plane/connect.js";
import { NETWORK } from "../local/plane/parts.js";
import { adminAccess, readState } from "../local/host/state.js";
import type { Session } from "../local/host/session.js";
import { ApiHandle, credentialsFor, type Credentials } from "./api.js";
import { BRIEF_MS, Calls, LONG_MS } from "./calls.js";
import { ClusterHandle } from "./cluster.js";
import { upAgain } from "./reuse.js";
import { LeaseHolder } from "./lease-holder.js";
import type { Cluster, Management, Patience, Place, StartOptions } from "./types.js";

/** Resolves once every Node is Ready. The cluster goes when it is stopped, or when this process ends in any way. */
export async function startCluster(options: StartOptions = {}): Promise<Cluster> {
  const { reuse, manifests: files = [], signal } = options;
  const request = {
    ...(await describe(options, "startCluster")),
    files,
    kubeconfig: false as const,
    temporary: true,
  };
  if (reuse && request.name === undefined)
    throw new CapdError("Usage", "a cluster that is to be reused needs a name", {
      remedy: "Give the option `name`.",
    });
  const given = checkName(request.name ?? "test", "cluster name");
  const name = reuse ? given : `${given.slice(0, 30)}-${randomId().slice(0, 8)}`;
  const calls = new Calls(options);
  const holder = new LeaseHolder(calls, name, options);
  const { session } = calls;
  try {
    return await calls.run("startCluster", options, request.waitMs || LONG_MS, async (ctx, left) => {
      await holder.begin(!reuse);
      const named = { ...request, name, onClusters: holder.include.bind(holder) };
      if (reuse) await upAgain(session, named, ctx, left);
      else await up(session, { ...named, waitMs: left() }, ctx);
      return open(calls, holder, name, ctx);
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
  const request = await describe(options, "startManagement");
  const calls = new Calls(options);
  const holder = new LeaseHolder(calls, undefined, {});
  const credentials = await holding(holder, () =>
    calls.run("startManagement", options, LONG_MS, async (ctx) => {
      await upPlane(calls.session, { ...request, temporary: true }, ctx);
      return planeCredentials(calls.session, holder);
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
  "keep",
  "logsDirectory",
  "home",
  "runtime",
  "socket",
  "onProgress",
  "timeoutMs",
  "signal",
];

async function describe(options: StartOptions, source: string): Promise<UpRequest> {
  const described = Object.entries(options).filter(([name]) => !OWN_OPTIONS.includes(name));
  const given = checkOptions(Object.fromEntries(described), source);
  const file = options.config === undefined ? {} : await readConfig(options.config, undefined, given);
  return requestOf(combine(file, given));
}

async function open(calls: Calls, holder: LeaseHolder, name: string, ctx: Context): Promise<Cluster> {
  using opened = await openCluster(calls.session, { name }, ctx);
  const {
    plane,
    engine: { runtime },
    cluster,
  } = opened;
  const [access, internal] = [
    await hostAccess(plane, runtime, cluster, ctx),
    await internalAccess(plane, cluster, ctx),
  ];
  return new ClusterHandle(calls, holder, {
    view: clusterView(await listObjects(plane.client, ctx), cluster),
    credentials: await credentialsFor(`capd-${name}`, access, internal, holder.pathOf("cluster.conf")),
    management: await planeCredentials(calls.session, holder),
    network: (await containersOf(opened, cluster, ctx))[0]?.networks[0] ?? NETWORK,
    runtime,
  });
}

async function planeCredentials({ home }: Session, holder: LeaseHolder): Promise<Credentials> {
  const state = await readState(home);
  const [access, internal] = [false, true].map((within) => state && adminAccess(state, { internal: within }));
  if (!access || !internal) throw planeDown("the management plane was removed meanwhile");
  return credentialsFor("capd.management", access, internal, holder.pathOf("management.conf"));
}
