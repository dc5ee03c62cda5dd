import { DEFAULT_API_PORT, type ClusterSettings } from "../../api/kinds.js";
import type { ClassValues, Listener, PortMapping } from "./types.js";

export const LOOPBACK = "127.0.0.1";

/** A mapping for a host port that is taken gives it a new target. One for any host port is met by any listener for its target. */
export function withPorts(before: readonly Listener[], mappings: readonly PortMapping[]): Listener[] {
  const listeners = [...before];
  for (const mapping of mappings) {
    const index = listeners.findIndex(
      ({ hostIP = LOOPBACK, hostPort, targetPort, protocol }) =>
        protocol === mapping.protocol &&
        hostIP === (mapping.hostIP ?? LOOPBACK) &&
        (mapping.hostPort ? hostPort === mapping.hostPort : targetPort === mapping.targetPort),
    );
    const known = listeners[index];
    if (known) listeners[index] = mapping.hostPort ? { ...mapping, port: known.port } : known;
    else {
      let port = mapping.targetPort;
      while (port === DEFAULT_API_PORT || listeners.some((listener) => listener.port === port))
        port = (port % 65_535) + 1;
      listeners.push({ ...mapping, port });
    }
  }
  return listeners;
}

export type HostSide = Pick<PortMapping, "hostIP" | "hostPort" | "protocol">;

export function ingressPorts({
  enabled,
  hostIP,
  hostPort,
  tlsHostPort,
}: ClusterSettings["ingress"] = {}): HostSide[] {
  return enabled ? [hostPort, tlsHostPort].map((port) => ({ hostIP, hostPort: port })) : [];
}

/** All that the cluster's load balancers are to take. */
export function hostSidesOf({
  ports,
  ingress,
  api,
}: Pick<ClassValues, "ports" | "ingress" | "api">): HostSide[] {
  return [...ports, ...ingressPorts(ingress), ...(api ? [api] : [])];
}
