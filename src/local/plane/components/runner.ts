import { allSettled } from "../../../base/async.js";
import type { KeyPair } from "../../../base/certificates.js";
import type { Context } from "../../../base/context.js";
import { isKind } from "../../../base/objects.js";
import { digest } from "../../../base/text.js";
import type { KubeClient } from "../../../kube/client.js";
import { place, retryingClashes, startPlaced } from "../../../network/launch.js";
import type { Located } from "../../../kube/manifests.js";
import { isRuntimeExtension, type Provider } from "../../providers/provider.js";
import { applyAll } from "../apply.js";
import { isRelay, type Parts } from "../parts.js";
import { addressOf } from "../servers.js";
import { explainSocket } from "../socket.js";
import { EXTENSION_CONFIGS, routeExtensionConfigs } from "./extensions.js";
import { installObjects, tokenFor } from "./install.js";
import { objectsFor } from "./objects.js";
import { accountDirectory, mountedFiles, processOf } from "./pod.js";
import { deleteWebhooks } from "./uninstall.js";
import type { ProviderSource } from "../../providers/sources.js";

/** The plane, as far as a provider depends on it. */
export interface Host {
  client: KubeClient;
  authority: KeyPair;
  /** On the engine's network. */
  api: { host: string; port: number };
  /** Changes if etcd's data is lost, and the providers' objects and tokens with it. */
  data: string;
  /** Until the default roles exist, without which a provider is refused discovery. */
  awaitRoles(): Promise<unknown>;
  socketMountPath: string;
}

/** A provider that has an address, and what is to be applied for it. */
export interface Placed {
  provider: Provider;
  address: string;
  objects: Located[];
}

const isExtensionConfig = ({ object }: Located): boolean => isKind(object, EXTENSION_CONFIGS);

/** All but their ExtensionConfigs, which core's webhook has to pass. */
export async function installPlaced(
  client: KubeClient,
  placed: readonly Placed[],
  ctx: Context,
): Promise<void> {
  if (placed.length === 0) return;
  const early = placed.flatMap(({ objects }) => objects).filter((located) => !isExtensionConfig(located));
  await installObjects(client, early, ctx);
  const finish = async ({ provider, address, objects }: Placed): Promise<void> => {
    await deleteWebhooks(client, provider.name, objects, ctx);
    if (isRuntimeExtension(provider.name) || objects.some(isExtensionConfig))
      await routeExtensionConfigs(client, provider, address, ctx);
  };
  await allSettled(placed.map(finish));
}

export function applyExtensionConfigs(
  client: KubeClient,
  objects: readonly Located[],
  ctx: Context,
): Promise<void> {
  return applyAll(client, objects.filter(isExtensionConfig), ctx);
}

/**
 * The components runner: makes each provider's container run, with its objects applied. A container starts only
 * after that, so one of the present revision needs nothing. `beforeStart` runs once all kinds are served. It resolves
 * to those that it has made.
 */
export function runProviders(
  parts: Parts,
  host: Host,
  sources: readonly ProviderSource[],
  beforeStart: () => Promise<void>,
  ctx: Context,
): Promise<Placed[]> {
  const { runtime } = parts;
  const look = async (source: ProviderSource): Promise<Stale[]> => {
    // An image may be built again under its name.
    const [found, images] = await Promise.all([
      runtime.find(parts.nameOf(source.name), ctx),
      allSettled(source.images.map((image) => runtime.imageId(image, ctx))),
    ]);
    const revision = digest([
      source.revision,
      source.args,
      images,
      host.api,
      host.data,
      host.socketMountPath,
    ]);
    const runs = isRelay(found) || (await parts.resume(source.name, revision, ctx));
    return runs ? [] : [{ source, revision, address: found?.addresses.ipv4 }];
  };
  return retryingClashes(async (attempt) => {
    const stale = (await allSettled(sources.map(look))).flat();
    // Webhooks need the address before the container starts, and no provider may start before all CRDs are in.
    const placed = await allSettled(stale.map((each) => placeProvider(parts, host, each, attempt, ctx)));
    await installPlaced(host.client, placed, ctx);
    await host.awaitRoles();
    await allSettled([
      beforeStart(),
      ...placed.map(({ source, objects }) => start(parts, host, source, objects, ctx)),
    ]);
    return placed;
  });
}

interface Stale {
  source: ProviderSource;
  revision: string;
  /** The one that it had, which the user's ExtensionConfigs may name. */
  address?: string;
}

async function placeProvider(
  parts: Parts,
  host: Host,
  { source, revision, address: before }: Stale,
  attempt: number,
  ctx: Context,
): Promise<Placed & { source: ProviderSource }> {
  const provider = source.parse();
  const process = processOf(provider, host.socketMountPath);
  const env = {
    ...process.env,
    ...source.env,
    KUBERNETES_SERVICE_HOST: host.api.host,
    KUBERNETES_SERVICE_PORT: String(host.api.port),
  };
  const args = [...(process.args ?? []), ...(source.args ?? [])];
  const spec = { ...parts.specOf(source.name, revision), ...process, args, env };
  await parts.runtime.remove(spec.name, ctx);
  const placement = { spec, address: attempt === 1 ? before : undefined };
  const address = addressOf(
    await place(parts.runtime, placement, attempt, ctx).catch((error: unknown) => {
      throw explainSocket(error, host.socketMountPath);
    }),
  );
  return {
    source,
    provider,
    address,
    objects: await objectsFor(provider, { address }, host.authority, ctx.clock),
  };
}

async function start(
  parts: Parts,
  host: Host,
  source: ProviderSource,
  objects: readonly Located[],
  ctx: Context,
): Promise<void> {
  const provider = source.parse();
  const account = {
    token: await tokenFor(host.client, provider, ctx),
    "ca.crt": host.authority.cert,
    namespace: provider.namespace,
  };
  const identity = Object.entries(account).map(([name, content]) => ({
    path: `${accountDirectory(provider)}/${name}`,
    content,
    mode: 0o644,
  }));
  await startPlaced(
    parts.runtime,
    parts.nameOf(source.name),
    [...source.files, ...mountedFiles(provider, objects), ...identity],
    ctx,
  );
}
