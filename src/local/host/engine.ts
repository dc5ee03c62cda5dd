import { isIP } from "node:net";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { isDnsName } from "../../base/objects.js";
import { locateEngine, openRuntime } from "../../runtime/discover.js";
import { OtherRuntime, type EngineLocation } from "../../runtime/location.js";
import { bindFor, engineHost, hostNamed, THIS_HOST, type EngineHost } from "../../runtime/remote/host.js";
import type { ContainerRuntime, EngineInfo } from "../../runtime/types.js";
import type { Session } from "./session.js";
import { readState, type PlaneState } from "./state.js";

export interface Engine {
  runtime: ContainerRuntime;
  info: EngineInfo;
  location: EngineLocation;
  host: EngineHost;
  /** Whether the user has set `info.socketMountPath`. */
  mountPathSet?: boolean;
  /** The id of its container that we run in. */
  container?: string;
}

async function connect(location: EngineLocation, ctx: Context): Promise<Engine> {
  const runtime = await openRuntime(location);
  try {
    const [info, own] = [await runtime.info(ctx), await runtime.ownContainer?.(ctx)];
    // A rootless engine has its gateways in a network namespace of its own, and its ports outside that.
    const gateway = info.rootless ? undefined : own?.gateway;
    const found = await runtime.whereabouts?.(ctx);
    const host = found ? hostNamed(found.host) : await engineHost(location);
    return {
      runtime,
      location: found ? { ...location, socket: found.socket } : location,
      info: { ...info, socketMountPath: own?.socket ?? info.socketMountPath },
      host: gateway ? { bind: gateway, name: gateway } : host,
      container: own?.id,
    };
  } catch (error) {
    // Podman often stands behind Docker's socket.
    if (!(error instanceof OtherRuntime && location.guessed)) throw error;
    return connect({ ...location, runtime: error.runtime, guessed: false }, ctx);
  }
}

/** The user's word on where we reach the engine's published ports. */
export function withHost(engine: Engine, name: string | undefined): Engine {
  if (!name) return engine;
  if (isIP(name) || isDnsName(name.toLowerCase())) return { ...engine, host: hostNamed(name) };
  throw new CapdError(
    "InvalidInput",
    `CAPD_ENGINE_HOST is ${name}, which is neither a host's name nor an address`,
    {
      remedy: "Set it to one such as host.docker.internal, with no scheme and no port.",
    },
  );
}

export function checkPlatform(platform: NodeJS.Platform): void {
  if (platform !== "win32") return;
  throw new CapdError("Unsupported", "capd does not run on Windows itself", {
    remedy: "Run it in WSL 2. With Docker Desktop, turn on its WSL integration for that distribution.",
    retryable: false,
  });
}

/** The engine that the user chose. It must answer, and be the one that holds this CAPD_HOME's plane. */
export async function connectEngine(session: Session, ctx: Context): Promise<Engine> {
  checkPlatform(process.platform);
  const recorded = (await readState(session.home))?.engine;
  const known = recorded && {
    runtime: recorded.runtime ?? "docker",
    socket: recorded.socket,
    tls: recorded.tls,
    origin: `the plane of ${session.home}`,
  };
  const engine = await connect(locateEngine(session.engine, session.env, known), ctx);
  const { info, location } = engine;
  // Either may change alone: one engine has several sockets, and one that is reset gets a new id.
  if (recorded && recorded.id !== info.id && recorded.socket !== location.socket) {
    const problem = `the plane of ${session.home} is on the engine at ${recorded.socket}, not on that at ${location.socket}`;
    throw new CapdError("InvalidInput", problem, {
      remedy: `Pass --runtime ${known?.runtime} --socket ${recorded.socket}, or set CAPD_HOME to another directory for this engine.`,
    });
  }
  const { CAPD_ENGINE_HOST: host, CAPD_SOCKET_MOUNT_PATH: path = recorded?.socketMountPath } = session.env;
  return withMountPath(withHost(engine, host), path);
}

/** An empty `path` leaves it to the adapter again. A CRI engine is always on this host, and a host cluster has no socket. */
export function withMountPath(engine: Engine, path: string | undefined): Engine {
  if (!path || ["cri", "kubernetes"].includes(engine.location.runtime)) return engine;
  const socketMountPath = path.replace(/^unix:\/\//, "");
  if (!socketMountPath.startsWith("/")) {
    throw new CapdError("InvalidInput", `CAPD_SOCKET_MOUNT_PATH is ${path}, which is not an absolute path`, {
      remedy: "Set it to the socket's path on the engine's own host, such as /run/user/1000/docker.sock.",
    });
  }
  return { ...engine, info: { ...engine.info, socketMountPath }, mountPathSet: true };
}

/** What a plane notes of its engine, so that later commands need not be told. */
export function recordOf({
  info,
  location: { runtime, socket, tls },
  host,
  mountPathSet,
}: Engine): PlaneState["engine"] {
  return {
    id: info.id,
    socket,
    runtime,
    tls,
    host: host === THIS_HOST ? undefined : host.name,
    bind: host === THIS_HOST || host.bind === bindFor(host.name) ? undefined : host.bind,
    socketMountPath: mountPathSet ? info.socketMountPath : undefined,
  };
}

/** Without these a rootless node ends as it boots. */
export function checkRootless({ rootless, cgroups }: EngineInfo): void {
  if (!rootless || !cgroups) return;
  const missing = ["cpu", "memory", "pids"].filter((name) => !cgroups.controllers.includes(name));
  if (cgroups.version === 2 && missing.length === 0) return;
  const [lack, remedy] =
    cgroups.version === 1
      ? ["its host has cgroup v1", "Boot the host with systemd.unified_cgroup_hierarchy=1"]
      : [
          `it has not been delegated ${missing.join(", ")}`,
          "Put `Delegate=yes` under `[Service]` in /etc/systemd/system/user@.service.d/delegate.conf, run `sudo systemctl daemon-reload`, log in again",
        ];
  throw new CapdError(
    "EngineIncompatible",
    `a rootless engine needs cgroup v2 with the controllers cpu, memory and pids, and ${lack}`,
    {
      remedy: `${remedy}, or use an engine that runs as root.`,
    },
  );
}

/** Pulls those that are absent, side by side. */
export async function ensureImages(
  session: Session,
  { runtime }: Engine,
  images: readonly string[],
  ctx: Context,
): Promise<void> {
  const pulling: string[] = [];
  const announce = (image: string): void => {
    pulling.push(image);
    session.progress.phase(
      pulling.length === 1 ? `Pulling ${image}` : `Pulling ${pulling.length} images, such as ${image}`,
    );
  };
  await Promise.all(
    [...new Set(images)].map((image) => runtime.ensureImage(image, ctx, () => announce(image))),
  );
}

/** The ranges of a host cluster. Any other engine's network keeps out of those of our clusters. */
export async function hostRanges({ runtime }: Engine, ctx: Context): Promise<string[]> {
  const network = runtime.capabilities.manyHosts ? await runtime.findNetwork(NETWORK, ctx) : undefined;
  return network?.subnets.map(({ cidr }) => cidr) ?? [];
}

/** All planes on an engine share it, and so do their clusters. */
export const NETWORK = "capd";
