import { familiesOf } from "../../api/cluster-facts.js";
import type { Cluster, Machine, MachinePool } from "../../api/core.js";
import type { InfraCluster, InfraMachine } from "../../api/kinds.js";
import { OURS } from "../../api/names.js";
import { LABEL, type ClusterIdentity } from "../../base/labels.js";
import { keyOf } from "../../base/objects.js";
import type { Container } from "../../runtime/types.js";
import type { Deadlines } from "../deadlines.js";
import type { Environment } from "../environment.js";
import type { Ordinals } from "../faults/ordinals.js";
import type { Operations } from "../operations.js";
import * as relations from "../relations.js";
import type { WorkloadClusters } from "../workload/nodes.js";

/** What the reconciles of one family's machines share. */
interface MachineReconciler {
  env: Environment;
  operations: Operations;
  workloadClusters: WorkloadClusters;
  deadlines: Deadlines;
  ordinals: Ordinals;
}

/** An infra machine and what belongs to it. Any of the rest may be missing, above all during a deletion. */
export interface MachineScope extends MachineReconciler {
  key: string;
  infraMachine: InfraMachine;
  machine?: Machine;
  cluster?: Cluster;
  infraCluster?: InfraCluster;
  /** That of a pool's member. */
  machinePool?: MachinePool;
  identity?: ClusterIdentity;
  container?: Container;
}

/** One that has its Machine, its Cluster and its container. */
export type ContainerScope = MachineScope & Required<Pick<MachineScope, "machine" | "cluster" | "container">>;

export function scopeOf(reconciler: MachineReconciler, infraMachine: InfraMachine): MachineScope {
  const { env } = reconciler;
  const key = keyOf(infraMachine.metadata);
  const machine = relations.ownerMachine(env, infraMachine);
  const cluster = machine ? relations.clusterNamedBy(env, machine) : relations.clusterOf(env, infraMachine);
  const infraCluster = relations.infraClusterOf(env, cluster);
  const identity = cluster && infraCluster && relations.identityOf(env, cluster, infraCluster);
  const machinePool = machine && relations.ownerMachinePool(env, machine);
  const container = relations.containerOf(env, infraMachine);
  return {
    ...reconciler,
    key,
    infraMachine,
    machine,
    cluster,
    infraCluster,
    machinePool,
    identity,
    container,
  };
}

export function hasContainer(scope: MachineScope): scope is ContainerScope {
  return Boolean(scope.machine && scope.cluster && scope.container);
}

/** The container's addresses in the cluster's families, IPv4 first. */
export function addressesOf({ cluster, container }: ContainerScope): string[] {
  return familiesOf(cluster).flatMap((family) => container.addresses[family] ?? []);
}

/** The Machines of a pool name none: all share the pool's. */
export function dataSecretOf({ machine, machinePool }: MachineScope): string | undefined {
  return (
    machine?.spec.bootstrap?.dataSecretName ||
    machinePool?.spec.template?.spec?.bootstrap?.dataSecretName ||
    undefined
  );
}

/** Upstream notes that of a pool's member on its container alone. */
export function failureDomainOf({ infraMachine, machine, container }: MachineScope): string | undefined {
  return (
    machine?.spec.failureDomain ||
    infraMachine.metadata.annotations?.[OURS.failureDomain] ||
    container?.labels[LABEL.failureDomain] ||
    undefined
  );
}
