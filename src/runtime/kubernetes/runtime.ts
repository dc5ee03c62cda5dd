import { Wakeup } from "../../base/async.js";
import { scope, type Context } from "../../base/context.js";
import { CapdError, ignoring } from "../../base/errors.js";
import type { Bytes } from "../../base/streams.js";
import { Informer } from "../../kube/informer.js";
import { PODS } from "../../kube/pods.js";
import { hasLabels } from "../labels.js";
import type { EngineLocation } from "../location.js";
import { overlap } from "../subnets.js";
import type * as types from "../types.js";
import { ACCOUNT_PATH } from "./account.js";
import { create, remove, removeVolume } from "./create.js";
import { engineError, unsupported } from "./errors.js";
import { rangeAround, readFacts, type HostFacts } from "./facts.js";
import { openHost, type Host } from "./host.js";
import { fetchImage, forgottenProbes } from "./images.js";
import * as processes from "./processes.js";
import { CONTAINER_ID, describe, recordOf, type OurPod } from "./record.js";

const FACTS_KEPT_MS = 60_000;
const OLDEST_MINOR = 30;

/** Containers as Pods of one namespace of a host cluster. */
export class KubernetesRuntime implements types.ContainerRuntime {
  readonly capabilities: types.Capabilities = {
    stableAddresses: false,
    restartPolicy: false,
    createNetwork: false,
    exportImage: false,
    fileLimits: false,
    keepsFiles: true,
    pause: false,
    reclaimAddresses: true,
    nodePorts: true,
    manyHosts: true,
  };
  readonly #location: EngineLocation;
  readonly #imageIds = new Map<string, string>();
  #host: Host | undefined;
  #facts: { value: HostFacts; at: number } | undefined;

  constructor(location: EngineLocation) {
    this.#location = location;
  }

