import { constants } from "node:fs";
import { Readable } from "node:stream";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { copyOf } from "../../base/objects.js";
import { collect, type Bytes } from "../../base/streams.js";
import { checkPath } from "../archive.js";
import type { Login } from "../credentials.js";
import { hasLabels } from "../labels.js";
import { clash, PortInUse } from "../port-in-use.js";
import { pullImage } from "../pull.js";
import { withoutIdleTag } from "../references.js";
import type * as types from "../types.js";
import { FakeArchives } from "./archives.js";
import { checkSpec } from "./check-spec.js";
import { FakeContainer } from "./container.js";
import { FaultInjector, type Faults, type Method } from "./faults.js";
import { Feed } from "./feed.js";
import { FakeNetworks } from "./networks.js";
import { onlyForRoot, type FakeImage } from "./programs.js";

/** Where the ports begin that Linux chooses by itself. */
const EPHEMERAL_PORT = 32_768;

function lookUp(images: ReadonlyMap<string, FakeImage>, image: string): FakeImage | undefined {
  return [...images].find(([name]) => withoutIdleTag(name) === withoutIdleTag(image))?.[1];
}

/** An engine in memory. It passes the same contract suite as the real adapters. */
export class FakeRuntime implements types.ContainerRuntime {
  readonly capabilities: types.Capabilities = {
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
  /** @internal */
  readonly containers = new Map<string, FakeContainer>();
  /** The named volumes, with the files that their last container left in them. @internal */
  readonly volumes = new Map<string, [path: string, content: Buffer][]>();
  /** Host ports that other programs hold. */
  readonly busyPorts = new Set<number>();
  /** Runs before every call, with the name that it concerns. Throw in it to fail that call. @internal */
  before: (method: Method, name: string) => void | Promise<void> = () => undefined;
  readonly #faults = new FaultInjector();
  readonly faults: Faults = this.#faults;
  readonly #archives = new FakeArchives();
  readonly #networks = new FakeNetworks();
  #changes = new Feed<string>();

  /** Ends every stream of changes, as an engine that restarts does. @internal */
  disconnect(): void {
    this.#changes.close();
    this.#changes = new Feed();
  }

  /** What the container was created with. */
  specOf(name: string): types.ContainerSpec | undefined {
    return copyOf(this.containers.get(name)?.spec);
  }

  info(ctx: Context): Promise<types.EngineInfo> {
    return this.#call("info", "", ctx, () => {
      const size = { cpus: 4, memoryBytes: 8 * 2 ** 30, architecture: "amd64" };
      return {
        id: "fake",
        description: "a fake engine",
        ...size,
        rootless: false,
        socketMountPath: "/run/fake.sock",
      };
    });
  }

  create(spec: types.ContainerSpec, ctx: Context): Promise<types.Container> {
    return this.#call("create", spec.name, ctx, () => {
      const image = this.#image(spec.image);
      checkSpec(spec);
      if (spec.restart) {
        throw new CapdError("Unsupported", "the fake engine restarts nothing", {
          remedy: "Leave out `restart`.",
        });
      }
      if (this.containers.has(spec.name)) throw new CapdError("NameInUse", `the name ${spec.name} is in use`);
      const container = new FakeContainer(copyOf(spec), image, () => this.#changes.push(spec.name));
      this.containers.set(spec.name, container);
      for (const { name, target } of container.namedVolumes) {
        const kept = this.volumes.get(name) ?? [];
        this.volumes.set(name, kept);
        for (const [path, content] of kept) container.files.set(target + path, content);
      }
      this.#changes.push(spec.name);
      return container.describe();
    });
  }

  start(name: string, ctx: Context): Promise<void> {
    return this.#on("start", name, ctx, (container) => {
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
      const isBusy = (port: types.PublishedPort): boolean =>
        bound.some((other) => clash(port, other)) || this.busyPorts.has(port.hostPort);
      const published = ports.map((wanted) => {
        const port = { ...wanted, hostPort: wanted.hostPort || EPHEMERAL_PORT };
        while (!wanted.hostPort && isBusy(port)) port.hostPort++;
        if (isBusy(port)) throw new PortInUse(`port ${port.hostPort} is already allocated`, port.hostPort);
        bound.push(port);
        return port;
      });
      for (const joined of container.joined.keys()) container.joined.set(joined, this.#freeAddress(joined));
      container.start(addresses ?? this.#freeAddress(network), published, ctx);
    });
  }

  stop(name: string, ctx: Context): Promise<void> {
    return this.#on("stop", name, ctx, (container) => container.stop());
  }

  pause(name: string, ctx: Context): Promise<void> {
    return this.#on("pause", name, ctx, (container) => container.pause());
  }

  unpause(name: string, ctx: Context): Promise<void> {
    return this.#on("unpause", name, ctx, (container) => container.unpause());
  }

  remove(name: string, ctx: Context): Promise<void> {
    return this.#call("remove", name, ctx, () => {
      const container = this.containers.get(name);
      if (!container) return;
      container.stop();
      for (const volume of container.namedVolumes)
        this.volumes.set(volume.name, container.filesUnder(volume.target));
      this.containers.delete(name);
      this.#changes.push(name);
    });
  }

  find(name: string, ctx: Context): Promise<types.Container | undefined> {
    return this.#call("find", name, ctx, () => this.containers.get(name)?.describe());
  }

  list(labels: Readonly<Record<string, string | true>>, ctx: Context): Promise<types.Container[]> {
    return this.#call("list", "", ctx, () => {
      const matching = [...this.containers.values()].filter(({ spec }) => hasLabels(spec.labels, labels));
      return matching.map((container) => container.describe());
    });
  }

  changes(ctx: Context): Promise<AsyncIterable<string>> {
    return this.#call("changes", "", ctx, () => {
      const [changes, from] = [this.#changes, this.#changes.items.length];
      return this.#faults.stream(ctx, (connected) => changes.follow(from, connected));
    });
  }

  exec(name: string, request: types.ExecRequest, ctx: Context): Promise<types.ExecResult> {
    return this.#on("exec", name, ctx, async (container, connected) => {
      const { argv, stdin = Buffer.alloc(0) } = request;
      return container.exec(argv, Buffer.isBuffer(stdin) ? stdin : await collect(stdin), connected);
    });
  }

  putFiles(name: string, files: readonly types.FileEntry[], ctx: Context): Promise<void> {
    return this.#on("putFiles", name, ctx, (container) => {
      for (const { path } of files) checkPath(path);
      const tmpfs = (container.spec.mounts ?? []).filter(({ type }) => type === "tmpfs");
      for (const { path, content, mode } of files) {
        const stored = Buffer.from(content);
        if ((mode & constants.S_IROTH) === 0) onlyForRoot.add(stored);
        // Lost without an error, as on Docker.
        if (!tmpfs.some(({ target }) => path.startsWith(`${target}/`))) container.files.set(path, stored);
      }
    });
  }

  getFile(name: string, path: string, ctx: Context): Promise<Buffer | undefined> {
    return this.#on("getFile", name, ctx, (container) => container.files.get(path));
  }

  logs(name: string, options: types.LogOptions, ctx: Context): Promise<Bytes> {
    return this.#on("logs", name, ctx, ({ log }) => {
      const from = options.from === "now" ? log.items.length : 0;
      return options.follow
        ? this.#faults.stream(ctx, (connected) => log.follow(from, connected))
        : Readable.from(log.items.slice(from));
    });
  }

  ensureImage(image: string, ctx: Context, onPull?: () => void, logins?: readonly Login[]): Promise<void> {
    return this.#call("ensureImage", image, ctx, async (connected) => {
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
      await pullImage({ image, logins, attempt }, connected);
    });
  }

  exportImage(image: string, ctx: Context): Promise<Bytes> {
    return this.#call("exportImage", image, ctx, () => this.#archives.pack(image, this.#image(image)));
  }

  importImages(archive: Bytes, ctx: Context): Promise<string[]> {
    return this.#call("importImages", "", ctx, async () => {
      const found = await this.#archives.unpack(archive);
      for (const [name, image] of found) this.images.set(name, image);
      return [...found.keys()];
    });
  }

  imageId(name: string, ctx: Context): Promise<string | undefined> {
    return this.#call("imageId", name, ctx, () => {
      const image = lookUp(this.images, name);
      return image && this.#archives.idOf(image);
    });
  }

  createNetwork(network: types.Network, ctx: Context): Promise<types.Network> {
    return this.#call("createNetwork", network.name, ctx, () => this.#networks.create(network));
  }

  findNetwork(name: string, ctx: Context): Promise<types.Network | undefined> {
    return this.#call("findNetwork", name, ctx, () => copyOf(this.#networks.byName.get(name)));
  }

  listNetworks(labels: types.Labels, ctx: Context): Promise<types.Network[]> {
    return this.#call("listNetworks", "", ctx, () =>
      copyOf([...this.#networks.byName.values()].filter((network) => hasLabels(network.labels, labels))),
    );
  }

  joinNetwork(name: string, network: string, ctx: Context): Promise<void> {
    return this.#on("joinNetwork", name, ctx, (container) => {
      if (container.addressesOn(network)) return;
      this.#requireNetwork(network);
      container.joined.set(network, container.running ? this.#freeAddress(network) : {});
      this.#changes.push(name);
    });
  }

  addressesOn(name: string, network: string, ctx: Context): Promise<types.Addresses | undefined> {
    return this.#on("addressesOn", name, ctx, (container) => copyOf(container.addressesOn(network)));
  }

  networkMembers(name: string, ctx: Context): Promise<types.Addresses[]> {
    return this.#call("networkMembers", name, ctx, () => this.#members(name));
  }

  removeNetwork(name: string, ctx: Context): Promise<void> {
    return this.#call("removeNetwork", name, ctx, () => {
      if (
        [...this.containers.values()].some((container) => container.running && container.addressesOn(name))
      ) {
        throw new CapdError("EngineError", `network ${name} has active endpoints`);
      }
      this.#networks.byName.delete(name);
    });
  }

  removeVolume(name: string, ctx: Context): Promise<void> {
    return this.#call("removeVolume", name, ctx, () => {
      if (
        [...this.containers.values()].some(({ namedVolumes }) =>
          namedVolumes.some((each) => each.name === name),
        )
      )
        throw new CapdError("EngineError", `the volume ${name} is in use`);
      this.volumes.delete(name);
    });
  }

  #call<T>(method: Method, name: string, ctx: Context, effect: (ctx: Context) => T | Promise<T>): Promise<T> {
    return this.#faults.call(method, name, ctx, async (connected) => {
      await this.before(method, name);
      return effect(connected);
    });
  }

  /** A call on a container that has to exist. */
  #on<T>(
    method: Method,
    name: string,
    ctx: Context,
    effect: (container: FakeContainer, ctx: Context) => T | Promise<T>,
  ): Promise<T> {
    return this.#call(method, name, ctx, (connected) => {
      const container = this.containers.get(name);
      if (!container) throw new CapdError("NotFound", `no such container: ${name}`);
      return effect(container, connected);
    });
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
