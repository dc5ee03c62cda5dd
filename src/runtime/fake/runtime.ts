import { Readable } from "node:stream";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { collect, type Bytes } from "../../base/streams.js";
import { checkPath, packFiles } from "../archive.js";
import type { Login } from "../credentials.js";
import { hasLabels } from "../labels.js";
import { clash, PortInUse } from "../port-in-use.js";
import { pullImage } from "../pull.js";
import { withoutIdleTag } from "../references.js";
import type * as types from "../types.js";
import { FakeContainer } from "./container.js";
import { Feed } from "./feed.js";
import { FakeNetworks } from "./networks.js";
import type { FakeImage } from "./programs.js";

type Method = Exclude<keyof types.ContainerRuntime, "capabilities">;

function lookUp(images: ReadonlyMap<string, FakeImage>, image: string): FakeImage | undefined {
  return [...images].find(([name]) => withoutIdleTag(name) === withoutIdleTag(image))?.[1];
}

/** An engine in memory. It passes the same contract suite as the real adapters. */
export class FakeRuntime implements types.ContainerRuntime {
  readonly capabilities = {
    stableAddresses: true,
    restartPolicy: false,
    createNetwork: true,
    exportImage: true,
    fileLimits: true,
    keepsFiles: true,
    pause: true,
  };
  /** The images on the engine. */
  readonly images = new Map<string, FakeImage>();
  /** The images that a pull can find. One with a `login` is private. */
  readonly registry = new Map<string, FakeImage>();
  readonly containers = new Map<string, FakeContainer>();
  /** The named volumes, with the files that their last container left in them. */
  readonly volumes = new Map<string, [path: string, content: Buffer][]>();
  /** Host ports that other programs hold. */
  readonly busyPorts = new Set<number>();
  /** Runs before every call, with the name that it concerns. Throw in it to fail that call. */
  before: (method: Method, name: string) => void | Promise<void> = () => undefined;
  readonly #networks = new FakeNetworks();
  #changes = new Feed<string>();

  /** Ends every stream of changes, as an engine that restarts does. */
  disconnect(): void {
    this.#changes.close();
    this.#changes = new Feed();
  }

  /** What the container was created with. */
  specOf(name: string): types.ContainerSpec | undefined {
    return structuredClone(this.containers.get(name)?.spec);
  }

  async info(ctx: Context): Promise<types.EngineInfo> {
    await this.#enter("info", "", ctx);
    const size = { cpus: 4, memoryBytes: 8 * 2 ** 30, architecture: "amd64" };
    return {
      id: "fake",
      description: "a fake engine",
      ...size,
      rootless: false,
      socketMountPath: "/run/fake.sock",
    };
  }

