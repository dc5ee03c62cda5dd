import type { Context } from "../base/context.js";
import type { Bytes } from "../base/streams.js";
import type { Login } from "./credentials.js";

export type Labels = Readonly<Record<string, string>>;

export interface Addresses {
  ipv4?: string;
  ipv6?: string;
}

export interface PublishedPort {
  containerPort: number;
  protocol: "tcp" | "udp";
  hostIP: string;
  hostPort: number;
}

export type Mount =
  /**
   * `source` is a path on the engine's side. If it is missing, `createSource` makes it a directory.
   * Where the engine uses SELinux, `relabel` gives its files the container's label.
   */
  | {
      type: "bind";
      source: string;
      target: string;
      readOnly?: boolean;
      createSource?: boolean;
      relabel?: boolean;
    }
  /**
   * With no name it is removed with the container. In a `system` container it starts with what the image holds at
   * `target`, and in others it may.
   */
  | { type: "volume"; target: string; name?: string }
  | { type: "tmpfs"; target: string };

export interface ContainerSpec {
  name: string;
  /** Must be on the engine already: see `ensureImage`. */
  image: string;
  labels: Labels;
  network: string;
  /** Fixed addresses. They need the capability `stableAddresses` and a network with `dynamicRange`. */
  addresses?: Addresses;
  /** The address that its predecessor had. An engine with `reclaimAddresses` gives it that one if it can. @internal */
  formerAddress?: string;
  hostname?: string;
  /** Replaces the image's entrypoint, and with it the image's arguments. */
  command?: readonly string[];
  args?: readonly string[];
  env?: Readonly<Record<string, string>>;
  /** `UID` or `UID:GID`. */
  user?: string;
  mounts?: readonly Mount[];
  ports?: readonly PublishedPort[];
  sysctls?: Readonly<Record<string, string>>;
  openFiles?: number;
  /**
   * `cpus` is a hard quota, which may be a fraction or above the engine's count. `memoryBytes` is 6 MiB or more,
   * with no swap beyond it where the kernel counts swap. An engine that lacks the cgroup controller may ignore its limit.
   */
  limits?: { cpus?: number; memoryBytes?: number };
  /** Comes back after a crash and after a restart of the engine, unless someone stopped it. */
  restart?: boolean;
  /**
   * `host-files`: may use what is mounted from the host, so no SELinux label and no shifted user ids.
   * `system`: boots an init system, so privileged, with a terminal and a cgroup namespace of its own.
   */
  access?: "host-files" | "system";
}

export interface Container {
  /** Differs between two containers that have had the same name. */
  id: string;
  name: string;
  image: string;
  labels: Labels;
  /** `created` has never run. `restarting` has ended and is about to be started by the engine. */
  state: "created" | "running" | "paused" | "restarting" | "exited";
  /** Names the latest boot: it changes with every start. A real engine gives its time, in RFC 3339. */
  startedAt?: string;
  exitCode?: number;
  /** Why it can never run again, though the engine still lists it. It then counts as `exited`. */
  lost?: string;
  /** The one that it was created on, then those that it has joined, by name. In every state. */
  networks: string[];
  /** On its first network. Fixed addresses are reported in every state, others only while it holds them. */
  addresses: Addresses;
  ports: PublishedPort[];
}

export interface FileEntry {
  /** Absolute, with no `..`. Missing directories are made; existing ones keep their mode. */
  path: string;
  content: string | Buffer;
  /** The owner is root. */
  mode: number;
}

export interface ExecResult {
  exitCode: number;
  stdout: Buffer;
  stderr: Buffer;
}

export interface ExecRequest {
  /** Runs with no shell. Engines log it, so it must hold no secret. */
  argv: readonly string[];
  stdin?: Buffer | Bytes;
}

export interface LogOptions {
  /** `boot` starts at the container's latest start; `now` gives only what comes after the call resolves. */
  from: "boot" | "now";
  /** Goes on until the container stops. */
  follow?: boolean;
}

export interface Subnet {
  cidr: string;
  /** The part from which the engine hands out addresses itself. The rest is free for fixed ones. */
  dynamicRange?: string;
}

