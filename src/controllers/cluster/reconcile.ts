import { familiesOf, isInitialized } from "../../api/cluster-facts.js";
import type { InfraCluster } from "../../api/kinds.js";
import { FINALIZER, LOAD_BALANCER_CONDITION as TYPE, OURS, STUCK_REASON } from "../../api/names.js";
import { serves } from "../../api/ownership.js";
import { clusterSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { keyOf, resourceOf } from "../../base/objects.js";
import { faulted, isTrue, met, type ConditionUpdate } from "../../kube/conditions.js";
import { stateOf } from "../containers.js";
import type { Environment } from "../environment.js";
import type { IngressController } from "../ingress/controller.js";
import type { Operations, Task } from "../operations.js";
import type { PolicyEnforcer } from "../policies/enforcer.js";
import { clusterOf, identityOf, loadBalancerOf, ownerCluster } from "../relations.js";
import type { ServiceBalancers } from "../services/balancers.js";
import type { Watches } from "../workload/watches.js";
import { ADD_ONS_TASK, applyAddOns } from "./add-ons.js";
import { createTask } from "./create.js";
import { awaitsCredentials, credentialsTask } from "./credentials.js";
import { decide, type Step } from "./decide.js";
import {
  endpointOf,
  hasMoved,
  identityToClaim,
  publicationsOf,
  publishedBy,
  publishes,
  zonesOf,
} from "./observe.js";
import { configureTask, connectTask, removeTask, restartTask } from "./tasks.js";
import type { Templates } from "./templates.js";
import { serveUdpPorts } from "./udp-ports.js";
import * as objects from "../objects.js";

interface ClusterReconciler {
  env: Environment;
  operations: Operations;
  /** Those of the container for UDP ports. */
  udpOperations: Operations;
  templates: Templates;
  balancers: ServiceBalancers;
  policies: PolicyEnforcer;
  ingress: IngressController;
  /** Those of them that follow workload clusters. */
  watches: readonly Watches[];
}

export async function reconcile(
  { env, operations, udpOperations, templates, balancers, policies, ingress, watches }: ClusterReconciler,
  infraCluster: InfraCluster,
  ctx: Context,
): Promise<void> {
  const key = keyOf(infraCluster.metadata);
  const cluster = ownerCluster(env, infraCluster);
  const scope = cluster && { env, infraCluster, cluster };
  const identity = cluster && identityOf(env, cluster, infraCluster);
  const container = loadBalancerOf(env, infraCluster);
  const { loadBalancer, failureDomains = await zonesOf(env, ctx) } = clusterSettings(infraCluster.spec);
  const hasEndpoint = infraCluster.spec?.controlPlaneEndpoint?.host !== undefined;
  const credentials = container && scope && credentialsTask(scope, container);
  const backup = operations.result(key, credentials)?.value === true && !(cluster && isInitialized(cluster));
  const tasks: Partial<Record<Step, Task>> = {
    remove: removeTask(env, infraCluster, () =>
      Promise.all([udpOperations, ...watches].map((each) => each.settled(key))),
    ),
    connect: connectTask(env, infraCluster),
    create: scope && identity && createTask(scope, identity),
    restart: container && restartTask(env, container),
    credentials,
    configure: container && scope && configureTask(scope, container, templates.of(infraCluster, ctx), backup),
  };
  const done = (task: Task | undefined): boolean => operations.result(key, task) !== undefined;
  const pausedBy = cluster ?? clusterOf(env, infraCluster);
  const step = decide({
    ...objects.lifecycleOf(infraCluster, pausedBy, FINALIZER.cluster, cluster !== undefined),
    engineDown: env.inventory.error !== undefined,
    removed: done(tasks.remove),
    outOfReach: tasks.connect !== undefined,
    disabled: loadBalancer?.disabled,
    loadBalancer: stateOf(container),
    creating: operations.isUnderWay(key, "create"),
    restarting: operations.isUnderWay(key, "restart"),
    otherPorts: container && scope && !publishes(container, publicationsOf(scope)),
    hasEndpoint,
    moved: container && scope && hasMoved(container, scope),
    awaitsCredentials: container && scope && !done(credentials) && awaitsCredentials(scope, container),
    configured: done(tasks.configure),
  });
  const task = tasks[step];
  const progress = task && operations.run(key, task, ctx);
  // One that could not be given its new ports still has to follow its members.
  const serving = step === "create" && progress?.error && container?.state === "running";
  const settled = serving || step === "configure" || step === "idle";

  operations.stopAllBut(key, [step, ...(serving ? ["configure"] : []), ...(settled ? [ADD_ONS_TASK] : [])]);
  if (serving && tasks.configure && !done(tasks.configure)) operations.run(key, tasks.configure, ctx);

  if (["ignore", "pause", "remove", "release"].includes(step))
    for (const each of [udpOperations, ...watches]) each.forget(key);
  const addOns = settled && scope && applyAddOns(scope, operations, ctx);
  const services = settled && scope ? balancers.follow(scope, ctx) : undefined;
  const enforced = settled && scope && policies.follow(scope, ctx);
  const routing = settled && scope ? ingress.follow(scope, ctx) : undefined;
  const udp = settled && scope ? serveUdpPorts(scope, udpOperations, ctx) : undefined;
  const listeners = [container, udp?.container]
    .flatMap((each) => (each ? publishedBy(each) : []))
    .filter((published) => loadBalancer?.ports?.some(({ port }) => port === published.port));
  const fields = {
    failureDomains,
    services,
    gateways: routing?.gateways,
    ports: listeners.length > 0 ? listeners : null,
  };

  const report = (condition: ConditionUpdate): Promise<void> => {
    const conditions = [
      ...objects.withReady([condition]),
      ...[addOns, enforced, routing?.condition].flatMap((each) => each || []),
    ];
    const provisioned =
      step === "idle" || (step !== "credentials" && hasEndpoint && container?.state === "running");
    const initialization = provisioned ? { provisioned } : undefined;
    return objects.writeStatus(env, infraCluster, { conditions, initialization, ...fields }, ctx);
  };
  const underWay = (reason: string, message: string): ConditionUpdate =>
    objects.progressCondition(TYPE, progress, reason, message);
  const available = udp?.progress?.error
    ? objects.progressCondition(TYPE, udp.progress, "NotAvailable", "")
    : met(TYPE, loadBalancer?.disabled ? "Disabled" : "Available");

  switch (step) {
    case "ignore":
    case "pause":
      return objects.skip(env, infraCluster, step, ctx);
    case "awaitEngine":
      return env.inventory.error && report(objects.engineCondition(TYPE, env.inventory.error));
    case "remove":
      return report(underWay("Deleting", "Removing the load balancer"));
    case "release":
      return objects.release(env, infraCluster, FINALIZER.cluster, ctx);
    case "claim": {
      const identified = scope && identityToClaim(scope);
      return (
        identified && objects.claim(env, infraCluster, { finalizer: FINALIZER.cluster, ...identified }, ctx)
      );
    }
    case "create":
    case "restart":
    case "credentials":
      return report(underWay("NotAvailable", "Starting the load balancer"));
    case "publish": {
      if (!scope || !container) return;
      const { host = container.addresses[familiesOf(scope.cluster)[0]], port } = endpointOf(scope);
      const metadata = { annotations: { [OURS.address]: serves(container, host) ? host : undefined } };
      const spec = { controlPlaneEndpoint: { host, port } };
      await env.client.patch(resourceOf(infraCluster), infraCluster, { metadata, spec }, ctx);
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
    case "idle":
      return report(available);
  }
}
