import { digest } from "../base/text.js";
import type { ClusterIdentity } from "../base/labels.js";

/** A container's name is also its host name and its Node's name, and that becomes a label's value. */
const LONGEST_NAME = 63;

function fit(name: string, suffix: string | undefined): string {
  const whole = suffix ? `${name}-${suffix}` : name;
  if (whole.length <= LONGEST_NAME) return whole;
  const hash = digest(whole, 8);
  return `${whole.slice(0, LONGEST_NAME - hash.length - 1).replace(/[.-]+$/, "")}-${hash}`;
}

export function nodeName(cluster: ClusterIdentity, machine: string): string {
  return fit(machine.startsWith(cluster.name) ? machine : `${cluster.name}-${machine}`, cluster.suffix);
}

export function releaseSourceName(node: string): string {
  return fit(node, "release");
}

export function loadBalancerName(cluster: ClusterIdentity): string {
  return fit(`${cluster.name}-lb`, cluster.suffix);
}

/** The digest tells `a-b/c` from `a/b-c`, and one cluster from its namesake. */
export function serviceBalancerName(cluster: ClusterIdentity, service: string): string {
  return fit(`${cluster.name}-lb-${service.replace("/", "-")}`, digest([cluster.id, service], 5));
}

export function gatewayName(cluster: ClusterIdentity, gateway: string): string {
  return fit(`${cluster.name}-gateway-${gateway.replace("/", "-")}`, digest([cluster.id, gateway], 5));
}

export function udpProxyName(cluster: ClusterIdentity): string {
  return fit(`${cluster.name}-udp`, digest([cluster.id], 5));
}

/** The suffix that a cluster takes when its plain names are held by another. */
export function suffixFor(id: string): string {
  return digest(id, 5);
}

/** The volume that a cluster's nodes share, if it has `sharedStorage`. */
export function storageVolumeName(clusterId: string): string {
  return `capd-storage-${clusterId}`;
}
