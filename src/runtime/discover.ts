import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { CapdError, messageOf } from "../base/errors.js";
import type { Variables } from "../base/variables.js";
import type { ContainerRuntime } from "./types.js";
import { dockerLogins, type UserLogins } from "./user-logins.js";

export interface EngineChoice {
  runtime?: string;
  socket?: string;
}

export interface EngineLocation {
  socket: string;
  /** What led us to this socket, for error messages. */
  origin: string;
  /** Asked only when an image has to be pulled. */
  userLogins?: UserLogins;
}

const SYSTEM_SOCKET = "/var/run/docker.sock";

/** Decides which socket to use, without opening it. A setting that names one is never passed over. */
export function locateEngine(choice: EngineChoice, env: Variables): EngineLocation {
  const runtime = choice.runtime ?? (env.CAPD_RUNTIME || "docker");
  if (runtime !== "docker") {
    throw new CapdError("Unsupported", `the runtime "${runtime}" is not supported`, {
      remedy: 'Use "docker", the one runtime of this release.',
      retryable: false,
    });
  }
  const home = env.HOME || homedir();
  const directory = env.DOCKER_CONFIG || join(home, ".docker");
  return { ...findSocket(choice, env, home, directory), userLogins: dockerLogins(directory, env) };
}

function findSocket(choice: EngineChoice, env: Variables, home: string, directory: string): EngineLocation {
  if (choice.socket) return located(choice.socket, "--socket");
  if (env.CAPD_SOCKET) return located(env.CAPD_SOCKET, "CAPD_SOCKET");
  if (env.DOCKER_HOST) return located(env.DOCKER_HOST, "DOCKER_HOST");
  const context = dockerContext(directory, env.DOCKER_CONTEXT);
  if (context) return context;
  if (env.CONTAINER_HOST) return located(env.CONTAINER_HOST, "CONTAINER_HOST");
  const usual = [
    SYSTEM_SOCKET,
    ...(env.XDG_RUNTIME_DIR ? [join(env.XDG_RUNTIME_DIR, "docker.sock")] : []),
    join(home, ".docker/run/docker.sock"),
    join(home, ".docker/desktop/docker.sock"),
  ];
  return { socket: usual.find((path) => existsSync(path)) ?? SYSTEM_SOCKET, origin: "the usual path" };
}

/** Connects with the first call, so this succeeds even when the engine is down. */
export async function openRuntime(location: EngineLocation): Promise<ContainerRuntime> {
  const { DockerRuntime } = await import("./docker/runtime.js");
  return new DockerRuntime(location);
}

function located(address: string, origin: string): EngineLocation {
  const scheme = /^([a-z][a-z0-9+.-]*):\/\//.exec(address)?.[1];
  if (scheme === undefined || scheme === "unix") {
    return { socket: resolve(address.replace(/^unix:\/\//, "") || SYSTEM_SOCKET), origin };
  }
  throw new CapdError("Unsupported", `${origin} names an engine over ${scheme}://, which is not supported`, {
    remedy: "Name a local Unix socket with --socket or CAPD_SOCKET.",
    retryable: false,
  });
}

function dockerContext(directory: string, chosen: string | undefined): EngineLocation | undefined {
  const config = join(directory, "config.json");
  const name =
    chosen || (existsSync(config) ? readJson<{ currentContext?: string }>(config).currentContext : "");
  if (!name || name === "default") return undefined;
  const meta = join(directory, "contexts/meta", createHash("sha256").update(name).digest("hex"), "meta.json");
  const host = readJson<{ Endpoints?: { docker?: { Host?: string } } }>(meta).Endpoints?.docker?.Host;
  return host ? located(host, `the Docker context "${name}"`) : undefined;
}

function readJson<T>(path: string): T {
  try {
    return JSON.parse(readFileSync(path, "utf8").trim() || "{}") as T;
  } catch (cause) {
    // The parser's message quotes the file, which may hold registry credentials.
    const reason = cause instanceof SyntaxError ? "it is not valid JSON" : messageOf(cause);
    throw new CapdError("InvalidInput", `cannot read the current Docker context from ${path}: ${reason}`, {
      remedy: "Choose a context with `docker context use`, or name a socket with --socket or CAPD_SOCKET.",
      retryable: false,
    });
  }
}
