import { isIP } from "node:net";
import { familiesOf } from "../../api/cluster-facts.js";
import type { Cluster } from "../../api/core.js";
import { DEFAULT_API_PORT, type InfraCluster, type Listener, type Published } from "../../api/kinds.js";
import { MACHINE_CONDITION, OURS } from "../../api/names.js";
import { serves } from "../../api/ownership.js";
import { clusterSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { isNode, LABEL } from "../../base/labels.js";
import { isDeleting } from "../../base/objects.js";
import { randomId } from "../../base/text.js";
import { conditionOf } from "../../kube/conditions.js";
import type { Balancing } from "../../loadbalancer/config.js";
import { isPublishedAs, type PortRequest } from "../../network/ports.js";
import { suffixFor } from "../../runtime/names.js";
import type { Container } from "../../runtime/types.js";
import type { Environment } from "../environment.js";
import { containerOf, infraMachineOf, machinesOf } from "../relations.js";
import { backendsOf, type Member } from "./decide.js";

/** An infra cluster that has its Cluster. */
export interface ClusterScope {
  env: Environment;
  infraCluster: InfraCluster;
  cluster: Cluster;
}

/** The Cluster's copy of the endpoint never changes once it is set, so it comes first. */
export function endpointOf({ infraCluster, cluster }: ClusterScope): { host?: string; port: number } {
  const [settled, own] = [cluster.spec?.controlPlaneEndpoint, infraCluster.spec?.controlPlaneEndpoint];
  return { host: settled?.host ?? own?.host, port: settled?.port ?? own?.port ?? DEFAULT_API_PORT };
}

/** An endpoint that the user gave may be anywhere, so only one that we filled in can tell. */
export function hasMoved(loadBalancer: Container, scope: ClusterScope): boolean {
  const address = scope.infraCluster.metadata.annotations?.[OURS.address];
  return address !== undefined && address === endpointOf(scope).host && !serves(loadBalancer, address);
}

/** The cluster's nodes as backends, each with its role. */
export function nodesOf(
  { env, infraCluster, cluster }: ClusterScope,
  family = familiesOf(cluster)[0],
): (Member & { controlPlane: boolean })[] {
  const id = infraCluster.metadata.annotations?.[OURS.id];
  // Containers count even while their objects are absent, as they are in the middle of a move.
  const phases = new Map<Container, Member["phase"]>(
    env.inventory
      .list()
      .filter((container) => id && container.labels[LABEL.id] === id && isNode(container))
      .map((container) => [container, "joined"]),
  );
  for (const machine of machinesOf(env, cluster)) {
    const infraMachine = infraMachineOf(env, machine);
    const container = infraMachine && containerOf(env, infraMachine);
    if (!container) continue;
    const joining = conditionOf(infraMachine, MACHINE_CONDITION.bootstrap)?.status === "False";
    const leaving = isDeleting(machine) || isDeleting(infraMachine);
    phases.set(container, leaving ? "leaving" : joining ? "joining" : "joined");
  }
  const byName = [...phases].toSorted(([a], [b]) => (a.name < b.name ? -1 : 1));
  return byName.flatMap(([{ name, addresses, state, labels }, phase]) => {
    const address = addresses[family];
    const controlPlane = labels[LABEL.role] === "control-plane";
    // One that is down must not keep traffic from the others.
    return address ? [{ name, address, controlPlane, phase: state === "running" ? phase : "leaving" }] : [];
  });
}

/** Those of `loadBalancer.ports` that have this protocol. */
export function listenersOf({ infraCluster }: ClusterScope, wanted: "TCP" | "UDP"): Listener[] {
  const { ports = [] } = clusterSettings(infraCluster.spec).loadBalancer ?? {};
  return ports.filter(({ protocol = "TCP" }) => protocol === wanted);
}

export function balancingOf(scope: ClusterScope, protocol: "TCP" | "UDP" = "TCP"): Balancing {
  const All = nodesOf(scope);
  const groups = {
    All,
    ControlPlane: All.filter((node) => node.controlPlane),
    Workers: All.filter((node) => !node.controlPlane),
  };
  return {
    port: endpointOf(scope).port,
    ipv6: familiesOf(scope.cluster)[0] === "ipv6",
    backends: backendsOf(groups.ControlPlane),
    listeners: listenersOf(scope, protocol).map(({ port, targetPort = port, nodes = "All" }) => ({
      port,
      targetPort,
      ...(protocol === "UDP" && { protocol: "udp" as const }),
      backends: backendsOf(groups[nodes]),
    })),
  };
}

/** For a port that names none. Undefined stands for loopback. */
export function publishAddressOf({ cluster }: ClusterScope): string | undefined {
  const address = cluster.metadata.annotations?.[OURS.publishAddress];
  return address && isIP(address) ? address : undefined;
}

/** The API's port first. */
export function publicationsOf(scope: ClusterScope): PortRequest[] {
  const { loadBalancer: api = {} } = clusterSettings(scope.infraCluster.spec);
  return [
    {
      containerPort: endpointOf(scope).port,
      hostPort: api.hostPort,
      hostIP: api.hostIP ?? scope.env.settings.publishAddress,
    },
    ...listenersOf(scope, "TCP").map(({ port, hostPort, hostIP = publishAddressOf(scope) }) => ({
      containerPort: port,
      hostPort,
      hostIP,
    })),
  ];
}

/** The failure domains of a cluster that names none. Null if there are none, and undefined while that is not known. */
export async function zonesOf(
  env: Environment,
  ctx: Context,
): Promise<{ name: string; controlPlane: boolean }[] | null | undefined> {
  if (!env.runtime.capabilities.manyHosts) return null;
  if (env.inventory.error) return undefined;
  const { zones = [] } = (await env.engineInfo(ctx)).hosts ?? {};
  return zones.length > 0 ? zones.map((name) => ({ name, controlPlane: true })) : null;
}

/** For a status: where its ports are on the engine's host. */
export function publishedBy({ ports }: Container): Published[] {
  return ports
    .map(({ containerPort: port, protocol, hostIP, hostPort }) => ({
      port,
      hostIP,
      hostPort,
      ...(protocol === "udp" && { protocol: "UDP" as const }),
    }))
    .toSorted((a, b) => a.port - b.port);
}

/** Whether it publishes just the listeners that follow the API's. What upstream's has besides may stay. */
export function publishes({ ports, labels }: Container, [api, ...wanted]: readonly PortRequest[]): boolean {
  const extra = ports.filter(({ containerPort }) => containerPort !== api?.containerPort);
  return (
    (!api?.hostPort || ports.some((port) => isPublishedAs(port, api))) &&
    wanted.every((request) => extra.some((port) => isPublishedAs(port, request))) &&
    (!(LABEL.id in labels) ||
      extra.every((port) => wanted.some(({ containerPort }) => containerPort === port.containerPort)))
  );
}

/**
 * The id and name suffix to record. Objects may have been recreated over running containers, so the load
 * balancer that serves the endpoint gives both. Otherwise any container under this cluster's name is another's.
 */
export function identityToClaim(scope: ClusterScope): { id: string; suffix?: string } {
  const { env, infraCluster, cluster } = scope;
  const recorded = infraCluster.metadata.annotations?.[OURS.id];
  if (recorded) return { id: recorded };
  const { name, namespace } = cluster.metadata;
  const { host } = endpointOf(scope);
  const containers = env.inventory.list();
  for (const container of containers) {
    const { [LABEL.id]: id, [LABEL.cluster]: label, [LABEL.namespace]: home } = container.labels;
    if (container.labels[LABEL.role] !== "external-load-balancer" || !serves(container, host)) continue;
    if (home !== undefined && home !== namespace) continue;
    if (label === name) return { id: id ?? randomId() };
    if (id && label === `${name}-${suffixFor(id)}`) return { id, suffix: suffixFor(id) };
  }
  const id = randomId();
  return containers.some(({ labels }) => labels[LABEL.cluster] === name)
    ? { id, suffix: suffixFor(id) }
    : { id };
}
