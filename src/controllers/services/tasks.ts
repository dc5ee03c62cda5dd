import { OURS } from "../../api/names.js";
import { ignoring } from "../../base/errors.js";
import { LABEL, type ClusterIdentity } from "../../base/labels.js";
import { SERVICES, type Service } from "../../kube/builtins.js";
import { objectPath, type KubeClient } from "../../kube/client.js";
import { recordEvent } from "../../kube/events.js";
import { serviceBalancerName } from "../../runtime/names.js";
import type { Container } from "../../runtime/types.js";
import { backendsOf } from "../cluster/decide.js";
import { nodesOf, type ClusterScope } from "../cluster/observe.js";
import type { Task } from "../operations.js";
import { CONFIGURE, proxyTask, removalTask } from "../proxies.js";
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
  const { identity, key, service, container, plan } = scope;
  const mark = [LABEL.service, key] as const;
  const warning = plan?.problem ? [warnTask(scope, plan.problem)] : [];
  if (!plan?.ports.length)
    return [
      ...warning,
      ...addressTasks(scope, undefined),
      ...(container ? [removalTask(scope, mark, container)] : []),
    ];
  const backends = backendsOf(nodesOf(scope, plan.family));
  const listeners = plan.ports.map((port) => ({ ...port, backends }));
  const task = proxyTask(scope, mark, container, {
    identity,
    name: serviceBalancerName(identity, key),
    balancing: { ipv6: plan.family === "ipv6", backends: [], listeners },
    publish: plan.ports.map(({ port, protocol }) => ({ containerPort: port, protocol })),
    address: service?.metadata.annotations?.[OURS.address],
  });
  const serving = task.name === CONFIGURE ? container : undefined;
  return [...warning, task, ...(serving ? addressTasks(scope, serving.addresses[plan.family]) : [])];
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
