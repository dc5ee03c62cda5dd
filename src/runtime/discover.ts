import { accessSync, constants, existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { CapdError } from "../base/errors.js";
import type { Variables } from "../base/variables.js";
import { dockerContext } from "./docker-context.js";
import { parseAddress, SCHEME } from "./kubernetes/address.js";
import { RUNTIMES, type EngineLocation, type RuntimeName, type TlsSettings } from "./location.js";
import type { ContainerRuntime } from "./types.js";
import { dockerLogins } from "./user-logins.js";

export interface EngineChoice {
  runtime?: string;
  socket?: string;
}

/** An engine that was used before. */
export type KnownEngine = Pick<EngineLocation, "runtime" | "socket" | "origin" | "tls">;

/** What one setting says. Some suggest a runtime. */
type Found = Omit<KnownEngine, "runtime"> & { runtime?: RuntimeName };

export const USUAL_PATH = "the usual path";
const SYSTEM_SOCKET = "/var/run/docker.sock";

/**
 * Decides which engine to use, without opening it. A setting that names a socket is never passed over, unless it is
 * another runtime's own. `known` comes before any search, and tells which runtime is meant if nothing else does.
 */
export function locateEngine(choice: EngineChoice, env: Variables, known?: KnownEngine): EngineLocation {
  const home = env.HOME || homedir();
  const directory = env.DOCKER_CONFIG || join(home, ".docker");
  const chosen = checkRuntime(choice.runtime ?? (env.CAPD_RUNTIME || undefined));
  const wanted = chosen ?? known?.runtime;
  const tls = tlsFrom(env, directory);
  const named = (address: string | undefined, origin: string): Found | undefined =>
    address ? { socket: checkAddress(address, origin), origin, tls } : undefined;
  const fromContext = (): Found | undefined => {
    const context = dockerContext(directory, env.DOCKER_CONTEXT);
    const found = context && named(context.host, `the Docker context "${context.name}"`);
    return found && { ...found, tls: context.tls };
  };
  const fromPodman = (): Found | undefined => {
    const found = named(env.CONTAINER_HOST, "CONTAINER_HOST");
    return found && { ...found, runtime: "podman" };
  };
  const settings = {
    docker: () => named(env.DOCKER_HOST, "DOCKER_HOST") ?? fromContext(),
    podman: fromPodman,
    cri: () => named(env.CONTAINER_RUNTIME_ENDPOINT, "CONTAINER_RUNTIME_ENDPOINT"),
    // `up` changes the current context, so a plane's own host has to come first.
    kubernetes: () => undefined,
  };
  const found: Found =
    named(choice.socket, "--socket") ??
    named(env.CAPD_SOCKET, "CAPD_SOCKET") ??
    (wanted ? settings[wanted]() : (settings.docker() ?? settings.podman())) ??
    (known?.runtime === wanted ? known : undefined) ??
    usualSocket(wanted, env, home);

  if (found.socket.startsWith(SCHEME) && chosen === undefined) return hostCluster(found, env);
  if ((chosen ?? found.runtime) === "kubernetes") return hostCluster(found, env);

  const same = known?.socket === found.socket ? known : undefined;
  const certain = chosen ?? same?.runtime;
  const location = {
    ...found,
    tls: found.tls ?? same?.tls,
    runtime: certain ?? found.runtime ?? guessRuntime(found.socket),
    guessed: certain === undefined,
    userLogins: dockerLogins(directory, env),
  };
  return checkTransport(location);
}

function hostCluster({ socket, origin }: Found, env: Variables): EngineLocation {
  if (!socket.startsWith("/")) parseAddress(socket, origin);
  return { runtime: "kubernetes", socket, origin, env };
}

/** Connects with the first call, so this succeeds even when the engine is down. */
export async function openRuntime(location: EngineLocation): Promise<ContainerRuntime> {
  switch (location.runtime) {
    case "docker":
      return new (await import("./docker/runtime.js")).DockerRuntime(location);
    case "podman":
      return new (await import("./podman/runtime.js")).PodmanRuntime(location);
    case "cri":
      return new (await import("./cri/runtime.js")).CriRuntime(location);
    case "kubernetes":
      return new (await import("./kubernetes/runtime.js")).KubernetesRuntime(location);
  }
}

function checkRuntime(name: string | undefined): RuntimeName | undefined {
  const runtime = RUNTIMES.find((each) => each === name);
  if (runtime ?? name === undefined) return runtime;
  throw new CapdError("Unsupported", `the runtime "${name}" is not supported`, {
    remedy:
      "Use docker, podman, or cri for containerd and CRI-O. With kubernetes, nodes are Pods of a cluster.",
    retryable: false,
  });
}

function tlsFrom(env: Variables, directory: string): TlsSettings | undefined {
  if (!env.DOCKER_TLS_VERIFY && !env.DOCKER_TLS) return undefined;
  return { directory: resolve(env.DOCKER_CERT_PATH || directory), verify: Boolean(env.DOCKER_TLS_VERIFY) };
}

/** CRI's sockets count only when it is asked for: most belong to a kubelet, or to Docker. */
function usualSocket(wanted: RuntimeName | undefined, env: Variables, home: string): Found {
  if (wanted === "kubernetes") return { socket: SCHEME, origin: "kubectl's current context" };
  const own = (path: string): string[] => (env.XDG_RUNTIME_DIR ? [join(env.XDG_RUNTIME_DIR, path)] : []);
  const paths = {
    docker: [
      SYSTEM_SOCKET,
      ...own("docker.sock"),
      join(home, ".docker/run/docker.sock"),
      join(home, ".docker/desktop/docker.sock"),
    ],
    podman: [
      ...own("podman/podman.sock"),
      "/run/podman/podman.sock",
      join(env.TMPDIR || "/tmp", "podman/podman-machine-default-api.sock"),
    ],
    cri: ["/run/containerd/containerd.sock", "/run/crio/crio.sock"],
  };
  const usual = wanted ? paths[wanted] : [...paths.docker, ...paths.podman];
  // A user with a rootless engine may have root's beside it.
  const socket = usual.find(isPermitted) ?? usual.find((path) => existsSync(path)) ?? usual[0] ?? "";
  return { socket, origin: USUAL_PATH };
}

function isPermitted(socket: string): boolean {
  try {
    accessSync(socket, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function guessRuntime(socket: string): RuntimeName {
  const name = basename(existsSync(socket) ? realpathSync(socket) : socket);
  if (name.startsWith("podman")) return "podman";
  return ["containerd.sock", "crio.sock"].includes(name) ? "cri" : "docker";
}

function checkAddress(address: string, origin: string): string {
  if (address.startsWith(SCHEME)) return address;
  const scheme = /^([a-z][a-z0-9+.-]*):\/\//.exec(address)?.[1];
  if (scheme === undefined || scheme === "unix")
    return resolve(address.replace(/^unix:\/\//, "") || SYSTEM_SOCKET);
  // The address is not repeated: it may hold a password.
  const refuse = (problem: string, remedy: string): CapdError =>
    new CapdError("Unsupported", `${origin} ${problem}`, { remedy, retryable: false });
  const forms = "Give the path of a Unix socket, tcp://HOST:PORT, or ssh://USER@HOST.";
  if (scheme !== "tcp" && scheme !== "ssh")
    throw refuse(`names an engine over ${scheme}://, which is not supported`, forms);
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url?.hostname || url.search || url.hash) throw refuse(`is not a valid ${scheme}:// address`, forms);
  if (url.password) throw refuse("holds a password", "Leave it out, and log in with a key or a certificate.");
  return url.href;
}

function checkTransport(location: EngineLocation): EngineLocation {
  const { runtime, socket, origin } = location;
  if (socket.startsWith("tcp:") && runtime !== "cri") return location;
  if (socket.startsWith("/") || (socket.startsWith("ssh:") && runtime === "docker"))
    return { ...location, tls: undefined };
  throw new CapdError("Unsupported", `${origin} names ${socket}, and ${runtime} is not reached that way`, {
    remedy: "Name a local Unix socket with --socket or CAPD_SOCKET, or run capd on that machine.",
    retryable: false,
  });
}
