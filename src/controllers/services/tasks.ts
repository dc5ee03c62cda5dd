import { OURS } from "../../api/names.js";
import { isServiceBalancerOf } from "../../api/ownership.js";
import { clusterSettings } from "../../api/settings.js";
import { uninterruptible, type Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { LABEL, type ClusterIdentity } from "../../base/labels.js";
import { digest } from "../../base/text.js";
import { SERVICES, type Service } from "../../kube/builtins.js";
import { objectPath, type KubeClient } from "../../kube/client.js";
import { recordEvent } from "../../kube/events.js";
import type { Balancing } from "../../loadbalancer/config.js";
import {
  configureLoadBalancer,
  launchLoadBalancer,
  loadBalancerImage,
} from "../../loadbalancer/container.js";
import { serviceBalancerName } from "../../runtime/names.js";
import type { Container } from "../../runtime/types.js";
import { backendsOf } from "../cluster/decide.js";
import { nodesOf, type ClusterScope } from "../cluster/observe.js";
import { restartTask } from "../cluster/tasks.js";
import { bootOf, createContainer, nameTaken, removeContainers } from "../containers.js";
import { loginsOf } from "../logins.js";
import type { Task } from "../operations.js";
import { networkOf } from "../relations.js";
import type { ServicePlan } from "./plan.js";

/** One Service and its load balancer, either of which may be missing. */
export interface ServiceScope extends ClusterScope {
  identity: ClusterIdentity;
  /** Of the workload cluster. */
  client: KubeClient;
  /** `NAMESPACE/NAME`. */
  key: string;
  service?: Service;
  container?: Container;
  /** Absent if the Service is not ours to serve. */
  plan?: ServicePlan;
}

/** All that is still to do for it, in order. The container goes last, since it is what leads us to the Service. */
export function tasksFor(scope: ServiceScope): Task[] {
  const { env, container, plan } = scope;
  const warning = plan?.problem ? [warnTask(scope, plan.problem)] : [];
  if (!plan?.ports.length)
    return [...warning, ...addressTasks(scope, undefined), ...(container ? [removeTask(scope)] : [])];
  const backends = backendsOf(nodesOf(scope, plan.family));
  const listeners = plan.ports.map((port) => ({ ...port, backends }));
  const balancing = { ipv6: plan.family === "ipv6", backends: [], listeners };
  const wanted = plan.ports.map(({ port }) => port);
  const published = container?.ports.map(({ containerPort }) => containerPort) ?? [];
  const fits = wanted.length === published.length && wanted.every((port) => published.includes(port));
  if (!container || container.state === "created") return [...warning, createTask(scope, balancing, wanted)];
  // A container's published ports cannot change.
  if (!fits) return [removeTask(scope)];
  if (container.state !== "running") return [restartTask(env, container)];
  const configure: Task = {
    name: "configure",
    input: digest([bootOf(container), balancing]),
    work: (ctx) => configureLoadBalancer(env.runtime, container.name, balancing, uninterruptible(ctx)),
  };
  return [...warning, configure, ...addressTasks(scope, container.addresses[plan.family])];
}

function owns({ infraCluster, key }: ServiceScope): (container: Container) => boolean {
  return (container) =>
    isServiceBalancerOf(infraCluster, container) && container.labels[LABEL.service] === key;
}

function removeTask(scope: ServiceScope): Task {
  return {
    name: "remove",
    input: scope.container?.id,
    work: (ctx) => removeContainers(scope.env, owns(scope), ctx),
  };
}

/** One that is made again asks for the old address. Its host ports follow from its name. */
function createTask(scope: ServiceScope, balancing: Balancing, publish: readonly number[]): Task {
  const { env, infraCluster, identity, key, service, plan } = scope;
  const name = serviceBalancerName(identity, key);
  const image = loadBalancerImage(clusterSettings(infraCluster.spec).loadBalancer);
  const launch = async (ctx: Context): Promise<Container> => {
    const network = networkOf(env, infraCluster);
    const before = service?.metadata.annotations?.[OURS.address];
    const members = await env.runtime.networkMembers(network, ctx);
    const address = members.some((held) => held[plan?.family ?? "ipv4"] === before) ? undefined : before;
    const ports = publish.map((containerPort) => ({ containerPort }));
    const request = { cluster: identity, service: key, image, network, balancing, address, publish: ports };
    return launchLoadBalancer(env.runtime, request, ctx);
  };
  return {
    name: "create",
    input: digest([image, publish]),
    async work(ctx, report) {
      const logins = await loginsOf(env, infraCluster, ctx);
      const creation = { name, image, logins, isOurs: owns(scope), launch: () => launch(ctx) };
      if (!(await createContainer(env, creation, report, ctx))) throw nameTaken(name);
    },
  };
}

/** The annotation says that the address is ours, so the two are written together. Another's address stays. */
function addressTasks({ client, service }: ServiceScope, address: string | undefined): Task[] {
  if (!service) return [];
  const { annotations, resourceVersion } = service.metadata;
  const [noted, shown] = [annotations?.[OURS.address], service.status?.loadBalancer?.ingress?.[0]?.ip];
  if (noted === address && (!address || shown === address)) return [];
  // As a proxy's, or kube-proxy would take the address for itself.
  const ingress = address ? [{ ip: address, ipMode: "Proxy" }] : shown === noted ? null : undefined;
  const body = {
    metadata: { resourceVersion, annotations: { [OURS.address]: address ?? null } },
    status: { loadBalancer: { ingress } },
  };
  const path = `${objectPath(SERVICES, service.metadata)}/status`;
  const request = { method: "PATCH", path, body, contentType: "application/merge-patch+json" } as const;
  return [
    {
      name: "address",
      input: `${resourceVersion} ${address}`,
      work: (ctx) => client.transport.json(request, ctx).catch(ignoring("NotFound")),
    },
  ];
}

function warnTask({ client, service }: ServiceScope, message: string): Task {
  const occurrence = { type: "Warning", reason: "UnsupportedByLoadBalancer", message } as const;
  return {
    name: "warn",
    input: message,
    work: (ctx) => Promise.resolve(service && recordEvent(client, service, occurrence, ctx)),
  };
}
