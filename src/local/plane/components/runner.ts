import { allSettled } from "../../../base/async.js";
import type { KeyPair } from "../../../base/certificates.js";
import type { Context } from "../../../base/context.js";
import { digest } from "../../../base/text.js";
import type { KubeClient } from "../../../kube/client.js";
import { place, retryingClashes, startPlaced } from "../../../network/launch.js";
import type { Located } from "../../../kube/manifests.js";
import type { Parts } from "../parts.js";
import { addressOf } from "../servers.js";
import { explainSocket } from "../socket.js";
import { installObjects, tokenFor } from "./install.js";
import { objectsFor } from "./objects.js";
import { accountDirectory, mountedFiles, processOf } from "./pod.js";
import type { ProviderSource } from "../../providers/sources.js";

/** The plane, as far as a provider depends on it. */
export interface Host {
  client: KubeClient;
  authority: KeyPair;
  /** On the engine's network. */
  api: { host: string; port: number };
  /** Changes if etcd's data is lost, and the providers' objects and tokens with it. */
  data: string;
  socketMountPath: string;
}

/**
 * The components runner: makes each provider's container run, with its objects applied. A container starts only
 * after that, so one of the present revision needs nothing. `beforeStart` runs once all kinds are served.
 */
export function runProviders(
  parts: Parts,
  host: Host,
  sources: readonly ProviderSource[],
  beforeStart: () => Promise<void>,
  ctx: Context,
): Promise<void> {
  const revisionOf = (source: ProviderSource): string =>
    digest([source.revision, host.api, host.data, host.socketMountPath]);
  return retryingClashes(async (attempt) => {
    const running = await allSettled(
      sources.map((source) => parts.resume(source.name, revisionOf(source), ctx)),
    );
    const stale = sources.filter((_, index) => !running[index]);

    // Webhooks need the address before the container starts, and no provider may start before all CRDs are in.
    const placed = await allSettled(
      stale.map(async (source) => {
        const provider = source.parse();
        const process = processOf(provider, host.socketMountPath);
        const env = {
          ...process.env,
          ...source.env,
          KUBERNETES_SERVICE_HOST: host.api.host,
          KUBERNETES_SERVICE_PORT: String(host.api.port),
        };
        const spec = { ...parts.specOf(source.name, revisionOf(source)), ...process, env };
        await parts.runtime.remove(spec.name, ctx);
        const address = addressOf(
          await place(parts.runtime, { spec }, attempt, ctx).catch((error: unknown) => {
            throw explainSocket(error, host.socketMountPath);
          }),
        );
        return { source, objects: await objectsFor(provider, { address }, host.authority, ctx.clock) };
      }),
    );
    if (placed.length > 0)
      await installObjects(
        host.client,
        placed.flatMap(({ objects }) => objects),
        ctx,
      );
    await allSettled([
      beforeStart(),
      ...placed.map(({ source, objects }) => start(parts, host, source, objects, ctx)),
    ]);
  });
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
