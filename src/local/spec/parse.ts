import { isIP } from "node:net";
import { posix, resolve } from "node:path";
import type { ClusterSettings } from "../../api/kinds.js";
import { CapdError } from "../../base/errors.js";
import { parseQuantity } from "../../base/quantity.js";
import type { ClusterOptions } from "./options.js";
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
  if (!/^(tcp|udp)$/i.test(protocol)) {
    throw new CapdError("Usage", `the port ${text} cannot be published: only TCP and UDP can`, {
      remedy: "End it in /tcp or /udp, or in neither for TCP.",
    });
  }
  const udp = protocol.toLowerCase() === "udp";
  return { targetPort, hostPort: hostPort || undefined, hostIP, ...(udp && { protocol: "UDP" }) };
}

export function parseIngress({
  ingress,
  ingressTls,
  gatewayApi,
}: ClusterOptions): ClusterSettings["ingress"] {
  if (ingress === false && (ingressTls || gatewayApi)) {
    throw new CapdError(
      "Usage",
      `${gatewayApi ? "gatewayApi" : "ingressTls"} needs the ingress, which is turned off`,
      {
        remedy: "Leave out one of the two.",
      },
    );
  }
  if (ingress === false) return { enabled: false };
  if (ingress === undefined && !ingressTls && !gatewayApi) return undefined;
  const text = ingress === true ? "0" : String(ingress ?? 0);
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]:|([^:]+):)?(\d+)$/.exec(text) ?? [];
  const hostIP = bracketed ?? plain;
  if (port === undefined || Number(port) > 65_535 || (hostIP && !isIP(hostIP))) {
    throw new CapdError("Usage", `${JSON.stringify(text)} is not a port for the ingress`, {
      remedy: "Give a port of the host such as 8080, or 0 for a free one. ADDRESS: may stand in front.",
    });
  }
  return {
    enabled: true,
    hostPort: Number(port) || undefined,
    tlsHostPort: ingressTls,
    hostIP,
    gatewayAPI: gatewayApi,
  };
}

/** In bytes. */
export function parseSize(text: string): number {
  const bytes = /^(0|[\d.]+[KMGT]i?)$/.test(text) ? parseQuantity(text.replace(/K$/, "k")) : undefined;
  if (bytes !== undefined) return Math.round(bytes);
  throw new CapdError("Usage", `${JSON.stringify(text)} is not a size`, {
    remedy: "Give one such as 500Mi or 20Gi.",
  });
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
