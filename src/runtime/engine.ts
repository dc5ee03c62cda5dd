import type { Context } from "../base/context.js";
import type { Variables } from "../base/variables.js";
import { locateEngine, openRuntime } from "./discover.js";
import { OtherRuntime, type EngineLocation, type RuntimeName } from "./location.js";
import type { ContainerRuntime } from "./types.js";

export interface EngineOptions {
  runtime?: RuntimeName;
  /** The path of a Unix socket, a `unix://`, `tcp://` or `ssh://` URL, or `kubernetes:CONTEXT`. */
  socket?: string;
  /** Where CAPD_SOCKET, DOCKER_HOST and the like are read. By default `process.env`. */
  env?: Variables;
}

export interface Engine {
  /** Unless a setting named it, this is a guess, which `connect` may find wrong. */
  readonly runtime: RuntimeName;
  readonly socket: string;
  /** What led to this socket, for people. */
  readonly origin: string;
  /**
   * Loads the adapter, and resolves once the engine has answered. Rejects with `EngineUnavailable`,
   * `EnginePermissionDenied` or `EngineIncompatible`. There is nothing to close afterwards.
   */
  connect(ctx: Context): Promise<ContainerRuntime>;
}

async function connect(location: EngineLocation, ctx: Context): Promise<ContainerRuntime> {
  const runtime = await openRuntime(location);
  try {
    await runtime.info(ctx);
    return runtime;
  } catch (error) {
    if (location.guessed && error instanceof OtherRuntime)
      return connect({ ...location, runtime: error.runtime, guessed: false }, ctx);
    throw error;
  }
}

/** The engine that the `capd` command would choose. This opens no socket, so it may well be down. */
export function findEngine({ env = process.env, ...choice }: EngineOptions = {}): Engine {
  const found = locateEngine(choice, env);
  const location = choice.socket ? { ...found, origin: "the option `socket`" } : found;
  const { runtime, socket, origin } = location;
  return { runtime, socket, origin, connect: (ctx) => connect(location, ctx) };
}
