import type { KubeObject } from "../base/objects.js";
import type { Cluster, Machine, WorkerGroup } from "./core.js";
import { CORE, OURS } from "./names.js";

export type IpFamily = "ipv4" | "ipv6";

export function familyOf(addressOrCidr: string): IpFamily {
  return addressOrCidr.includes(":") ? "ipv6" : "ipv4";
}

/** Without a control-plane provider, Cluster API sets only the condition. */
export function isInitialized({ status }: Cluster): boolean {
  return (
    status?.initialization?.controlPlaneInitialized === true ||
    (status?.conditions ?? []).some(
      (each) => each.type === "ControlPlaneInitialized" && each.status === "True",
    )
  );
}

export function podRanges(cluster: Cluster): string[] {
  return cluster.spec?.clusterNetwork?.pods?.cidrBlocks ?? [];
}

export function serviceRanges(cluster: Cluster): string[] {
  return cluster.spec?.clusterNetwork?.services?.cidrBlocks ?? [];
}

/** What only its own machines can reach, as NO_PROXY takes it. */
export function internalNames(cluster: Cluster): string[] {
  const { clusterNetwork, controlPlaneEndpoint } = cluster.spec ?? {};
  // kubeadm's, where the Cluster names none.
  const services = serviceRanges(cluster).length > 0 ? serviceRanges(cluster) : ["10.96.0.0/12"];
  const domain = `.${clusterNetwork?.serviceDomain ?? "cluster.local"}`;
  return [...podRanges(cluster), ...services, controlPlaneEndpoint?.host ?? [], domain].flat();
}

/** The cluster's address families. The first is that of its endpoint: IPv4, unless it has only IPv6. */
export function familiesOf(cluster: Cluster): [IpFamily, ...IpFamily[]] {
  const families = new Set([...podRanges(cluster), ...serviceRanges(cluster)].map(familyOf));
  if (!families.has("ipv6")) return ["ipv4"];
  return families.has("ipv4") ? ["ipv4", "ipv6"] : ["ipv6"];
}

/** The same with the family of the first Service range first, which the API server's own address has to match. */
export function primaryFirst(cluster: Cluster): IpFamily[] {
  const [first = ""] = [...serviceRanges(cluster), ...podRanges(cluster)];
  return familiesOf(cluster).toSorted(
    (a, b) => Number(b === familyOf(first)) - Number(a === familyOf(first)),
  );
}

export function isControlPlane(machine: Machine): boolean {
  return CORE.controlPlane in (machine.metadata.labels ?? {});
}

export function belongsTo(
  member: { metadata: Machine["metadata"]; spec: { clusterName: string } },
  cluster: Cluster,
): boolean {
  return (
    member.metadata.namespace === cluster.metadata.namespace &&
    member.spec.clusterName === cluster.metadata.name
  );
}

export function isSizedFromOutside({ metadata }: WorkerGroup): boolean {
  return (metadata.annotations?.[CORE.replicasManagedBy] ?? "false") !== "false";
}

/** By `capd stop`. Whoever has unpaused it since has taken it back. */
export function isStopped({ metadata, spec }: Cluster): boolean {
  return spec?.paused === true && OURS.stopped in (metadata.annotations ?? {});
}

/** By `capd down`. Its user has given it up, so an `up` of that name may delete it. */
export function isParked({ metadata }: Cluster): boolean {
  return OURS.parked in (metadata.annotations ?? {});
}

export function updatesInPlace({ metadata }: Cluster): boolean {
  return metadata.annotations?.[OURS.inPlace] === "true";
}

/** Whether Cluster API has marked a Machine, or its infra machine, for an update in place that has not ended. */
export function isUpdating({ metadata }: KubeObject): boolean {
  return CORE.updating in (metadata.annotations ?? {});
}
