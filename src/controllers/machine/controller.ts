import type { Cluster } from "../../api/core.js";
import { DOCKER_MACHINES } from "../../api/kinds.js";
import { isDeleting, keyOf } from "../../base/objects.js";
import { LABEL } from "../../base/labels.js";
import type { ControllerFactory } from "../environment.js";
import { isWatched } from "../objects.js";
import { Operations } from "../operations.js";
import { clusterOf, dockerMachineKey, machinesOf } from "../relations.js";
import { isContainerOf } from "../../api/ownership.js";
import { Workloads } from "../workload/connections.js";
import { reconcile } from "./reconcile.js";

export const machineController: ControllerFactory = (env, wake) => {
  const keys = (): string[] => env.dockerMachines.list().map(({ metadata }) => keyOf(metadata));
  const wakeCluster = (cluster: Cluster | undefined): void => {
    for (const key of cluster ? machinesOf(env, cluster).map(dockerMachineKey) : []) if (key) wake(key);
  };
  const operations = new Operations(wake);
  const tools = { env, operations, workloads: new Workloads(env, wakeCluster) };

  env.dockerMachines.onChange(({ object, before, after }) => {
    if (before?.metadata.uid !== after?.metadata.uid) operations.forget(keyOf(object.metadata));
    wake(keyOf(object.metadata));
  });
  env.machines.onChange(({ object, before, after }) => {
    const key = dockerMachineKey(object);
    if (key) wake(key);
    // Whether the control plane takes Pods depends on the other Machines.
    if (!before || !after || isDeleting(before) !== isDeleting(after)) wakeCluster(clusterOf(env, object));
  });
  env.clusters.onChange(({ object, before, after }) => {
    // A pause also holds DockerMachines whose Machine is already gone.
    if (before?.spec?.paused && !after?.spec?.paused) keys().forEach(wake);
    else wakeCluster(object);
  });
  env.dockerClusters.onChange(({ object }) => wakeCluster(clusterOf(env, object)));
  env.secrets.onChange(({ object }) => wakeCluster(clusterOf(env, object)));
  env.inventory.onChange((container) => {
    for (const dockerMachine of env.dockerMachines.list()) {
      const { metadata } = dockerMachine;
      // Its peers route to it.
      const near = container?.labels[LABEL.namespace] === metadata.namespace;
      if (!container || near || isContainerOf(dockerMachine, container)) wake(keyOf(metadata));
    }
  });

  return {
    kind: DOCKER_MACHINES.kind,
    keys,
    settled: () => operations.settled(),
    async reconcile(key, ctx) {
      const dockerMachine = env.dockerMachines.get(key);
      if (dockerMachine && isWatched(env, dockerMachine)) await reconcile(tools, dockerMachine, ctx);
      else operations.forget(key);
    },
  };
};
