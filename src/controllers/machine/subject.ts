import { familiesOf } from "../../api/cluster-facts.js";
import { MACHINE_POOLS, type Cluster, type Machine, type MachinePool } from "../../api/core.js";
import type { InfraCluster, InfraMachine } from "../../api/kinds.js";
import { OURS } from "../../api/names.js";
import { LABEL, type ClusterIdentity } from "../../base/labels.js";
import { ownerOf, siblingKey } from "../../base/objects.js";
import type { Container } from "../../runtime/types.js";
import type { Environment } from "../environment.js";
import { clusterOf, containerOf, identityOf, infraClusterOf, machineOf } from "../relations.js";

/** An infra machine and what belongs to it. Any of the rest may be missing, above all during a deletion. */
export interface Subject {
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
export type Complete = Subject & Required<Pick<Subject, "machine" | "cluster" | "container">>;

export function subjectOf(env: Environment, infraMachine: InfraMachine): Subject {
  const machine = machineOf(env, infraMachine);
  const cluster = machine
    ? env.clusters.get(siblingKey(machine, machine.spec.clusterName))
    : clusterOf(env, infraMachine);
  const infraCluster = infraClusterOf(env, cluster);
  const identity = cluster && infraCluster && identityOf(env, cluster, infraCluster);
  const machinePool =
    machine && env.machinePools.get(siblingKey(machine, ownerOf(machine, MACHINE_POOLS)?.name ?? ""));
  return {
    infraMachine,
    machine,
    cluster,
    infraCluster,
    machinePool,
    identity,
    container: containerOf(env, infraMachine),
  };
}

export function isComplete(subject: Subject): subject is Complete {
  return Boolean(subject.machine && subject.cluster && subject.container);
}

/** The container's addresses in the cluster's families, IPv4 first. */
export function addressesOf({ cluster, container }: Complete): string[] {
  return familiesOf(cluster).flatMap((family) => container.addresses[family] ?? []);
}

/** The Machines of a pool name none: all share the pool's. */
export function dataSecretOf({ machine, machinePool }: Subject): string | undefined {
  return (
    machine?.spec.bootstrap?.dataSecretName ||
    machinePool?.spec.template?.spec?.bootstrap?.dataSecretName ||
    undefined
  );
}

/** Upstream notes that of a pool's member on its container alone. */
export function failureDomainOf({ infraMachine, machine, container }: Subject): string | undefined {
  return (
    machine?.spec.failureDomain ||
    infraMachine.metadata.annotations?.[OURS.failureDomain] ||
    container?.labels[LABEL.failureDomain] ||
    undefined
  );
}
