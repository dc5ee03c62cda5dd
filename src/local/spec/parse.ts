import { isIP } from "node:net";
import { posix, resolve } from "node:path";
import { CapdError } from "../../base/errors.js";
import type { HostMount, PortMapping } from "./types.js";

export function parsePort(given: string | number): PortMapping {
  const text = String(given);
  const [, bracketed, plain, host, target, protocol = "tcp"] =
    /^(?:(?:\[([^\]]+)\]:|([^:]+):)?(\d+):)?(\d+)(?:\/(\w+))?$/.exec(text) ?? [];
  const [hostIP, hostPort, targetPort] = [bracketed ?? plain, Number(host ?? 0), Number(target ?? 0)];
  if (targetPort < 1 || Math.max(targetPort, hostPort) > 65_535 || (hostIP && !isIP(hostIP))) {
    throw new CapdError("Usage", `${JSON.stringify(text)} is not a port to publish`, {
      remedy: "Give HOST:NODEPORT such as 8080:30080, with ports up to 65535. ADDRESS: may stand in front.",
    });
  }
  if (protocol.toLowerCase() !== "tcp") {
    throw new CapdError("Usage", `the port ${text} cannot be published: HAProxy carries only TCP`, {
      remedy: "For UDP, use the `ports` of a DockerMachineTemplate with `capd up -f`.",
    });
  }
  return { targetPort, hostPort: hostPort || undefined, hostIP };
}

export function parseMount(text: string): HostMount {
  const [, host, node, mode] = /^(.+?):(\/[^:]*)(?::(ro|rw))?$/s.exec(text) ?? [];
  const containerPath = posix.resolve("/", node ?? "");
  if (!host || containerPath === "/") {
    throw new CapdError("Usage", `${JSON.stringify(text)} is not a mount`, {
      remedy: "Give HOST:NODE or HOST:NODE:ro, where NODE is an absolute path below /.",
    });
  }
  return { hostPath: resolve(host), containerPath, ...(mode === "ro" && { readOnly: true }) };
}
