import { statSync } from "node:fs";
import { CapdError, messageOf, systemCode, type ErrorCode } from "../../base/errors.js";
import type { EngineLocation } from "../discover.js";
import { PortInUse } from "../port-in-use.js";

/** The engine tells these apart only in words, and some Podman versions answer a name clash with 500. */
const BY_MESSAGE: [RegExp, ErrorCode][] = [
  [/name .* is already in use|network with name .* already exists/i, "NameInUse"],
  [/port is already allocated|ports are not available|(bind|listen).*address already in use/i, "PortInUse"],
  [/address already in use|pool overlaps with other one/i, "AddressInUse"],
  [/no such image/i, "ImageUnavailable"],
  [/is not running|is restarting|is paused/i, "NotRunning"],
];

export function fromResponse(status: number, message: string): CapdError {
  const code = BY_MESSAGE.find(([pattern]) => pattern.test(message))?.[1];
  if (code === "PortInUse") {
    // The host's address comes first. The container's may follow.
    const port = /(?:\d\.\d+\.\d+\.\d+|\]|::[\da-f]*):(\d+)\b/.exec(message)?.[1];
    return new PortInUse(message, port ? Number(port) : undefined);
  }
  return new CapdError(code ?? (status === 404 ? "NotFound" : "EngineError"), message);
}

export function fromConnection(cause: unknown, { socket, origin }: EngineLocation): CapdError {
  const code = systemCode(cause);
  if (code === "EACCES" || code === "EPERM") {
    return new CapdError("EnginePermissionDenied", `no permission to open the engine's socket ${socket}`, {
      remedy:
        "Join the group that owns it (usually `sudo usermod -aG docker $USER`, then log in again), or use rootless Docker.",
      cause,
    });
  }
  return new CapdError(
    "EngineUnavailable",
    `no container engine at ${socket} (${origin}): ${why(cause, socket)}`,
    {
      remedy:
        "Start Docker (to install it: https://docs.docker.com/get-docker/), or name its socket with --socket or CAPD_SOCKET. A manager in a container needs the socket mounted at that path.",
      cause,
    },
  );
}

function why(cause: unknown, socket: string): string {
  const code = systemCode(cause);
  if (code === "ENOENT") return "there is no such socket";
  if (code !== "ECONNREFUSED" && code !== "ENOTSOCK") return messageOf(cause);
  const found = statSync(socket, { throwIfNoEntry: false });
  if (found?.isDirectory()) return "that is a directory, not a socket";
  return found?.isFile() ? "that is a file, not a socket" : "nothing listens on it";
}
