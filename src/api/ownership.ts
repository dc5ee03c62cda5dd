import { LABEL } from "../base/labels.js";
import type { InfraCluster, InfraMachine } from "./kinds.js";
import { containerNameOf, CORE, OURS } from "./names.js";

/** What it takes to tell whose a container is. We change or remove none without this proof. */
interface Container {
  name: string;
  labels: Readonly<Record<string, string>>;
  addresses: { ipv4?: string; ipv6?: string };
}

/** A container with no id is upstream's, and counts only if the machine's providerID names it. */
export function isContainerOf(infraMachine: InfraMachine, { name, labels }: Container): boolean {
  const id = labels[LABEL.id];
  const named = name === containerNameOf(infraMachine.spec?.providerID);
  if (id === undefined) return named && LABEL.cluster in labels;
  const { annotations, name: owner } = infraMachine.metadata;
  return id === annotations?.[OURS.id] && (named || labels[LABEL.machine] === owner);
}

/** The container from which an update in place copies a release. One is left if the manager ends meanwhile. */
export function isReleaseSourceOf({ metadata }: InfraMachine, { labels }: Container): boolean {
  return labels[LABEL.releaseFor] === metadata.name && labels[LABEL.id] === metadata.annotations?.[OURS.id];
}

/** A load balancer with no id is upstream's, and counts only if it serves the cluster's endpoint. */
export function isLoadBalancerOf(infraCluster: InfraCluster, container: Container): boolean {
  const id = container.labels[LABEL.id];
  if (container.labels[LABEL.role] !== "external-load-balancer") return false;
  if (id !== undefined) return id === infraCluster.metadata.annotations?.[OURS.id];
  const cluster = infraCluster.metadata.labels?.[CORE.clusterName];
  return (
    container.labels[LABEL.cluster] === cluster &&
    serves(container, infraCluster.spec?.controlPlaneEndpoint?.host)
  );
}

export function isServiceBalancerOf({ metadata }: InfraCluster, { labels }: Container): boolean {
  return (
    labels[LABEL.role] === "service-load-balancer" &&
    labels[LABEL.id] === (metadata.annotations?.[OURS.id] ?? "")
  );
}

export function serves({ addresses }: Container, host: string | undefined): boolean {
  return host !== undefined && (addresses.ipv4 === host || addresses.ipv6 === host);
}