  info(ctx: Context): Promise<types.EngineInfo> {
    return this.#on(async (host) => {
      const { gitVersion, minor } = await host.client.transport.json<Record<string, string>>(
        { method: "GET", path: "/version" },
        ctx,
      );
      if (Number.parseInt(minor ?? "") < OLDEST_MINOR) {
        throw new CapdError("EngineIncompatible", `the host cluster has Kubernetes ${gitVersion}`, {
          remedy: `Use one of 1.${OLDEST_MINOR} or later.`,
        });
      }
      const { cpus, memoryBytes, architecture, count, zones } = await this.#factsOf(host, ctx);
      return {
        id: `kubernetes:${host.connection.server}/${host.namespace}`,
        description: `Kubernetes ${gitVersion}`,
        cpus,
        memoryBytes,
        architecture,
        rootless: false,
        hosts: { count, zones },
        socketMountPath: ACCOUNT_PATH,
      };
    });
  }

  whereabouts(ctx: Context): Promise<types.Whereabouts> {
    return this.#on(async (host) => ({ socket: host.address, host: (await this.#factsOf(host, ctx)).name }));
  }

  hostSize(name: string, ctx: Context): ReturnType<typeof processes.hostSize> {
    return this.#in(name, ctx, (host, found) => processes.hostSize(host, found, ctx));
  }

  create(spec: types.ContainerSpec, ctx: Context): Promise<types.Container> {
    return this.#on(async (host) => describe(await create(host, spec, await this.#factsOf(host, ctx), ctx)));
  }

  start(name: string, ctx: Context): Promise<void> {
    return this.#in(name, ctx, (host, found) => processes.start(host, found, ctx));
  }

  stop(name: string, ctx: Context): Promise<void> {
    return this.#in(name, ctx, (host, found) => processes.stop(host, found, ctx));
  }

  pause(): Promise<void> {
    return Promise.reject(unsupported("cannot pause a container"));
  }

  unpause(): Promise<void> {
    return Promise.reject(unsupported("cannot unpause a container"));
  }

  remove(name: string, ctx: Context): Promise<void> {
    return this.#on(async (host) => {
      const found = await host.find(name, ctx);
      if (found) await remove(host, found, ctx);
    });
  }

  async find(name: string, ctx: Context): Promise<types.Container | undefined> {
    const found = await this.#on((host) => host.find(name, ctx));
    return found && describe(found);
  }

  async list(labels: Readonly<Record<string, string | true>>, ctx: Context): Promise<types.Container[]> {
    const all = await this.#on((host) => host.list(ctx));
    return all.filter(({ record }) => hasLabels(record.labels, labels)).map(describe);
  }

  async changes(ctx: Context): Promise<AsyncIterable<string>> {
    const { client, namespace } = await this.#on(async (host) => host);
    const pods = new Informer(client, PODS, { namespace, labelSelector: CONTAINER_ID });
    const [changed, news, life] = [new Set<string>(), new Wakeup(), scope(ctx)];
    pods.onError(() => life.abort(engineError(pods.error, namespace)));
    await pods.start(life);
    life.signal.throwIfAborted();
    pods.onChange(({ object }) => {
      changed.add(recordOf(object)?.name ?? object.metadata.name);
      news.raise();
    });
    return (async function* () {
      using open = life;
      for (; ; await news.wait(open)) for (const name of changed) if (changed.delete(name)) yield name;
    })();
  }

  exec(name: string, request: types.ExecRequest, ctx: Context): Promise<types.ExecResult> {
    return this.#in(name, ctx, (host, found) => processes.exec(host, found, request, ctx));
  }

  putFiles(name: string, files: readonly types.FileEntry[], ctx: Context): Promise<void> {
    return this.#in(name, ctx, (host, found) => processes.putFiles(host, found, files, ctx));
  }

  getFile(name: string, path: string, ctx: Context): Promise<Buffer | undefined> {
    return this.#in(name, ctx, (host, found) => processes.getFile(host, found, path, ctx));
  }

  logs(name: string, options: types.LogOptions, ctx: Context): Promise<Bytes> {
    return this.#in(name, ctx, (host, found) => processes.logs(host, found, options, ctx));
  }

  async ensureImage(image: string, ctx: Context, onPull?: () => void): Promise<void> {
    if (!this.#imageIds.has(image))
      this.#imageIds.set(image, await this.#on((host) => fetchImage(host, image, ctx, onPull)));
  }

  async imageId(image: string, ctx: Context): Promise<string | undefined> {
    await this.ensureImage(image, ctx).catch(ignoring("ImageUnavailable"));
    return this.#imageIds.get(image);
  }

  importImages(): Promise<string[]> {
    return Promise.reject(unsupported("cannot import images"));
  }

  exportImage(): Promise<Bytes> {
    return Promise.reject(unsupported("cannot export images"));
  }

  createNetwork(): Promise<types.Network> {
    return Promise.reject(unsupported("cannot create networks"));
  }

  /** Not every pod network takes its addresses from the Nodes' ranges, so those of some Pods count too. */
  findNetwork(name: string, ctx: Context): Promise<types.Network> {
    return this.#on(async (host) => {
      const { ranges } = await this.#factsOf(host, ctx);
      const seen = (await host.list(ctx, "20")).flatMap(({ pod }) => rangeAround(pod.status?.podIP ?? ""));
      const further = seen.filter((range) => !ranges.some((known) => overlap(range, known)));
      return { name, labels: {}, subnets: [...new Set([...ranges, ...further])].map((cidr) => ({ cidr })) };
    });
  }

  listNetworks(): Promise<types.Network[]> {
    return Promise.resolve([]);
  }

  joinNetwork(): Promise<void> {
    return Promise.reject(unsupported("has one network, and no other to join"));
  }

  addressesOn(name: string, _: string, ctx: Context): Promise<types.Addresses | undefined> {
    return this.#in(name, ctx, async (__, found) => describe(found).addresses);
  }

  async networkMembers(_: string, ctx: Context): Promise<types.Addresses[]> {
    return (await this.list({}, ctx)).map(({ addresses }) => addresses);
  }

  removeNetwork(): Promise<void> {
    return Promise.reject(unsupported("cannot remove its network"));
  }

  removeVolume(name: string, ctx: Context): Promise<void> {
    return this.#on((host) => removeVolume(host, name, ctx));
  }

  listOrphans(ctx: Context): Promise<string[]> {
    return this.#on((host) => forgottenProbes(host, ctx));
  }

  removeOrphan(id: string, ctx: Context): Promise<void> {
    return this.#on(async (host) => {
      if ((await forgottenProbes(host, ctx)).includes(id))
        await host.client.delete(PODS, host.nameOf(id), ctx);
    });
  }

  async #on<T>(work: (host: Host) => Promise<T>): Promise<T> {
    const host = (this.#host ??= await openHost(this.#location));
    return work(host).catch((error: unknown) => Promise.reject(engineError(error, host.namespace)));
  }

  #in<T>(name: string, ctx: Context, work: (host: Host, found: OurPod) => Promise<T>): Promise<T> {
    return this.#on(async (host) => work(host, await host.require(name, ctx)));
  }

  async #factsOf(host: Host, ctx: Context): Promise<HostFacts> {
    const now = ctx.clock.now();
    if (!this.#facts || now - this.#facts.at > FACTS_KEPT_MS)
      this.#facts = { value: await readFacts(host, ctx), at: now };
    return this.#facts.value;
  }
}
