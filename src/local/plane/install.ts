/** What goes into a plane once its API server has been started. */
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError, messageOf } from "../../base/errors.js";
import { LABEL, SERVER_PARTS } from "../../base/labels.js";
import { toBase64 } from "../../base/text.js";
import { formatYaml } from "../../base/yaml.js";
import { CONFIG_MAPS, NAMESPACES } from "../../kube/builtins.js";
import { ensureNetwork } from "../../network/networks.js";
import type { Engine } from "../host/engine.js";
import { API_PORT, type PlaneState } from "../host/state.js";
import { isProviderName } from "../providers/provider.js";
import { BUILT_IN_PROVIDERS, type ProviderSource } from "../providers/sources.js";
import { CLASS_NAME } from "../spec/defaults.js";
import { applyClass } from "./apply.js";
import { applyExtensionConfigs, runProviders, type Placed } from "./components/runner.js";
import { deleteWebhooks } from "./components/uninstall.js";
import type { PlaneApi } from "./connect.js";
import { isRelay, servesApi, type Parts } from "./parts.js";
import { ensureControllerManager } from "./servers.js";

const serverOf = ({ apiServer }: PlaneState): string => `https://${apiServer?.address}:${API_PORT}`;

/** The API server makes the default roles and priority classes a second late, and the admin needs neither. */
const READY_FOR_ADMIN =
  "/readyz?exclude=poststarthook/rbac/bootstrap-roles&exclude=poststarthook/scheduling/bootstrap-system-priority-classes";

/** Resolves to an id of the data in etcd, which is another if that has been lost. */
export function awaitApiServer(
  { client }: PlaneApi,
  parts: Parts,
  outer: Context,
  path = "/readyz",
): Promise<string> {
  const attempt = async (ctx: Context): Promise<string> => {
    await client.transport.text({ method: "GET", path }, ctx).catch((cause: unknown) => {
      ctx.signal.throwIfAborted();
      // Its own refusal lists each of its checks.
      const why = /at \S+ does not answer.*/.exec(messageOf(cause))?.[0] ?? "is not ready";
      throw new CapdError("ApiUnavailable", `its API server ${why}`, { cause });
    });
    const uid = (await client.get(NAMESPACES, { name: "kube-system" }, ctx))?.metadata.uid;
    if (!uid) throw new CapdError("NotFound", "its API server has not made the system namespaces");
    return uid;
  };
  return parts.await(attempt, servesApi, outer);
}

/** Resolves to those that it has made anew. */
export async function startProviders(
  plane: PlaneApi,
  parts: Parts,
  engine: Engine,
  providers: readonly ProviderSource[],
  ctx: Context,
): Promise<Placed[]> {
  const { state, client } = plane;
  // Parsed now, while the API server starts, unless they are likely to be running already.
  if (!state.used) for (const provider of providers) provider.parse();
  const host = {
    client,
    authority: state.authority,
    api: { host: state.apiServer?.address ?? "", port: API_PORT },
    data: await awaitApiServer(plane, parts, ctx, READY_FOR_ADMIN),
    awaitRoles: () => awaitApiServer(plane, parts, ctx),
    socketMountPath: engine.info.socketMountPath,
  };
  return runProviders(
    parts,
    host,
    providers,
    () => ensureControllerManager(parts, state, serverOf(state), ctx),
    ctx,
  );
}

/** Removes those that the plane no longer has, and puts the others on the networks that it has been given. */
export async function tendProviders(
  { client, state }: PlaneApi,
  parts: Parts,
  providers: readonly ProviderSource[],
  ctx: Context,
): Promise<void> {
  const { runtime } = parts;
  const networks = runtime.capabilities.createNetwork ? (state.networks ?? []) : [];
  for (const network of networks) await ensureNetwork(runtime, network, ctx);
  for (const container of await parts.list(ctx)) {
    const part = container.labels[LABEL.part] ?? "";
    if (!isProviderName(part) || isRelay(container)) continue;
    if (providers.some(({ name }) => name === part))
      for (const network of networks) await runtime.joinNetwork(container.name, network, ctx);
    else {
      await deleteWebhooks(client, part, [], ctx);
      await runtime.remove(container.name, ctx);
    }
  }
}

/**
 * The class's five objects pass the webhooks of all four built-in providers, so this also waits for those. A plane that
 * has had its class goes without that wait while one of them is `elsewhere`: a process on a host may not have started,
 * or may stand at a breakpoint.
 */
export async function applyOwnObjects(
  { client, state }: PlaneApi,
  parts: Parts,
  placed: readonly Placed[],
  elsewhere: boolean,
  outer: Context,
): Promise<void> {
  const skipsClass = state.used && (elsewhere || (await parts.list(outer)).some(isRelay));
  const cluster = { server: serverOf(state), "certificate-authority-data": toBase64(state.authority.cert) };
  // Where programs that run in a workload cluster, such as the autoscaler's tests, look for the way here.
  const clusterInfo = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "cluster-info", namespace: "kube-public" },
    data: { kubeconfig: formatYaml({ apiVersion: "v1", kind: "Config", clusters: [{ name: "", cluster }] }) },
  };
  const attempt = (ctx: Context): Promise<unknown> =>
    allSettled<unknown>([
      ...(skipsClass ? [] : [applyClass(client, CLASS_NAME, ctx)]),
      ...placed.map(({ objects }) => applyExtensionConfigs(client, objects, ctx)),
      client.apply(CONFIG_MAPS, clusterInfo, ctx),
    ]);
  await parts.await(attempt, (part) => [...SERVER_PARTS, ...BUILT_IN_PROVIDERS].includes(part), outer);
}
