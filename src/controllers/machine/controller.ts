import { isDeepStrictEqual } from "node:util";
import { isControlPlane } from "../../api/cluster-facts.js";
import type { Cluster, Machine } from "../../api/core.js";
import type { InfraMachine } from "../../api/kinds.js";
import { isContainerOf } from "../../api/ownership.js";
import { isSimulated, machineSettings } from "../../api/settings.js";
import { LABEL } from "../../base/labels.js";
import { isDeleting, keyOf } from "../../base/objects.js";
import { Alarms } from "../alarms.js";
import type { ControllerFactory } from "../environment.js";
import { Ordinals } from "../faults/ordinals.js";
import { asksForRetry, isWatched } from "../objects.js";
import { Operations } from "../operations.js";
import { clusterOf, infraMachineOf, keyIn, machinesOf } from "../relations.js";
import { reconcileSimulated } from "../simulated/reconcile.js";
import { clusterReachedBy, Workloads } from "../workload/connections.js";
import { reconcile } from "./reconcile.js";

/** What machines read of a Cluster. The rest changes with every machine, and would wake them all each time. */
function essentials(cluster: Cluster | undefined): unknown {
  const { metadata, spec, status } = cluster ?? {};
  return [metadata?.uid, metadata?.annotations, { ...spec, topology: undefined }, status?.initialization];
}

function waitsForRoom({ spec }: InfraMachine): boolean {
  return !spec?.providerID && machineSettings(spec).faults?.outOfCapacity !== undefined;
}

/** A cluster may have a thousand simulated machines, so no change of one wakes the others. */
export const machineController: ControllerFactory = (env, family, wake) => {
  const infraMachines = env.infra(family.machines);
  const keys = (): string[] => infraMachines.list().map(({ metadata }) => keyOf(metadata));
  const wakeFor = (machine: Machine): void => {
    const key = keyIn(family.machines, machine, machine.spec.infrastructureRef);
    if (key) wake(key);
  };
  const wakeCluster = (cluster: Cluster | undefined, which = (_: Machine): boolean => true): void => {
    if (cluster) machinesOf(env, cluster).filter(which).forEach(wakeFor);
  };
  const isReal = (machine: Machine): boolean => !isSimulated(infraMachineOf(env, machine));
  const [operations, alarms, ordinals] = [new Operations(wake), new Alarms(wake), new Ordinals(env)];
  const workloads = new Workloads(env, {
    all: wakeCluster,
    real: (cluster) => wakeCluster(cluster, isReal),
    one: wake,
  });
  const tools = { env, operations, workloads, alarms, ordinals };
  const forget = (key: string): void => {
    for (const memory of [operations, alarms, ordinals, workloads]) memory.forget(key);
  };
  const waiting = new Set<string>();

  infraMachines.onChange(({ object, before, after }) => {
    const key = keyOf(object.metadata);
    if (before?.metadata.uid !== after?.metadata.uid) forget(key);
    if (asksForRetry(before, after)) operations.retry(key);
    if (after && waitsForRoom(after)) waiting.add(key);
    else waiting.delete(key);
    if (!after) waiting.forEach(wake);
    // Its Machine may have come first, and been taken for a real worker.
    if (!before && isSimulated(after)) wakeCluster(clusterOf(env, object), isControlPlane);
    wake(key);
  });
  env.machines.onChange(({ object, before, after }) => {
    wakeFor(object);
    // Whether the control plane takes Pods depends on the other Machines.
    if (!before || !after || isDeleting(before) !== isDeleting(after))
      wakeCluster(clusterOf(env, object), isControlPlane);
  });
  env.clusters.onChange(({ object, before, after }) => {
    if (!after) ordinals.forgetCluster(keyOf(object.metadata));
    // A pause also holds machines whose Machine is already gone.
    if (before?.spec?.paused && !after?.spec?.paused) keys().forEach(wake);
    else if (!isDeepStrictEqual(essentials(before), essentials(after))) wakeCluster(object);
  });
  for (const informer of env.each("clusters"))
    informer.onChange(({ object }) => wakeCluster(clusterOf(env, object)));
  env.machinePools.onChange(({ object, before, after }) => {
    if (!isDeepStrictEqual(before?.spec.template, after?.spec.template)) wakeCluster(clusterOf(env, object));
  });
  env.secrets.onChange(({ object }) => wakeCluster(clusterReachedBy(env, object)));
  env.inventory.onChange((container) => {
    for (const infraMachine of infraMachines.list()) {
      if (isSimulated(infraMachine)) continue;
      const { metadata } = infraMachine;
      // Its peers route to it.
      const near = container?.labels[LABEL.namespace] === metadata.namespace;
      if (!container || near || isContainerOf(infraMachine, container)) wake(keyOf(metadata));
    }
    // The way to a cluster may be its load balancer's port.
    if (container?.labels[LABEL.role] === "external-load-balancer") keys().forEach(wake);
  });

  return {
    kind: family.machines.kind,
    keys,
    settled: () => operations.settled(),
    async reconcile(key, ctx) {
      const infraMachine = infraMachines.get(key);
      if (!infraMachine || !isWatched(env, infraMachine)) return forget(key);
      await (isSimulated(infraMachine) ? reconcileSimulated : reconcile)(tools, infraMachine, ctx);
    },
  };
};
