import { belongsTo } from "../api/cluster-facts.js";
import {
  CLUSTERS,
  MACHINE_POOLS,
  MACHINES,
  type MachinePool,
  type Cluster,
  type Machine,
  type Reference,
} from "../api/core.js";
import { GROUP, kindIn, type InfraCluster, type InfraMachine } from "../api/kinds.js";
import { CORE, OURS } from "../api/names.js";
import { isContainerOf, isLoadBalancerOf } from "../api/ownership.js";
import { clusterSettings, isSimulated } from "../api/settings.js";
import { LABEL, type ClusterIdentity } from "../base/labels.js";
import { ownerOf, siblingKey, type KubeObject, type Resource } from "../base/objects.js";
import { digest } from "../base/text.js";
import type { Container } from "../runtime/types.js";
import type { Environment } from "./environment.js";

/** Which objects and containers belong together. Everything here reads the cached copies. */

/** The key of what `from` refers to, if that is of this kind. */
export function keyIn(
  kind: Resource,
  from: KubeObject,
  reference: Reference | undefined,
): string | undefined {
  return reference?.apiGroup === GROUP && reference.kind === kind.kind
    ? siblingKey(from, reference.name)
    : undefined;
}

export function infraClusterOf(env: Environment, cluster: Cluster | undefined): InfraCluster | undefined {
  const reference = cluster?.spec?.infrastructureRef;
  const kind = kindIn("clusters", reference);
  return cluster && reference && kind && env.infra(kind).get(siblingKey(cluster, reference.name));
}

export function infraMachineOf(env: Environment, machine: Machine): InfraMachine | undefined {
  const reference = machine.spec.infrastructureRef;
  const kind = kindIn("machines", reference);
  return kind && env.infra(kind).get(siblingKey(machine, reference.name));
}

function ownerKey(object: KubeObject, kind: Resource): string {
  return siblingKey(object, ownerOf(object, kind)?.name ?? "");
}

export function ownerMachine(env: Environment, infraMachine: InfraMachine): Machine | undefined {
  return env.machines.get(ownerKey(infraMachine, MACHINES));
}

export function ownerCluster(env: Environment, object: KubeObject): Cluster | undefined {
  return env.clusters.get(ownerKey(object, CLUSTERS));
}

export function ownerMachinePool(env: Environment, object: KubeObject): MachinePool | undefined {
  return env.machinePools.get(ownerKey(object, MACHINE_POOLS));
}

/** The Cluster that a spec names. */
export function clusterNamedBy(env: Environment, object: Machine | MachinePool): Cluster | undefined {
  return env.clusters.get(siblingKey(object, object.spec.clusterName));
}

export function machinesOf(env: Environment, cluster: Cluster): Machine[] {
  return env.machines.list().filter((machine) => belongsTo(machine, cluster));
}

/** The Cluster that an object is labelled with. */
export function clusterOf(env: Environment, object: KubeObject): Cluster | undefined {
  return env.clusters.get(siblingKey(object, object.metadata.labels?.[CORE.clusterName] ?? ""));
}

/** A template may only be owned by its Cluster, and a pool only labelled with it. */
export function relatedCluster(env: Environment, object: KubeObject): Cluster | undefined {
  return ownerCluster(env, object) ?? clusterOf(env, object);
}

export function isExternallyManaged(infraCluster: InfraCluster): boolean {
  return CORE.managedBy in (infraCluster.metadata.annotations ?? {});
}

/** Undefined until the InfraCluster has been given its id. */
export function identityOf(
  env: Environment,
  cluster: Cluster,
  infraCluster: InfraCluster,
): ClusterIdentity | undefined {
  const { name, namespace = "" } = cluster.metadata;
  const { annotations } = infraCluster.metadata;
  const host = cluster.spec?.controlPlaneEndpoint?.host;
  // We may not write to one that someone else manages, so its id comes from what never changes in it.
  const derived = isExternallyManaged(infraCluster) && host ? digest([namespace, name, host]) : undefined;
  const id = annotations?.[OURS.id] ?? derived;
  return id
    ? { id, name, namespace, suffix: annotations?.[OURS.nameSuffix], plane: env.settings.plane }
    : undefined;
}

export function containerOf(env: Environment, infraMachine: InfraMachine): Container | undefined {
  if (isSimulated(infraMachine)) return undefined;
  return env.inventory.list().find((container) => isContainerOf(infraMachine, container));
}

export function loadBalancerOf(env: Environment, infraCluster: InfraCluster): Container | undefined {
  return env.inventory.list().find((container) => isLoadBalancerOf(infraCluster, container));
}

/** A cluster that was moved here, or taken over, stays on the network that it is on. */
export function networkOf(env: Environment, infraCluster: InfraCluster): string {
  const id = infraCluster.metadata.annotations?.[OURS.id];
  const container =
    loadBalancerOf(env, infraCluster) ??
    env.inventory.list().find(({ labels }) => id && labels[LABEL.id] === id);
  return clusterSettings(infraCluster.spec).network ?? container?.networks[0] ?? env.settings.network;
}
