import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { randomId, toBase64 } from "../../base/text.js";
import { formatYaml } from "../../base/yaml.js";
import { CONFIG_MAPS, NAMESPACES } from "../../kube/builtins.js";
import type { KubeClient } from "../../kube/client.js";
import { ensureImages, recordOf, type Engine } from "../host/engine.js";
import { proxyForNodes } from "../host/proxy.js";
import type { Session } from "../host/session.js";
import {
  API_PORT,
  planeDown,
  readState,
  STATE_FORMAT,
  withPlaneLock,
  writeState,
  type PlaneState,
} from "../host/state.js";
import { DEFAULT_CORE_VERSION, refuseDowngrade, versionOfImage } from "../providers/core-version.js";
import {
  CORE_PROVIDER,
  keepProvider,
  loadProviders,
  settingOf,
  type ProviderSource,
} from "../providers/sources.js";
import { CLASS_NAME } from "../spec/defaults.js";
import type { PlaneSpec } from "../spec/types.js";
import { applyClass } from "./apply.js";
import { runProviders } from "./components/runner.js";
import { connectPlane, type PlaneApi } from "./connect.js";
import { createCredentials } from "./credentials.js";
import { AUTOSCALER_PART, CACHE_PART, Parts, REGISTRY_PART, servesApi } from "./parts.js";
import { ensureApiServer, ensureControllerManager, SERVER_IMAGES, serverImagesOf } from "./servers.js";
import { stopStaleManager } from "./socket.js";

/**
 * Brings the plane to a state in which it takes Clusters, from any other: absent, cut off half-way, stopped,
 * or made by another release. With `existing` it is only repaired, and not made anew if someone has just removed it.
 */
export function ensurePlane(
  session: Session,
  engine: Engine,
  { providers: added, coreVersion: wanted, existing, temporary }: PlaneSpec & { existing?: boolean },
  ctx: Context,
): Promise<PlaneState> {
  const work = async (ctx: Context): Promise<PlaneState> => {
    const found = await readState(session.home);
    if (existing && !found) throw planeDown("the management plane was removed meanwhile");
    const before = found ?? (await newState(engine, ctx));
    if (before.removing) {
      throw new CapdError("PlaneFailed", "the management plane is half removed", {
        remedy: "Finish that with `capd down --all`.",
      });
    }
    const parts = new Parts(engine.runtime, before.id, session.env);
    if (wanted) refuseDowngrade(wanted, await coreVersionsRun(before, parts, ctx));
    const coreVersion = wanted ?? before.coreVersion;
    // What may be missing is fetched before anything is made.
    const proxy = existing ? before.proxy : proxyOf(session, ctx);
    const providers = await loadProviders(session, { ...settingOf(engine, before.id), proxy }, added, ctx, {
      coreVersion,
    });
    await ensureImages(
      session,
      engine,
      [...Object.values(serverImagesOf(before)), ...providers.flatMap(({ images }) => images)],
      ctx,
    );

    session.progress.phase("Starting the management plane");
    const chosen = await writeState(
      session.home,
      {
        ...before,
        engine: recordOf(engine),
        coreVersion,
        proxy,
        temporary: (found ? found.temporary && (temporary ?? existing) : temporary) || undefined,
        stopped: undefined,
      },
      ctx,
    );
    await stopStaleManager(engine, parts, ctx);
    const state = await startApiServer(session, parts, chosen, ctx);
    using plane = connectPlane(state);
    await install(plane, parts, engine, providers, ctx);
    await allSettled(added.map((provider) => keepProvider(session.home, provider, ctx)));
    return await writeState(session.home, { ...state, used: true }, ctx);
  };
  return withPlaneLock(session, work, ctx);
}

function proxyOf({ env }: Session, ctx: Context): PlaneState["proxy"] {
  const { variables, unreachable } = proxyForNodes(env);
  for (const name of unreachable)
    ctx.log.warn(
      {},
      `nodes go without ${name}: they cannot reach this host's loopback, so give an address that they can`,
    );
  return variables;
}

/** With none chosen, only the container tells what CAPD_COMPONENTS held. */
async function coreVersionsRun(state: PlaneState, parts: Parts, ctx: Context): Promise<string[]> {
  const container = await parts.runtime.find(parts.nameOf(CORE_PROVIDER), ctx);
  const running = container && versionOfImage(container.image);
  const known = [running, state.used ? state.coreVersion : undefined].filter(
    (version) => version !== undefined,
  );
  return known.length === 0 && state.used ? [DEFAULT_CORE_VERSION] : known;
}

async function newState(engine: Engine, ctx: Context): Promise<PlaneState> {
  return {
    format: STATE_FORMAT,
    id: randomId(),
    engine: recordOf(engine),
    servers: SERVER_IMAGES,
    ...(await createCredentials(ctx.clock)),
  };
}

async function startApiServer(
  session: Session,
  parts: Parts,
  state: PlaneState,
  ctx: Context,
): Promise<PlaneState> {
  return writeState(session.home, { ...state, apiServer: await ensureApiServer(parts, state, ctx) }, ctx);
}

/** Resolves to an id of the data in etcd, which is another if that has been lost. */
export function awaitApiServer({ client }: PlaneApi, parts: Parts, ctx: Context): Promise<string> {
  const attempt = async (): Promise<string> => {
    await client.transport.text({ method: "GET", path: "/readyz" }, ctx).catch((cause: unknown) => {
      ctx.signal.throwIfAborted();
      throw new CapdError("ApiUnavailable", "its API server is not ready", { cause });
    });
    const uid = (await client.get(NAMESPACES, { name: "kube-system" }, ctx))?.metadata.uid;
    if (!uid) throw new CapdError("NotFound", "its API server has not made the system namespaces");
    return uid;
  };
  return parts.await(attempt, servesApi, ctx);
}

async function install(
  plane: PlaneApi,
  parts: Parts,
  engine: Engine,
  providers: readonly ProviderSource[],
  ctx: Context,
): Promise<void> {
  const { state, client } = plane;
  const api = { host: state.apiServer?.address ?? "", port: API_PORT };
  const server = `https://${api.host}:${api.port}`;
  // Parsed now, while the API server starts, unless they are likely to be running already.
  if (!state.used) for (const provider of providers) provider.parse();
  const data = await awaitApiServer(plane, parts, ctx);

  const host = {
    client,
    authority: state.authority,
    api,
    data,
    socketMountPath: engine.info.socketMountPath,
  };
  await runProviders(parts, host, providers, () => ensureControllerManager(parts, state, server, ctx), ctx);

  // Its five objects pass the webhooks of all four providers, so this also waits for those.
  const finish = (): Promise<unknown> =>
    allSettled([
      applyClass(client, CLASS_NAME, ctx),
      publishClusterInfo(client, server, state.authority.cert, ctx),
    ]);
  await parts.await(
    finish,
    (part) => ![AUTOSCALER_PART, CACHE_PART, REGISTRY_PART].some((prefix) => part.startsWith(prefix)),
    ctx,
  );
}

/** Where programs that run in a workload cluster, such as the autoscaler's tests, look for the way here. */
async function publishClusterInfo(
  client: KubeClient,
  server: string,
  ca: string,
  ctx: Context,
): Promise<void> {
  const clusters = [{ name: "", cluster: { server, "certificate-authority-data": toBase64(ca) } }];
  const data = { kubeconfig: formatYaml({ apiVersion: "v1", kind: "Config", clusters }) };
  const metadata = { name: "cluster-info", namespace: "kube-public" };
  await client.apply(CONFIG_MAPS, { apiVersion: "v1", kind: "ConfigMap", metadata, data }, ctx);
}
