import { belongsTo } from "../api/cluster-facts.js";
import { MACHINES, type Cluster, type Machine, type Reference } from "../api/core.js";
import {
  DOCKER_CLUSTERS,
  DOCKER_MACHINES,
  GROUP,
  type DockerCluster,
  type DockerMachine,
} from "../api/kinds.js";
import { CORE, OURS } from "../api/names.js";
import { isContainerOf, isLoadBalancerOf } from "../api/ownership.js";
import { ownerOf, siblingKey, type KubeObject, type Resource } from "../base/objects.js";
import { digest } from "../base/text.js";
import type { ClusterIdentity } from "../base/labels.js";
import type { Container } from "../runtime/types.js";
import type { Environment } from "./environment.js";

/** Which objects and containers belong together. Everything here reads the cached copies. */

function keyIfOurs(object: KubeObject, reference: Reference | undefined, kind: Resource): string | undefined {
  return reference?.apiGroup === GROUP && reference.kind === kind.kind
    ? siblingKey(object, reference.name)
    : undefined;
}

export function dockerClusterKey(cluster: Cluster): string | undefined {
  return keyIfOurs(cluster, cluster.spec?.infrastructureRef, DOCKER_CLUSTERS);
}

export function dockerMachineKey(machine: Machine): string | undefined {
  return keyIfOurs(machine, machine.spec.infrastructureRef, DOCKER_MACHINES);
}

export function dockerClusterOf(env: Environment, cluster: Cluster | undefined): DockerCluster | undefined {
  return cluster && env.dockerClusters.get(dockerClusterKey(cluster) ?? "");
}

export function machineOf(env: Environment, dockerMachine: DockerMachine): Machine | undefined {
  return env.machines.get(siblingKey(dockerMachine, ownerOf(dockerMachine, MACHINES)?.name ?? ""));
}

export function machinesOf(env: Environment, cluster: Cluster): Machine[] {
  return env.machines.list().filter((machine) => belongsTo(machine, cluster));
}

/** The Cluster that an object is labelled with. */
export function clusterOf(env: Environment, object: KubeObject): Cluster | undefined {
  return env.clusters.get(siblingKey(object, object.metadata.labels?.[CORE.clusterName] ?? ""));
}

export function isExternallyManaged(dockerCluster: DockerCluster): boolean {
  return CORE.managedBy in (dockerCluster.metadata.annotations ?? {});
}

/** Undefined until the DockerCluster has been given its id. */
export function identityOf(
  env: Environment,
  cluster: Cluster,
  dockerCluster: DockerCluster,
): ClusterIdentity | undefined {
  const { name, namespace = "" } = cluster.metadata;
  const { annotations } = dockerCluster.metadata;
  const host = cluster.spec?.controlPlaneEndpoint?.host;
  // We may not write to one that someone else manages, so its id comes from what never changes in it.
  const derived = isExternallyManaged(dockerCluster) && host ? digest([namespace, name, host]) : undefined;
  const id = annotations?.[OURS.id] ?? derived;
  return id
    ? { id, name, namespace, suffix: annotations?.[OURS.nameSuffix], plane: env.settings.plane }
    : undefined;
}

export function containerOf(env: Environment, dockerMachine: DockerMachine): Container | undefined {
  return env.inventory.list().find((container) => isContainerOf(dockerMachine, container));
}

export function loadBalancerOf(env: Environment, dockerCluster: DockerCluster): Container | undefined {
  return env.inventory.list().find((container) => isLoadBalancerOf(dockerCluster, container));
}