export interface Network {
  name: string;
  labels: Labels;
  subnets: Subnet[];
}

export interface EngineInfo {
  /** Tells this engine from another, whatever socket reaches it. */
  id: string;
  /** For people, such as "Docker 26.1.5". Never decide by it. */
  description: string;
  cpus: number;
  memoryBytes: number;
  /** In Go's words: `amd64`, `arm64`. */
  architecture: string;
  rootless: boolean;
  /** Its containers run on the kernel that we run on. */
  local?: boolean;
  /** The adapter speaks to it, but no cluster has been run on an engine of its kind. */
  untested?: boolean;
  /** Its rules for containers' DNS are in native nftables, where `iptables-save` does not see them. */
  nftables?: boolean;
  /** Those that its containers can use, where it says. */
  cgroups?: { version: 1 | 2; controllers: string[] };
  /** With `manyHosts`. `cpus` and `memoryBytes` are then those of the largest. */
  hosts?: { count: number; zones: string[] };
  /** The engine's socket, as the source of a bind mount. */
  socketMountPath: string;
}

/** The container that this process runs in. @internal */
export interface OwnContainer {
  id: string;
  /** The engine's host on its network. Absent if it has the host's network. */
  gateway?: string;
  /** Where the host has the socket that we reach the engine by. */
  socket?: string;
}

/** How an engine is reached, where its location leaves that open. @internal */
export interface Whereabouts {
  /** It leads to this engine whatever the user's settings say later. */
  socket: string;
  /** Where its published ports are. */
  host: string;
}

/** What an engine lacks, it refuses with `Unsupported`. */
export interface Capabilities {
  /** Containers can be given fixed addresses. Without it, one may have its address from its creation on all the same. */
  readonly stableAddresses: boolean;
  readonly restartPolicy: boolean;
  /** Without it there is one network, which every name stands for, and none can be joined. */
  readonly createNetwork: boolean;
  readonly exportImage: boolean;
  /** `openFiles` can be set. */
  readonly fileLimits: boolean;
  /** What a container writes outside its volumes is still there at its next start. */
  readonly keepsFiles: boolean;
  /** `pause` and `unpause`. */
  readonly pause: boolean;
  /** It chooses all addresses itself, but one that publishes ports can have that of its predecessor. */
  readonly reclaimAddresses?: boolean;
  /** Host ports are NodePorts: from 30000 to 32767, open on every address, and each for one container alone. */
  readonly nodePorts?: boolean;
  /** Containers spread over hosts. They share no link, and their ranges are also those of the hosts' own cluster. */
  readonly manyHosts?: boolean;
}

/**
 * A container engine, in our words. Nothing here assumes that the engine shares our files or our network.
 * Every call rejects with a `CapdError`: `EngineUnavailable` if there is no answer, `NotFound` for a
 * missing container (unless stated otherwise), `EngineError` for what has no code of its own.
 */
export interface ContainerRuntime {
  readonly capabilities: Capabilities;
  info(ctx: Context): Promise<EngineInfo>;

  /** Rejects with `NameInUse`, `ImageUnavailable`, or as `start` may. An abort may leave the container behind. */
  create(spec: ContainerSpec, ctx: Context): Promise<Container>;
  /** Starting a running container succeeds, and a paused one fails. Rejects with `AddressInUse` or `PortInUse`. */
  start(name: string, ctx: Context): Promise<void>;
  /** Stopping a stopped or a paused container succeeds. */
  stop(name: string, ctx: Context): Promise<void>;
  /** Freezes its processes. Pausing a paused container succeeds. Rejects with `NotRunning` for a stopped one. */
  pause(name: string, ctx: Context): Promise<void>;
  /** A container that is not paused stays as it is. */
  unpause(name: string, ctx: Context): Promise<void>;
  /** Kills and removes it, in any state, with its unnamed volumes. A missing container counts as removed. */
  remove(name: string, ctx: Context): Promise<void>;
  /** By exact name. */
  find(name: string, ctx: Context): Promise<Container | undefined>;
  /** Containers in any state that have all these labels. `true` stands for any value. */
  list(labels: Readonly<Record<string, string | true>>, ctx: Context): Promise<Container[]>;
  /**
   * Resolves once subscribed. From then on, yields the name of each container that may have been created,
   * removed or changed in state or networks. It ends or rejects when the engine goes away.
   */
  changes(ctx: Context): Promise<AsyncIterable<string>>;

