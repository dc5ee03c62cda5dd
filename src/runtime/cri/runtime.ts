import { realpath } from "node:fs/promises";
import { cpus, totalmem } from "node:os";
import { Limiter } from "../../base/async.js";
import { sleep, uninterruptible, type Context } from "../../base/context.js";
import { CapdError, ignoring } from "../../base/errors.js";
import type { Bytes } from "../../base/streams.js";
import type { Login } from "../credentials.js";
import { hasLabels } from "../labels.js";
import type { EngineLocation } from "../location.js";
import type * as types from "../types.js";
import { createSandbox, furnish, unsupported } from "./create.js";
import { Engine } from "./engine.js";
import { exec, getFile, putFiles } from "./files.js";
import type { Helper } from "./helper.js";
import { ensureImage, imageId } from "./images.js";
import { volumeDirectory } from "./layout.js";
import { logs } from "./logs.js";
import { listOrphans, removeOrphan } from "./orphans.js";
import { addressesOf, bootOf, describe, listPods, runs, type Pod } from "./pods.js";
import { removeRelay } from "./relay.js";
import { HELPER } from "./requests.js";
import { start } from "./start.js";

/** containerd gives each of its events to one listener alone, and CRI-O has none by default. */
const POLL_MS = 1000;
const STOP_SECONDS = 10;

/** containerd and CRI-O, by the Container Runtime Interface alone. */
export class CriRuntime implements types.ContainerRuntime {
  readonly capabilities: types.Capabilities = {
    stableAddresses: false,
    restartPolicy: false,
    createNetwork: false,
    exportImage: false,
    fileLimits: false,
    keepsFiles: false,
    pause: false,
  };
  readonly #engine: Engine;
  /** Nothing but our own look stands between two containers and one host port. */
  readonly #publishing = new Limiter(1);

  constructor(location: EngineLocation) {
    this.#engine = new Engine(location);
  }

