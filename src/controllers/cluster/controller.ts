import { familiesOf, isControlPlane } from "../../api/cluster-facts.js";
import { CLUSTERS, type Cluster } from "../../api/core.js";
import { DOCKER_CLUSTERS, type DockerCluster } from "../../api/kinds.js";
import { FINALIZER, LOAD_BALANCER_CONDITION as TYPE, OURS } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { isDeleting, keyOf, ownerOf, siblingKey } from "../../base/objects.js";
import { isTrue, met, readyFrom, unmet, type Verdict } from "../../kube/conditions.js";
import type { ControllerFactory, Environment } from "../environment.js";
import * as objects from "../objects.js";
import { Operations, type Task } from "../operations.js";
import {
  clusterOf,
  dockerClusterKey,
  identityOf,
  isExternallyManaged,
  loadBalancerOf,
} from "../relations.js";
import { decide } from "./decide.js";
import { endpointOf, identityToClaim } from "./observe.js";
import { configureTask, createTask, removeTask, reviveTask } from "./tasks.js";

export const clusterController: ControllerFactory = (env, wake) => {
  const operations = new Operations(wake);
  const keys = (): string[] => env.dockerClusters.list().map(({ metadata }) => keyOf(metadata));
  const wakeFor = (cluster: Cluster | undefined): void => {
    const key = cluster && dockerClusterKey(cluster);
    if (key) wake(key);
  };
  env.dockerClusters.onChange(({ object, before, after }) => {
    if (before?.metadata.uid !== after?.metadata.uid) operations.forget(keyOf(object.metadata));
    wake(keyOf(object.metadata));
  });
  env.clusters.onChange(({ object }) => wakeFor(object));
  env.machines.onChange(({ object }) => isControlPlane(object) && wakeFor(clusterOf(env, object)));
  env.dockerMachines.onChange(({ object }) => wakeFor(clusterOf(env, object)));
  env.inventory.onChange(() => keys().forEach(wake));

  return {
    kind: DOCKER_CLUSTERS.kind,
    keys,
    settled: () => operations.settled(),
    async reconcile(key, ctx) {
      const dockerCluster = env.dockerClusters.get(key);
      if (dockerCluster && objects.isWatched(env, dockerCluster) && !isExternallyManaged(dockerCluster)) {
        await reconcile(env, operations, dockerCluster, ctx);
      } else operations.forget(key);
    },
  };
};

async function reconcile(
  env: Environment,
  operations: Operations,
  dockerCluster: DockerCluster,
  ctx: Context,
): Promise<void> {
  const key = keyOf(dockerCluster.metadata);
  const cluster = env.clusters.get(siblingKey(dockerCluster, ownerOf(dockerCluster, CLUSTERS)?.name ?? ""));
  const identity = cluster && identityOf(env, cluster, dockerCluster);
  const container = loadBalancerOf(env, dockerCluster);
  const hasEndpoint = dockerCluster.spec?.controlPlaneEndpoint?.host !== undefined;
  const tasks: Partial<Record<string, Task>> = {
    remove: removeTask(env, dockerCluster),
    create: identity && createTask(env, dockerCluster, cluster, identity),
    revive: container && reviveTask(env, container),
    configure: container && cluster && configureTask(env, dockerCluster, cluster, container),
  };
  const done = (task: Task | undefined): boolean =>
    task !== undefined && operations.result(key, task) !== undefined;
  const step = decide({
    owned: cluster !== undefined,
    paused: objects.isPaused(dockerCluster, cluster ?? clusterOf(env, dockerCluster)),
    deleting: isDeleting(dockerCluster),
    hasFinalizer: objects.hasFinalizer(dockerCluster, FINALIZER.cluster),
    hasId: OURS.id in (dockerCluster.metadata.annotations ?? {}),
    engineDown: env.inventory.error !== undefined,
    removed: done(tasks.remove),
    loadBalancer: container?.state,
    hasEndpoint,
    configured: done(tasks.configure),
  });

  operations.stopAllBut(key, [step]);
  const task = tasks[step];
  const progress = task && operations.run(key, task, ctx);
  const report = (verdict: Verdict): Promise<void> => {
    const verdicts = [verdict, readyFrom([verdict]), objects.pausedVerdict(false)];
    const initialization = hasEndpoint && container?.state === "running" ? { provisioned: true } : undefined;
    const failureDomains = dockerCluster.spec?.failureDomains ?? null;
    return objects.writeStatus(
      env,
      DOCKER_CLUSTERS,
      dockerCluster,
      { verdicts, initialization, failureDomains },
      ctx,
    );
  };
  const underWay = (reason: string, message: string): Verdict =>
    progress?.error
      ? objects.failureVerdict(TYPE, progress.error, reason)
      : unmet(TYPE, reason, progress?.message ?? message);

  switch (step) {
    case "ignore":
      return;
    case "pause":
      return objects.writeStatus(
        env,
        DOCKER_CLUSTERS,
        dockerCluster,
        { verdicts: [objects.pausedVerdict(true)] },
        ctx,
      );
    case "awaitEngine":
      return env.inventory.error && report(objects.engineVerdict(TYPE, env.inventory.error));
    case "remove":
      return report(underWay("Deleting", "Removing the load balancer"));
    case "release":
      return objects.release(env, DOCKER_CLUSTERS, dockerCluster, FINALIZER.cluster, ctx);
    case "claim": {
      const mark = cluster && {
        finalizer: FINALIZER.cluster,
        ...identityToClaim(env, dockerCluster, cluster),
      };
      return mark && objects.claim(env, DOCKER_CLUSTERS, dockerCluster, mark, ctx);
    }
    case "create":
    case "revive":
      return report(underWay("NotAvailable", "Starting the load balancer"));
    case "publish": {
      if (!cluster || !container) return;
      const { host = container.addresses[familiesOf(cluster)[0]], port } = endpointOf(dockerCluster, cluster);
      await env.client.patch(
        DOCKER_CLUSTERS,
        dockerCluster,
        { spec: { controlPlaneEndpoint: { host, port } } },
        ctx,
      );
      return;
    }
    case "configure":
      // It goes on serving while it takes a change of members.
      if (!progress?.error && isTrue(dockerCluster, TYPE)) return report(met(TYPE, "Available"));
      return report(underWay("NotAvailable", "Configuring the load balancer"));
    case "rest":
      return report(met(TYPE, "Available"));
  }
}
