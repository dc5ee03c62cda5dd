import { statSync } from "node:fs";
import { CapdError, messageOf, systemCode } from "../base/errors.js";
import { urlOf, type EngineLocation, type RuntimeName } from "./location.js";

const REMEDIES: Record<RuntimeName, { start: string; permit: string }> = {
  docker: {
    start: "Start Docker (to install it: https://docs.docker.com/get-docker/)",
    permit:
      "Join the group that owns it (usually `sudo usermod -aG docker $USER`, then log in again), or use rootless Docker.",
  },
  podman: {
    start: "Start Podman's service (`systemctl --user start podman.socket`, or `podman machine start`)",
    permit: "Run capd as root, or use your own Podman: `systemctl --user start podman.socket`.",
  },
  cri: { start: "Start containerd or CRI-O", permit: "Run capd as root." },
  kubernetes: { start: "Start the host cluster", permit: "Log in to the host cluster." },
};

/** The error for an engine that gave no answer. */
export function unreachable(cause: unknown, location: EngineLocation): CapdError {
  const { runtime, socket, origin } = location;
  const code = systemCode(cause);
  const fail = (reason: string, remedy: string): CapdError =>
    new CapdError("EngineUnavailable", `no container engine at ${socket} (${origin}): ${reason}`, {
      remedy,
      cause,
    });
  if (urlOf(location)) return fail(messageOf(cause).trim(), remoteRemedy(location));
  if (code === "EACCES" || code === "EPERM") {
    return new CapdError("EnginePermissionDenied", `no permission to open the engine's socket ${socket}`, {
      remedy: REMEDIES[runtime].permit,
      cause,
    });
  }
  if (code === "ETIMEDOUT")
    return fail(
      messageOf(cause),
      "It may still be starting, or be overloaded. Run the command again, and restart the engine if this goes on.",
    );
  return fail(
    why(cause, socket),
    `${REMEDIES[runtime].start}, or name its socket with --socket or CAPD_SOCKET. A manager in a container needs the socket mounted at that path.`,
  );
}

function remoteRemedy({ socket, tls }: EngineLocation): string {
  if (socket.startsWith("ssh:"))
    return "Check that `ssh` logs in there with no question asked, and that `docker version` then works.";
  if (!tls)
    return "Check that it listens there. If it wants TLS, set DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH.";
  return `Check that it listens there with TLS, and that ca.pem, cert.pem and key.pem in ${tls.directory} are for it.`;
}

function why(cause: unknown, socket: string): string {
  const code = systemCode(cause);
  if (code === "ENOENT") return "there is no such socket";
  if (code !== "ECONNREFUSED" && code !== "ENOTSOCK") return messageOf(cause);
  const found = statSync(socket, { throwIfNoEntry: false });
  if (found?.isDirectory()) return "that is a directory, not a socket";
  return found?.isFile() ? "that is a file, not a socket" : "nothing listens on it";
}