  /** CRI says nothing of its machine. It has only a Unix socket, so that is ours. */
  async info(ctx: Context): Promise<types.EngineInfo> {
    const { description, root, tested } = await this.#engine.host(ctx, { fresh: true });
    return {
      id: `cri:${root}`,
      description,
      cpus: cpus().length,
      memoryBytes: totalmem(),
      architecture: process.arch === "x64" ? "amd64" : process.arch,
      rootless: false,
      local: true,
      ...(!tested && { untested: true }),
      socketMountPath: await realpath(this.#engine.location.socket),
    };
  }

  async create(spec: types.ContainerSpec, ctx: Context): Promise<types.Container> {
    const make = (): Promise<Pod> => createSandbox(this.#engine, spec, ctx);
    const pod = await (spec.ports?.length ? this.#publishing.run(make, ctx) : make());
    try {
      await furnish(this.#engine, pod, spec.env, ctx);
    } catch (error) {
      await this.remove(spec.name, uninterruptible(ctx)).catch((cause: unknown) =>
        ctx.log.warn({ err: cause, name: spec.name }, "cannot remove"),
      );
      throw error;
    }
    return describe(this.#engine.client, pod, ctx);
  }

  async start(name: string, ctx: Context): Promise<void> {
    await start(this.#engine, await this.#engine.require(name, ctx), ctx);
  }

  async stop(name: string, ctx: Context): Promise<void> {
    const boot = bootOf(await this.#engine.require(name, ctx));
    if (runs(boot))
      await this.#engine.client.call("StopContainer", { containerId: boot.id, timeout: STOP_SECONDS }, ctx);
  }

  pause(): Promise<void> {
    return Promise.reject(unsupported("cannot pause a container"));
  }

  unpause(): Promise<void> {
    return Promise.reject(unsupported("cannot unpause a container"));
  }

  /** The sandbox goes last, since it is what leads to the files. */
  async remove(name: string, ctx: Context): Promise<void> {
    const engine = this.#engine;
    const pod = await engine.find(name, ctx);
    if (!pod) return;
    for (const { id } of pod.processes.filter((process) => runs(process) && process.metadata.name !== HELPER))
      await engine.kill(id, ctx);
    await removeRelay(engine, pod.record.id, ctx);
    const { directory } = await engine.layoutOf(pod, ctx);
    const clear = (helper: Helper): Promise<unknown> => helper.run([{ do: "remove", path: directory }], ctx);
    // Its own helper is lost if someone else is removing it too.
    await engine.withHelper(pod, clear, ctx).catch(() => engine.visit(clear, ctx));
    for (const { id } of [...pod.former, pod.sandbox]) await engine.removeSandbox(id, ctx);
  }

  async find(name: string, ctx: Context): Promise<types.Container | undefined> {
    return (await this.#describeAll(({ record }) => record.name === name, ctx))[0];
  }

  list(labels: Readonly<Record<string, string | true>>, ctx: Context): Promise<types.Container[]> {
    return this.#describeAll(({ sandbox }) => hasLabels(sandbox.labels, labels), ctx);
  }

  async changes(ctx: Context): Promise<AsyncIterable<string>> {
    const look = async (): Promise<Map<string, string>> =>
      new Map(
        (await listPods(this.#engine.client, ctx)).map((pod) => [
          pod.record.name,
          [pod.sandbox.id, pod.sandbox.state, bootOf(pod)?.id, bootOf(pod)?.state].join(),
        ]),
      );
    let before = await look();
    return (async function* () {
      for (;;) {
        await sleep(POLL_MS, ctx);
        const now = await look();
        for (const name of new Set([...before.keys(), ...now.keys()]))
          if (before.get(name) !== now.get(name)) yield name;
        before = now;
      }
    })();
  }

  async exec(name: string, request: types.ExecRequest, ctx: Context): Promise<types.ExecResult> {
    return exec(this.#engine, await this.#engine.require(name, ctx), request, ctx);
  }

  async putFiles(name: string, files: readonly types.FileEntry[], ctx: Context): Promise<void> {
    await putFiles(this.#engine, await this.#engine.require(name, ctx), files, ctx);
  }

  async getFile(name: string, path: string, ctx: Context): Promise<Buffer | undefined> {
    return getFile(this.#engine, await this.#engine.require(name, ctx), path, ctx);
  }

  async logs(name: string, options: types.LogOptions, ctx: Context): Promise<Bytes> {
    return logs(this.#engine, await this.#engine.require(name, ctx), options, ctx);
  }

  ensureImage(image: string, ctx: Context, onPull?: () => void, logins?: readonly Login[]): Promise<void> {
    const { client, location } = this.#engine;
    return ensureImage(client, { image, logins, userLogins: location.userLogins }, ctx, onPull);
  }

  imageId(image: string, ctx: Context): Promise<string | undefined> {
    return imageId(this.#engine.client, image, ctx);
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

  async findNetwork(name: string, ctx: Context): Promise<types.Network> {
    return { name, labels: {}, subnets: (await this.#engine.host(ctx)).subnets };
  }

  listNetworks(): Promise<types.Network[]> {
    return Promise.resolve([]);
  }

  joinNetwork(): Promise<void> {
    return Promise.reject(unsupported("has one network, and no other to join"));
  }

  async addressesOn(name: string, _: string, ctx: Context): Promise<types.Addresses | undefined> {
    const container = await this.find(name, ctx);
    if (!container) throw new CapdError("NotFound", `there is no container ${name}`);
    return container.addresses;
  }

  async networkMembers(_: string, ctx: Context): Promise<types.Addresses[]> {
    const { client } = this.#engine;
    const all = (await listPods(client, ctx)).map((pod) =>
      addressesOf(client, pod, ctx).catch(ignoring("NotFound")),
    );
    return (await Promise.all(all)).filter((addresses) => addresses !== undefined);
  }

  removeNetwork(): Promise<void> {
    return Promise.reject(unsupported("cannot remove its network"));
  }

  async removeVolume(name: string, ctx: Context): Promise<void> {
    const path = volumeDirectory((await this.#engine.host(ctx)).root, name);
    await this.#engine.visit((helper) => helper.run([{ do: "remove", path }], ctx), ctx);
  }

  listOrphans(ctx: Context): Promise<string[]> {
    return listOrphans(this.#engine, ctx);
  }

  removeOrphan(id: string, ctx: Context): Promise<void> {
    return removeOrphan(this.#engine, id, ctx);
  }

  async #describeAll(wanted: (pod: Pod) => boolean, ctx: Context): Promise<types.Container[]> {
    const { client } = this.#engine;
    for (;;) {
      const pods = (await listPods(client, ctx)).filter(wanted);
      // A sandbox or a process may have gone since the listing, and the container need not have.
      const all = await Promise.all(pods.map((pod) => describe(client, pod, ctx))).catch(
        ignoring("NotFound"),
      );
      if (all) return all;
      await sleep(25, ctx);
    }
  }
}
