import * as objects from "../objects.js";
import type { Cluster } from "../../api/core.js";
import { isSimulated } from "../../api/settings.js";
import { keyOf } from "../../base/objects.js";
import type { ControllerFactory } from "../environment.js";
import { Operations } from "../operations.js";
import { clusterOf, infraMachineOf, isExternallyManaged, keyIn } from "../relations.js";
import { ServiceBalancers } from "../services/balancers.js";
import { clusterReachedBy } from "../workload/connections.js";
import { reconcile } from "./reconcile.js";
import { Templates } from "./templates.js";

export const clusterController: ControllerFactory = (env, family, wake) => {
  const infraClusters = env.infra(family.clusters);
  const tools = {
    env,
    operations: new Operations(wake),
    templates: new Templates(env.client, wake),
    balancers: new ServiceBalancers(env, wake),
  };
  const keys = (): string[] => infraClusters.list().map(({ metadata }) => keyOf(metadata));
  const forget = (key: string): void => {
    tools.operations.forget(key);
    tools.templates.forget(key);
    tools.balancers.forget(key);
  };
  const wakeFor = (cluster: Cluster | undefined): void => {
    const key = cluster && keyIn(family.clusters, cluster, cluster.spec?.infrastructureRef);
    if (key) wake(key);
  };
  infraClusters.onChange(({ object, before, after }) => {
    if (before?.metadata.uid !== after?.metadata.uid) forget(keyOf(object.metadata));
    if (objects.asksForRetry(before, after)) tools.operations.retry(keyOf(object.metadata));
    wake(keyOf(object.metadata));
  });
  env.clusters.onChange(({ object }) => wakeFor(object));
  env.secrets.onChange(({ object }) => wakeFor(clusterReachedBy(env, object)));
  // A simulated machine is no backend.
  env.machines.onChange(
    ({ object }) => isSimulated(infraMachineOf(env, object)) || wakeFor(clusterOf(env, object)),
  );
  for (const informer of env.each("machines"))
    informer.onChange(({ object }) => isSimulated(object) || wakeFor(clusterOf(env, object)));
  for (const inventory of [env.inventory, env.planeParts]) inventory?.onChange(() => keys().forEach(wake));
  return {
    kind: family.clusters.kind,
    keys,
    async settled() {
      await Promise.all([tools.operations.settled(), tools.balancers.settled()]);
    },
    async reconcile(key, ctx) {
      const infraCluster = infraClusters.get(key);
      if (infraCluster && objects.isWatched(env, infraCluster) && !isExternallyManaged(infraCluster))
        await reconcile(tools, infraCluster, ctx);
      else forget(key);
    },
  };
};
