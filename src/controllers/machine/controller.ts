import { isDeepStrictEqual } from "node:util";
import { isControlPlane } from "../../api/cluster-facts.js";
import type { Cluster, Machine } from "../../api/core.js";
import type { InfraMachine } from "../../api/kinds.js";
import { isContainerOf } from "../../api/ownership.js";
import { isSimulated, machineSettings } from "../../api/settings.js";
import { LABEL } from "../../base/labels.js";
import { isDeleting, keyOf } from "../../base/objects.js";
import { controllerFor, type ControllerFactory } from "../controller.js";
import { Deadlines } from "../deadlines.js";
import { Ordinals } from "../faults/ordinals.js";
import { isWatched } from "../objects.js";
import { Operations } from "../operations.js";
import { clusterOf, infraMachineOf, keyIn, machinesOf } from "../relations.js";
import { reconcileSimulated } from "../simulated/reconcile.js";
import { clusterReachedBy } from "../workload/connection.js";
import { WorkloadClusters } from "../workload/nodes.js";
import { reconcile } from "./reconcile.js";
import { scopeOf } from "./scope.js";

/** What machines read of a Cluster. The rest changes with every machine, and would enqueue them all each time. */
function essentials(cluster: Cluster | undefined): unknown {
  const { metadata, spec, status } = cluster ?? {};
  return [metadata?.uid, metadata?.annotations, { ...spec, topology: undefined }, status?.initialization];
}

function waitsForRoom({ spec }: InfraMachine): boolean {
  return !spec?.providerID && machineSettings(spec).faults?.outOfCapacity !== undefined;
}

/** A cluster may have a thousand simulated machines, so no change of one enqueues the others. */
export const machineController: ControllerFactory = (env, family, enqueue) => {
  const infraMachines = env.infra(family.machines);
  const enqueueFor = (machine: Machine): void => {
    const key = keyIn(family.machines, machine, machine.spec.infrastructureRef);
    if (key) enqueue(key);
  };
  const enqueueCluster = (cluster: Cluster | undefined, which = (_: Machine): boolean => true): void => {
    if (cluster) machinesOf(env, cluster).filter(which).forEach(enqueueFor);
  };
  const isReal = (machine: Machine): boolean => !isSimulated(infraMachineOf(env, machine));
  const [operations, deadlines, ordinals] = [
    new Operations(enqueue),
    new Deadlines(enqueue),
    new Ordinals(env),
  ];
  const workloadClusters = new WorkloadClusters(env, {
    all: enqueueCluster,
    real: (cluster) => enqueueCluster(cluster, isReal),
    one: enqueue,
  });
  const reconciler = { env, operations, workloadClusters, deadlines, ordinals };
  const controller = controllerFor(infraMachines, enqueue, {
    kind: family.machines.kind,
    manages: (infraMachine) => isWatched(env, infraMachine),
    reconcile: (infraMachine, ctx) =>
      (isSimulated(infraMachine) ? reconcileSimulated : reconcile)(scopeOf(reconciler, infraMachine), ctx),
    forget: (key) =>
      [operations, deadlines, ordinals, workloadClusters].forEach((memory) => memory.forget(key)),
    retry: (key) => operations.retry(key),
    settled: () => operations.settled(),
  });

  const waiting = new Set<string>();
  infraMachines.onChange(({ object, before, after }) => {
    const key = keyOf(object.metadata);
    if (after && waitsForRoom(after)) waiting.add(key);
    else waiting.delete(key);
    if (!after) waiting.forEach(enqueue);
    // Its Machine may have come first, and been taken for a real worker.
    if (!before && isSimulated(after)) enqueueCluster(clusterOf(env, object), isControlPlane);
  });
  env.machines.onChange(({ object, before, after }) => {
    enqueueFor(object);
    // Whether the control plane takes Pods depends on the other Machines.
    if (!before || !after || isDeleting(before) !== isDeleting(after))
      enqueueCluster(clusterOf(env, object), isControlPlane);
  });
  env.clusters.onChange(({ object, before, after }) => {
    if (!after) ordinals.forgetCluster(keyOf(object.metadata));
    // A pause also holds machines whose Machine is already gone.
    if (before?.spec?.paused && !after?.spec?.paused) controller.enqueueAll();
    else if (!isDeepStrictEqual(essentials(before), essentials(after))) enqueueCluster(object);
  });
  for (const informer of env.each("clusters"))
    informer.onChange(({ object }) => enqueueCluster(clusterOf(env, object)));
  env.machinePools.onChange(({ object, before, after }) => {
    if (!isDeepStrictEqual(before?.spec.template, after?.spec.template))
      enqueueCluster(clusterOf(env, object));
  });
  env.secrets.onChange(({ object }) => enqueueCluster(clusterReachedBy(env, object)));
  env.inventory.onChange((container) => {
    for (const infraMachine of infraMachines.list()) {
      if (isSimulated(infraMachine)) continue;
      const { metadata } = infraMachine;
      // Its peers route to it.
      const near = container?.labels[LABEL.namespace] === metadata.namespace;
      if (!container || near || isContainerOf(infraMachine, container)) enqueue(keyOf(metadata));
    }
    // The way to a cluster may be its load balancer's port.
    if (container?.labels[LABEL.role] === "external-load-balancer") controller.enqueueAll();
  });
  return controller;
};
