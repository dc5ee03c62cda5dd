import { stat } from "node:fs/promises";
import { PROVIDER_NAME } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { LABEL } from "../../base/labels.js";
import { refusesMount } from "../../runtime/refused-mount.js";
import type { Container } from "../../runtime/types.js";
import type { Engine } from "../host/engine.js";
import { isRelay, type Parts } from "./parts.js";

/**
 * Whether it is our manager, and has mounted a socket that no engine listens on any more. An engine whose containers
 * outlive it, as those of containerd and Podman do, makes a new file at each start.
 */
export async function hasStaleSocket(
  { info, location }: Engine,
  container: Container | undefined,
): Promise<boolean> {
  const { labels, state, startedAt = "" } = container ?? {};
  if (labels?.[LABEL.part] !== PROVIDER_NAME || state !== "running" || isRelay(container)) return false;
  const [mounted, ours] = await Promise.all(
    [info.socketMountPath, location.socket].map((path) => stat(path).catch(() => undefined)),
  );
  // In a virtual machine the socket is out of our sight, and the engine restarts with its containers.
  return ours !== undefined && mounted?.ino === ours.ino && ours.mtimeMs > Date.parse(startedAt);
}

/** Its next start mounts the new socket. Call it under the plane's lock. */
export async function stopStaleManager(engine: Engine, parts: Parts, ctx: Context): Promise<void> {
  const name = parts.nameOf(PROVIDER_NAME);
  if (await hasStaleSocket(engine, await engine.runtime.find(name, ctx)))
    await engine.runtime.stop(name, ctx);
}

/** Any other error is returned as it is. */
export function explainSocket(error: unknown, path: string): unknown {
  if (!refusesMount(error, path)) return error;
  return new CapdError(
    "EngineIncompatible",
    `the engine cannot give capd's manager its socket: ${error.message}`,
    {
      cause: error,
      remedy:
        "Set CAPD_SOCKET_MOUNT_PATH to the socket's path on the engine's own host or virtual machine, and run this again.",
      retryable: false,
    },
  );
}