  /**
   * A non-zero exit is a result; only a failure to run rejects, with `NotRunning` for a stopped or paused container.
   * An engine that limits the output rejects with `OutputTooLarge`, after the command has run.
   * An abort ends our wait, but the process may live on in the container.
   */
  exec(name: string, request: ExecRequest, ctx: Context): Promise<ExecResult>;
  /** Works before the first start too. What is put under a tmpfs mount may be lost without an error. */
  putFiles(name: string, files: readonly FileEntry[], ctx: Context): Promise<void>;
  /** Undefined if there is no such file. May not see into a tmpfs mount. */
  getFile(name: string, path: string, ctx: Context): Promise<Buffer | undefined>;
  /** Standard output and error together. */
  logs(name: string, options: LogOptions, ctx: Context): Promise<Bytes>;

  /**
   * Pulls the image if the engine lacks it, calling `onPull` first. It sends those of `logins` that match the
   * image, or else the user's own. Beside a digest, a tag counts for nothing. Rejects with `ImageUnavailable`.
   */
  ensureImage(image: string, ctx: Context, onPull?: () => void, logins?: readonly Login[]): Promise<void>;
  /** The image as an archive that containerd can import. */
  exportImage(image: string, ctx: Context): Promise<Bytes>;
  /** Loads an archive such as `exportImage` gives, and resolves to the names in it. Needs the same capability. */
  importImages(archive: Bytes, ctx: Context): Promise<string[]>;
  /** Another one when the name stands for other content. Undefined if the engine lacks the image. */
  imageId(image: string, ctx: Context): Promise<string | undefined>;

  /**
   * With no subnets, the engine chooses an IPv4 one. Rejects with `NameInUse`, or with `AddressInUse` if a
   * subnet overlaps another network's.
   */
  createNetwork(network: Network, ctx: Context): Promise<Network>;
  findNetwork(name: string, ctx: Context): Promise<Network | undefined>;
  listNetworks(labels: Labels, ctx: Context): Promise<Network[]>;
  /**
   * Puts a container, in any state, on a further network. A second call succeeds, and its `addresses` and
   * `ports` stay. Rejects with `NotFound` for a missing network too. Docker and Podman also take its id.
   */
  joinNetwork(container: string, network: string, ctx: Context): Promise<void>;
  /** What a running container has on one of its networks. Undefined if it is not on that one. */
  addressesOn(container: string, network: string, ctx: Context): Promise<Addresses | undefined>;
  /** The addresses of each container on the network, ours or not, in any state. */
  networkMembers(name: string, ctx: Context): Promise<Addresses[]>;
  /** A missing network counts as removed. */
  removeNetwork(name: string, ctx: Context): Promise<void>;
  /** A missing volume counts as removed. Docker, Podman and the fake refuse one that a container has, in any state. */
  removeVolume(name: string, ctx: Context): Promise<void>;

  /** Undefined unless we run in a container of this engine's, with its socket mounted. @internal */
  ownContainer?(ctx: Context): Promise<OwnContainer | undefined>;

  /** @internal */
  whereabouts?(ctx: Context): Promise<Whereabouts>;
  /** That of the host which this container runs on. Only with `manyHosts`. @internal */
  hostSize?(name: string, ctx: Context): Promise<Pick<EngineInfo, "cpus" | "memoryBytes">>;

  /** The ids of containers that are gone and whose data is not. Only for an engine on which that can happen. */
  listOrphans?(ctx: Context): Promise<string[]>;
  /** Removes that data. A second call succeeds. Rejects with `InvalidInput` for a container that exists. */
  removeOrphan?(id: string, ctx: Context): Promise<void>;
}
