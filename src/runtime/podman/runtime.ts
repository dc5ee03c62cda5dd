import { uninterruptible, type Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { jsonLines, type Bytes } from "../../base/streams.js";
import { checkPath } from "../archive.js";
import { get, post, SLOW_MS, type Call } from "../docker/api.js";
import { CompatibleRuntime, labelFilter } from "../docker/compatible.js";
import { mountsOf } from "../docker/create-request.js";
import { clientAt } from "../docker/engine.js";
import { inspectImage } from "../docker/images.js";
import { fullName, namesRegistry } from "../references.js";
import type * as types from "../types.js";
import { createRequest } from "./create-request.js";
import { toEngine, type Engine, type InfoReply } from "./engine.js";
import { logs } from "./logs.js";
import { toLibpod, toNetwork, type LibpodNetwork } from "./networks.js";
import { addressesOn, toContainer, type ContainerReply } from "./replies.js";
import { dropsDefaults, type Ulimit } from "./ulimits.js";
import { byVolume } from "./volumes.js";

const EVENTS = [
  "create",
  "start",
  "restart",
  "died",
  "cleanup",
  "pause",
  "unpause",
  "rename",
  "remove",
  "connect",
  "disconnect",
];

interface EngineEvent {
  Action?: string;
  Actor?: { ID?: string; Attributes?: { name?: string } };
}

/** Podman's own API, in the form that Podman 4 gave it and 5 still serves. dockerode has no methods for it. */
const libpod = (call: Call): Call => ({ ...call, prefix: "/v4.0.0/libpod" });
const containerPath = (name: string): string => `/containers/${encodeURIComponent(name)}`;
const networkPath = (name: string): string => `/networks/${encodeURIComponent(name)}`;

export class PodmanRuntime extends CompatibleRuntime implements types.ContainerRuntime {
  #engine: Engine | undefined;

  async info(ctx: Context): Promise<Engine> {
    const reply = await this.api.json<InfoReply>(libpod(get("/info")), ctx);
    this.#engine = toEngine(reply, await clientAt(this.location));
    return this.#engine;
  }

  async create(spec: types.ContainerSpec, ctx: Context): Promise<types.Container> {
    const engine = this.#engine ?? (await this.info(ctx));
    const image = await this.resolve(spec.image, ctx);
    await this.#makeSources(image, mountsOf(spec, engine), ctx);
    const defaults =
      spec.openFiles !== undefined && dropsDefaults(engine)
        ? await this.#defaultUlimits(createRequest({ ...spec, openFiles: undefined }, image, engine), ctx)
        : undefined;
    const id = await this.#create(createRequest(spec, image, engine, defaults), ctx);
    return this.describe(id, ctx);
  }

  /** It copies the image's files into a new volume at the first start, which for a node takes a while. */
  override async start(name: string, ctx: Context): Promise<void> {
    await this.api.container(name, ctx, SLOW_MS).start();
  }

  /** Podman refuses to stop a paused container. */
  override async stop(name: string, ctx: Context): Promise<void> {
    if ((await this.describe(name, ctx)).state === "paused") await this.unpause(name, ctx);
    await super.stop(name, ctx);
  }

  async remove(name: string, ctx: Context): Promise<void> {
    const container = await this.find(name, ctx);
    if (container) await this.#delete(container.id, ctx);
  }

  async changes(ctx: Context): Promise<AsyncIterable<string>> {
    if (!(await this.info(ctx)).hasEvents) {
      throw new CapdError(
        "Unsupported",
        "Podman's events are turned off, and capd follows containers by them",
        {
          remedy: 'Set events_logger to "file" or "journald" in containers.conf.',
        },
      );
    }
    const query = {
      filters: JSON.stringify({ type: ["container", "network"] }),
      since: String(await this.engineTime(ctx)),
    };
    const events = await this.api.stream(libpod(get("/events", query)), ctx);
    const listed = await this.api.json<{ Id: string; Names: string[] }[]>(
      libpod(get("/containers/json", { all: "true" })),
      ctx,
    );
    return changedNames(events, new Map(listed.map(({ Id, Names }) => [Id, Names[0] ?? ""])));
  }

  override async putFiles(name: string, files: readonly types.FileEntry[], ctx: Context): Promise<void> {
    for (const { path } of files) checkPath(path);
    const engine = this.#engine ?? (await this.info(ctx));
    for (const [directory, group] of byVolume(files, await this.#inspect(name, ctx), engine))
      await this.unpackAt(name, directory, group, ctx);
  }

  async logs(name: string, options: types.LogOptions, ctx: Context): Promise<Bytes> {
    return logs(this.api, await this.#inspect(name, ctx), options, ctx);
  }

  async createNetwork(network: types.Network, ctx: Context): Promise<types.Network> {
    const call = libpod({ method: "POST", path: "/networks/create", json: toLibpod(network) });
    return toNetwork(await this.api.json(call, ctx));
  }

  async findNetwork(name: string, ctx: Context): Promise<types.Network | undefined> {
    const call = libpod(get(`${networkPath(name)}/json`));
    const reply = await this.api.json<LibpodNetwork>(call, ctx).catch(ignoring("NotFound"));
    return reply?.name === name ? toNetwork(reply) : undefined;
  }

  async listNetworks(labels: types.Labels, ctx: Context): Promise<types.Network[]> {
    const call = libpod(get("/networks/json", { filters: labelFilter(labels) }));
    return (await this.api.json<LibpodNetwork[]>(call, ctx)).map(toNetwork);
  }

  async joinNetwork(container: string, network: string, ctx: Context): Promise<void> {
    const found = await this.byNameOrId(container, ctx);
    if (found.networks.includes(network)) return;
    const call = libpod({
      method: "POST",
      path: `${networkPath(network)}/connect`,
      json: { container: found.id },
    });
    try {
      await this.api.bytes(call, ctx);
    } catch (error) {
      if (!hasCode(error, "EngineError") || !error.message.includes("already connected")) throw error;
    }
  }

  async networkMembers(name: string, ctx: Context): Promise<types.Addresses[]> {
    const call = libpod(get("/containers/json", { all: "true" }));
    const listed = await this.api.json<{ Id: string; Networks?: string[] | null }[]>(call, ctx);
    const members = await Promise.all(
      listed
        .filter(({ Networks }) => Networks?.includes(name))
        .map(({ Id }) => this.#inspect(Id, ctx).catch(ignoring("NotFound"))),
    );
    return members.flatMap((reply) => (reply && addressesOn(reply, name)) ?? []);
  }

  async removeNetwork(name: string, ctx: Context): Promise<void> {
    if (!(await this.findNetwork(name, ctx))) return;
    await this.api
      .bytes(libpod({ method: "DELETE", path: networkPath(name) }), ctx)
      .catch(ignoring("NotFound"));
  }

  protected async describe(reference: string, ctx: Context): Promise<types.Container> {
    return toContainer(await this.#inspect(reference, ctx));
  }

  #inspect(reference: string, ctx: Context): Promise<ContainerReply> {
    return this.api.json(libpod(get(`${containerPath(reference)}/json`)), ctx);
  }

  async #create(json: object, ctx: Context): Promise<string> {
    const call = libpod({ method: "POST", path: "/containers/create", json, timeoutMs: SLOW_MS });
    return (await this.api.json<{ Id: string }>(call, ctx)).Id;
  }

  async #delete(id: string, ctx: Context): Promise<void> {
    // The compatible call gives a container ten seconds to stop.
    const query = { force: "true", volumes: "true", v: "true", timeout: "0" };
    const call = libpod({ method: "DELETE", path: containerPath(id), query });
    await this.api.bytes(call, ctx).catch(ignoring("NotFound"));
  }

  /**
   * Only a container that asks for no limit shows them. It has the name and labels of the one that is to follow, so
   * if we are cut off it is replaced like any other that has never run.
   */
  async #defaultUlimits(request: object, ctx: Context): Promise<Ulimit[]> {
    const id = await this.#create(request, ctx);
    try {
      return (await this.#inspect(id, ctx)).HostConfig.Ulimits ?? [];
    } finally {
      await this.#delete(id, uninterruptible(ctx));
    }
  }

  /** A short name means what it means to Docker, or else an image that was built here under that name. */
  protected override async resolve(image: string, ctx: Context): Promise<string> {
    const full = fullName(image);
    if (namesRegistry(image) || (await inspectImage(this.api, full, ctx))) return full;
    return (await inspectImage(this.api, `localhost/${image}`, ctx)) ? `localhost/${image}` : full;
  }

  /**
   * Podman's own create call refuses a bind mount whose source is missing, and the compatible one makes that. It does
   * so before it looks at the name, so under one that no container can have it makes the sources and nothing else.
   */
  async #makeSources(image: string, mounts: readonly types.Mount[], ctx: Context): Promise<void> {
    const Binds = mounts.flatMap((mount, index) =>
      mount.type === "bind" && mount.createSource && !mount.source.includes(":")
        ? [`${mount.source}:/${index}`]
        : [],
    );
    if (Binds.length === 0) return;
    const body = { Image: image, Cmd: ["true"], HostConfig: { Binds } };
    // If a source cannot be made, Podman's own call names it.
    await this.api
      .docker(ctx)
      .createContainer(post({ name: "?" }, body))
      .catch(ignoring("EngineError"));
  }
}

/** `names` has those of the containers by id, since the event of a renaming gives only the new one. */
async function* changedNames(events: Bytes, names: Map<string, string>): AsyncGenerator<string> {
  for await (const { Action = "", Actor } of jsonLines<EngineEvent>(events)) {
    const [id, name] = [Actor?.ID ?? "", Actor?.Attributes?.name];
    if (!name || !EVENTS.includes(Action)) continue;
    yield* new Set([names.get(id) ?? name, name]);
    if (Action === "remove") names.delete(id);
    else names.set(id, name);
  }
}
