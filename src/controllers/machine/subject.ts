import { familiesOf } from "../../api/cluster-facts.js";
import type { Cluster, Machine } from "../../api/core.js";
import type { DockerMachine } from "../../api/kinds.js";
import { siblingKey } from "../../base/objects.js";
import type { ClusterIdentity } from "../../base/labels.js";
import type { Container } from "../../runtime/types.js";
import type { Environment } from "../environment.js";
import { clusterOf, containerOf, dockerClusterOf, identityOf, machineOf } from "../relations.js";

/** A DockerMachine and what belongs to it. Any of the rest may be missing, above all during a deletion. */
export interface Subject {
  dockerMachine: DockerMachine;
  machine?: Machine;
  cluster?: Cluster;
  identity?: ClusterIdentity;
  container?: Container;
}

/** One that has its Machine, its Cluster and its container. */
export type Complete = Subject & Required<Pick<Subject, "machine" | "cluster" | "container">>;

export function subjectOf(env: Environment, dockerMachine: DockerMachine): Subject {
  const machine = machineOf(env, dockerMachine);
  const cluster = machine
    ? env.clusters.get(siblingKey(machine, machine.spec.clusterName))
    : clusterOf(env, dockerMachine);
  const dockerCluster = dockerClusterOf(env, cluster);
  const identity = cluster && dockerCluster && identityOf(env, cluster, dockerCluster);
  return { dockerMachine, machine, cluster, identity, container: containerOf(env, dockerMachine) };
}

export function isComplete(subject: Subject): subject is Complete {
  return Boolean(subject.machine && subject.cluster && subject.container);
}

/** The container's addresses in the cluster's families, IPv4 first. */
export function addressesOf({ cluster, container }: Complete): string[] {
  return familiesOf(cluster).flatMap((family) => container.addresses[family] ?? []);
}
