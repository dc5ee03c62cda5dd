import type { Cluster, Machine } from "../../api/core.js";
import { isContainerOf } from "../../api/ownership.js";
import { LABEL } from "../../base/labels.js";
import { isDeleting, keyOf } from "../../base/objects.js";
import type { ControllerFactory } from "../environment.js";
import { isWatched } from "../objects.js";
import { Operations } from "../operations.js";
import { clusterOf, keyIn, machinesOf } from "../relations.js";
import { Workloads } from "../workload/connections.js";
import { reconcile } from "./reconcile.js";

export const machineController: ControllerFactory = (env, family, wake) => {
  const infraMachines = env.infra(family.machines);
  const keys = (): string[] => infraMachines.list().map(({ metadata }) => keyOf(metadata));
  const wakeFor = (machine: Machine): void => {
    const key = keyIn(family.machines, machine, machine.spec.infrastructureRef);
    if (key) wake(key);
  };
  const wakeCluster = (cluster: Cluster | undefined): void => {
    if (cluster) machinesOf(env, cluster).forEach(wakeFor);
  };
  const operations = new Operations(wake);
  const tools = { env, operations, workloads: new Workloads(env, wakeCluster) };

  infraMachines.onChange(({ object, before, after }) => {
    if (before?.metadata.uid !== after?.metadata.uid) operations.forget(keyOf(object.metadata));
    wake(keyOf(object.metadata));
  });
  env.machines.onChange(({ object, before, after }) => {
    wakeFor(object);
    // Whether the control plane takes Pods depends on the other Machines.
    if (!before || !after || isDeleting(before) !== isDeleting(after)) wakeCluster(clusterOf(env, object));
  });
  env.clusters.onChange(({ object, before, after }) => {
    // A pause also holds machines whose Machine is already gone.
    if (before?.spec?.paused && !after?.spec?.paused) keys().forEach(wake);
    else wakeCluster(object);
  });
  for (const informer of [...env.each("clusters"), env.machinePools, env.secrets])
    informer.onChange(({ object }) => wakeCluster(clusterOf(env, object)));
  env.inventory.onChange((container) => {
    for (const infraMachine of infraMachines.list()) {
      const { metadata } = infraMachine;
      // Its peers route to it.
      const near = container?.labels[LABEL.namespace] === metadata.namespace;
      if (!container || near || isContainerOf(infraMachine, container)) wake(keyOf(metadata));
    }
  });

  return {
    kind: family.machines.kind,
    keys,
    settled: () => operations.settled(),
    async reconcile(key, ctx) {
      const infraMachine = infraMachines.get(key);
      if (infraMachine && isWatched(env, infraMachine)) await reconcile(tools, infraMachine, ctx);
      else operations.forget(key);
    },
  };
};
