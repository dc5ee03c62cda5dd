import type { Cluster } from "../../api/core.js";
import { isSimulated } from "../../api/settings.js";
import { controllerFor, type ControllerFactory } from "../controller.js";
import { IngressController } from "../ingress/controller.js";
import { isWatched } from "../objects.js";
import { Operations } from "../operations.js";
import { PolicyEnforcer } from "../policies/enforcer.js";
import { clusterOf, infraMachineOf, isExternallyManaged, keyIn, relatedCluster } from "../relations.js";
import { ServiceBalancers } from "../services/balancers.js";
import { clusterReachedBy } from "../workload/connection.js";
import { reconcile } from "./reconcile.js";
import { Templates } from "./templates.js";

export const clusterController: ControllerFactory = (env, family, enqueue) => {
  const operations = new Operations(enqueue);
  const templates = new Templates(env.client, enqueue);
  const balancers = new ServiceBalancers(env, enqueue);
  const policies = new PolicyEnforcer(env, enqueue);
  const ingress = new IngressController(env, enqueue);
  const udpOperations = new Operations(enqueue);
  const watches = [balancers, policies, ingress];
  const reconciler = { env, operations, udpOperations, templates, balancers, policies, ingress, watches };
  const controller = controllerFor(env.infra(family.clusters), enqueue, {
    kind: family.clusters.kind,
    manages: (infraCluster) => isWatched(env, infraCluster) && !isExternallyManaged(infraCluster),
    reconcile: (infraCluster, ctx) => reconcile(reconciler, infraCluster, ctx),
    forget: (key) =>
      [operations, udpOperations, templates, ...watches].forEach((memory) => memory.forget(key)),
    retry: (key) => operations.retry(key),
    settled: () => Promise.all([operations, udpOperations, ...watches].map((work) => work.settled())),
  });
  const enqueueFor = (cluster: Cluster | undefined): void => {
    const key = cluster && keyIn(family.clusters, cluster, cluster.spec?.infrastructureRef);
    if (key) enqueue(key);
  };
  env.clusters.onChange(({ object }) => enqueueFor(object));
  env.secrets.onChange(({ object }) => enqueueFor(clusterReachedBy(env, object)));
  // A simulated machine is no backend.
  env.machines.onChange(
    ({ object }) => isSimulated(infraMachineOf(env, object)) || enqueueFor(clusterOf(env, object)),
  );
  for (const informer of env.each("machines"))
    informer.onChange(({ object }) => isSimulated(object) || enqueueFor(clusterOf(env, object)));
  // They may name a driver of devices.
  for (const informer of [...env.each("machineTemplates"), ...env.each("pools")])
    informer.onChange(({ object }) => enqueueFor(relatedCluster(env, object)));
  for (const inventory of [env.inventory, env.planeParts]) inventory?.onChange(controller.enqueueAll);
  return controller;
};
