import { familiesOf } from "../../api/cluster-facts.js";
import { CLUSTERS } from "../../api/core.js";
import type { InfraCluster } from "../../api/kinds.js";
import { FINALIZER, LOAD_BALANCER_CONDITION as TYPE, OURS, STUCK_REASON } from "../../api/names.js";
import { serves } from "../../api/ownership.js";
import { clusterSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { keyOf, ownerOf, resourceOf, siblingKey } from "../../base/objects.js";
import { faulted, isTrue, met, readyFrom, type Verdict } from "../../kube/conditions.js";
import { Environment } from "../environment.js";
import { Operations, type Task } from "../operations.js";
import { clusterOf, identityOf, loadBalancerOf } from "../relations.js";
import type { ServiceBalancers } from "../services/balancers.js";
import { createTask } from "./create.js";
import { decide, type Step } from "./decide.js";
import { endpointOf, hasMoved, identityToClaim, publicationsOf, publishedBy, publishes } from "./observe.js";
import { configureTask, connectTask, removeTask, reviveTask } from "./tasks.js";
import { Templates } from "./templates.js";
import * as objects from "../objects.js";

export interface Tools {
  env: Environment;
  operations: Operations;
  templates: Templates;
  balancers: ServiceBalancers;
}

export async function reconcile(
  { env, operations, templates, balancers }: Tools,
  infraCluster: InfraCluster,
  ctx: Context,
): Promise<void> {
  const key = keyOf(infraCluster.metadata);
  const cluster = env.clusters.get(siblingKey(infraCluster, ownerOf(infraCluster, CLUSTERS)?.name ?? ""));
  const identity = cluster && identityOf(env, cluster, infraCluster);
  const container = loadBalancerOf(env, infraCluster);
  const { loadBalancer, failureDomains = null } = clusterSettings(infraCluster.spec);
  const hasEndpoint = infraCluster.spec?.controlPlaneEndpoint?.host !== undefined;
  const tasks: Partial<Record<Step, Task>> = {
    remove: removeTask(env, infraCluster, () => balancers.settled(key)),
    connect: connectTask(env, infraCluster),
    create: identity && createTask(env, infraCluster, cluster, identity),
    revive: container && reviveTask(env, container),
    configure:
      container &&
      cluster &&
      configureTask(env, infraCluster, cluster, container, templates.of(infraCluster, ctx)),
  };
  const done = (task: Task | undefined): boolean =>
    task !== undefined && operations.result(key, task) !== undefined;
  const step = decide({
    ...objects.standingOf(
      infraCluster,
      cluster ?? clusterOf(env, infraCluster),
      FINALIZER.cluster,
      cluster !== undefined,
    ),
    hasId: OURS.id in (infraCluster.metadata.annotations ?? {}),
    engineDown: env.inventory.error !== undefined,
    removed: done(tasks.remove),
    outOfReach: tasks.connect !== undefined,
    disabled: loadBalancer?.disabled,
    loadBalancer: container?.state,
    creating: operations.isUnderWay(key, "create"),
    reviving: operations.isUnderWay(key, "revive"),
    otherPorts: container && cluster && !publishes(container, publicationsOf(env, infraCluster, cluster)),
    hasEndpoint,
    moved: container && cluster && hasMoved(container, infraCluster, cluster),
    configured: done(tasks.configure),
  });
  const task = tasks[step];
  const progress = task && operations.run(key, task, ctx);
  // One that could not be given its new ports still has to follow its members.
  const serving = step === "create" && progress?.error && container?.state === "running";
  operations.stopAllBut(key, serving ? [step, "configure"] : [step]);
  if (serving && tasks.configure && !done(tasks.configure)) operations.run(key, tasks.configure, ctx);

  if (["ignore", "pause", "remove", "release"].includes(step)) balancers.forget(key);
  const settled = serving || step === "configure" || step === "rest";
  const services = settled && cluster ? balancers.follow(infraCluster, cluster, ctx) : undefined;
  const listeners = (container ? publishedBy(container) : []).filter((published) =>
    loadBalancer?.ports?.some(({ port }) => port === published.port),
  );
  const fields = { failureDomains, services, ports: listeners.length > 0 ? listeners : null };

  const report = (verdict: Verdict): Promise<void> => {
    const verdicts = [verdict, readyFrom([verdict]), objects.pausedVerdict(false)];
    const provisioned = step === "rest" || (hasEndpoint && container?.state === "running");
    const initialization = provisioned ? { provisioned } : undefined;
    return objects.writeStatus(env, infraCluster, { verdicts, initialization, ...fields }, ctx);
  };
  const underWay = (reason: string, message: string): Verdict =>
    objects.progressVerdict(TYPE, progress, reason, message);
  const available = met(TYPE, loadBalancer?.disabled ? "Disabled" : "Available");

  switch (step) {
    case "ignore":
    case "pause":
      return objects.hold(env, infraCluster, step, ctx);
    case "awaitEngine":
      return env.inventory.error && report(objects.engineVerdict(TYPE, env.inventory.error));
    case "remove":
      return report(underWay("Deleting", "Removing the load balancer"));
    case "release":
      return objects.release(env, infraCluster, FINALIZER.cluster, ctx);
    case "claim": {
      const mark = cluster && {
        finalizer: FINALIZER.cluster,
        ...identityToClaim(env, infraCluster, cluster),
      };
      return mark && objects.claim(env, infraCluster, mark, ctx);
    }
    case "create":
    case "revive":
      return report(underWay("NotAvailable", "Starting the load balancer"));
    case "publish": {
      if (!cluster || !container) return;
      const { host = container.addresses[familiesOf(cluster)[0]], port } = endpointOf(infraCluster, cluster);
      await env.client.patch(
        resourceOf(infraCluster),
        infraCluster,
        {
          metadata: { annotations: { [OURS.address]: serves(container, host) ? host : undefined } },
          spec: { controlPlaneEndpoint: { host, port } },
        },
        ctx,
      );
      return;
    }
    case "moved": {
      const message = `The load balancer has come back under another address than the endpoint ${infraCluster.spec?.controlPlaneEndpoint?.host}, which cannot change. Its network keeps no fixed addresses. Delete the cluster and create it again.`;
      return report(faulted(TYPE, STUCK_REASON.addressLost, message));
    }
    case "connect":
    case "configure":
      // It goes on serving meanwhile.
      if (!progress?.error && isTrue(infraCluster, TYPE)) return report(available);
      return report(underWay("NotAvailable", "Configuring the load balancer"));
    case "rest":
      return report(available);
  }
}