  async create(spec: types.ContainerSpec, ctx: Context): Promise<types.Container> {
    await this.#enter("create", spec.name, ctx);
    const image = this.#image(spec.image);
    if (spec.restart) {
      throw new CapdError("Unsupported", "the fake engine restarts nothing", {
        remedy: "Leave out `restart`.",
      });
    }
    if (this.containers.has(spec.name)) throw new CapdError("NameInUse", `the name ${spec.name} is in use`);
    const container = new FakeContainer(structuredClone(spec), image, () => this.#changes.push(spec.name));
    this.containers.set(spec.name, container);
    for (const { name, target } of container.namedVolumes) {
      const kept = this.volumes.get(name) ?? [];
      this.volumes.set(name, kept);
      for (const [path, content] of kept) container.files.set(target + path, content);
    }
    this.#changes.push(spec.name);
    return container.describe();
  }

  async start(name: string, ctx: Context): Promise<void> {
    const container = await this.#container("start", name, ctx);
    if (container.paused) throw new CapdError("EngineError", `cannot start ${name}, which is paused`);
    if (container.running) return;
    const { network, addresses, ports = [] } = container.spec;
    for (const each of container.describe().networks) this.#requireNetwork(each);
    const others = [...this.containers.values()]
      .filter(({ running }) => running)
      .map((other) => other.describe());
    const held = others.map((other) => other.addresses.ipv4);
    if (addresses && held.includes(addresses.ipv4))
      throw new CapdError("AddressInUse", "address already in use");
    const bound = others.flatMap((other) => other.ports);
    const busy = ports.find(
      (port) => bound.some((other) => clash(port, other)) || this.busyPorts.has(port.hostPort),
    );
    if (busy) throw new PortInUse(`port ${busy.hostPort} is already allocated`, busy.hostPort);
    for (const joined of container.joined.keys()) container.joined.set(joined, this.#freeAddress(joined));
    container.start(addresses ?? this.#freeAddress(network), ctx);
  }

  async stop(name: string, ctx: Context): Promise<void> {
    (await this.#container("stop", name, ctx)).stop();
  }

  async pause(name: string, ctx: Context): Promise<void> {
    (await this.#container("pause", name, ctx)).pause();
  }

  async unpause(name: string, ctx: Context): Promise<void> {
    (await this.#container("unpause", name, ctx)).unpause();
  }

  async remove(name: string, ctx: Context): Promise<void> {
    await this.#enter("remove", name, ctx);
    const container = this.containers.get(name);
    if (!container) return;
    container.stop();
    for (const volume of container.namedVolumes)
      this.volumes.set(volume.name, container.filesUnder(volume.target));
    this.containers.delete(name);
    this.#changes.push(name);
  }

  async find(name: string, ctx: Context): Promise<types.Container | undefined> {
    await this.#enter("find", name, ctx);
    return this.containers.get(name)?.describe();
  }

  async list(labels: Readonly<Record<string, string | true>>, ctx: Context): Promise<types.Container[]> {
    await this.#enter("list", "", ctx);
    const matching = [...this.containers.values()].filter(({ spec }) => hasLabels(spec.labels, labels));
    return matching.map((container) => container.describe());
  }

  async changes(ctx: Context): Promise<AsyncIterable<string>> {
    await this.#enter("changes", "", ctx);
    return this.#changes.follow(this.#changes.items.length, ctx);
  }

  async exec(name: string, request: types.ExecRequest, ctx: Context): Promise<types.ExecResult> {
    const container = await this.#container("exec", name, ctx);
    const { argv, stdin = Buffer.alloc(0) } = request;
    return container.exec(argv, Buffer.isBuffer(stdin) ? stdin : await collect(stdin), ctx);
  }

  async putFiles(name: string, files: readonly types.FileEntry[], ctx: Context): Promise<void> {
    const container = await this.#container("putFiles", name, ctx);
    for (const { path } of files) checkPath(path);
    const tmpfs = (container.spec.mounts ?? []).filter(({ type }) => type === "tmpfs");
    for (const { path, content } of files) {
      // Lost without an error, as on Docker.
      if (!tmpfs.some(({ target }) => path.startsWith(`${target}/`)))
        container.files.set(path, Buffer.from(content));
    }
  }

  async getFile(name: string, path: string, ctx: Context): Promise<Buffer | undefined> {
    return (await this.#container("getFile", name, ctx)).files.get(path);
  }

  async logs(name: string, options: types.LogOptions, ctx: Context): Promise<Bytes> {
    const { log } = await this.#container("logs", name, ctx);
    const from = options.from === "now" ? log.items.length : 0;
    return options.follow ? log.follow(from, ctx) : Readable.from(log.items.slice(from));
  }

  async ensureImage(
    image: string,
    ctx: Context,
    onPull?: () => void,
    logins?: readonly Login[],
  ): Promise<void> {
    await this.#enter("ensureImage", image, ctx);
    if (lookUp(this.images, image)) return;
    onPull?.();
    const attempt = async (login: Login | undefined): Promise<string | undefined> => {
      const found = lookUp(this.registry, image);
      if (!found) return "it cannot be found";
      const fields = ["username", "password", "identityToken"] as const;
      if (found.login && fields.some((field) => found.login?.[field] !== login?.[field]))
        return "unauthorized";
      this.images.set(image, found);
      return undefined;
    };
    await pullImage({ image, logins, attempt }, ctx);
  }

  async exportImage(image: string, ctx: Context): Promise<Bytes> {
    await this.#enter("exportImage", image, ctx);
    this.#image(image);
    const manifest = {
      path: "/manifest.json",
      content: JSON.stringify([{ RepoTags: [image] }]),
      mode: 0o644,
    };
    return Readable.from([await packFiles([manifest], new Date(0))]);
  }

  async createNetwork(network: types.Network, ctx: Context): Promise<types.Network> {
    await this.#enter("createNetwork", network.name, ctx);
    return this.#networks.create(network);
  }

  async findNetwork(name: string, ctx: Context): Promise<types.Network | undefined> {
    await this.#enter("findNetwork", name, ctx);
    return structuredClone(this.#networks.byName.get(name));
  }

  async listNetworks(labels: types.Labels, ctx: Context): Promise<types.Network[]> {
    await this.#enter("listNetworks", "", ctx);
    return structuredClone(
      [...this.#networks.byName.values()].filter((network) => hasLabels(network.labels, labels)),
    );
  }

  async joinNetwork(name: string, network: string, ctx: Context): Promise<void> {
    const container = await this.#container("joinNetwork", name, ctx);
    if (container.addressesOn(network)) return;
    this.#requireNetwork(network);
    container.joined.set(network, container.running ? this.#freeAddress(network) : {});
    this.#changes.push(name);
  }

  async networkMembers(name: string, ctx: Context): Promise<types.Addresses[]> {
    await this.#enter("networkMembers", name, ctx);
    return this.#members(name);
  }

  async removeNetwork(name: string, ctx: Context): Promise<void> {
    await this.#enter("removeNetwork", name, ctx);
    if ([...this.containers.values()].some((container) => container.running && container.addressesOn(name))) {
      throw new CapdError("EngineError", `network ${name} has active endpoints`);
    }
    this.#networks.byName.delete(name);
  }

  async removeVolume(name: string, ctx: Context): Promise<void> {
    await this.#enter("removeVolume", name, ctx);
    this.volumes.delete(name);
  }

  async #enter(method: Method, name: string, ctx: Context): Promise<void> {
    ctx.signal.throwIfAborted();
    await this.before(method, name);
  }

  async #container(method: Method, name: string, ctx: Context): Promise<FakeContainer> {
    await this.#enter(method, name, ctx);
    const container = this.containers.get(name);
    if (!container) throw new CapdError("NotFound", `no such container: ${name}`);
    return container;
  }

  #requireNetwork(name: string): void {
    if (!this.#networks.byName.has(name)) throw new CapdError("NotFound", `network ${name} not found`);
  }

  #members(network: string): types.Addresses[] {
    return [...this.containers.values()].flatMap((container) => container.addressesOn(network) ?? []);
  }

  #freeAddress(network: string): types.Addresses {
    const held = this.#members(network).map(({ ipv4 }) => ipv4);
    return { ipv4: this.#networks.dynamicAddress(network, held) };
  }

  #image(name: string): FakeImage {
    const image = lookUp(this.images, name);
    if (!image) throw new CapdError("ImageUnavailable", `the image ${name} cannot be found`);
    return image;
  }
}
