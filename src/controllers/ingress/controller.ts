import { familiesOf } from "../../api/cluster-facts.js";
import type { ClusterSettings, InfraClusterStatus } from "../../api/kinds.js";
import { DEFAULT_GATEWAY, INGRESS_CONDITION as TYPE } from "../../api/names.js";
import { clusterSettings } from "../../api/settings.js";
import { timestamp } from "../../base/clock.js";
import type { Context } from "../../base/context.js";
import { explain, ignoring } from "../../base/errors.js";
import { LABEL, type ClusterIdentity } from "../../base/labels.js";
import { keyOf, type KubeObject } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import { conditionOf, met, unmet, type ConditionUpdate } from "../../kube/conditions.js";
import { recordEvent } from "../../kube/events.js";
import type { HttpListener } from "../../loadbalancer/http.js";
import { ENDPOINTS_TABLE } from "../../network/endpoint-ports.js";
import type { PortRequest } from "../../network/ports.js";
import { gatewayName } from "../../runtime/names.js";
import type { Container } from "../../runtime/types.js";
import { publishedBy, type ClusterScope } from "../cluster/observe.js";
import { progressCondition } from "../objects.js";
import type { Progress, Task } from "../operations.js";
import { proxiesOf, proxyTask, removalTask, stepProxy } from "../proxies.js";
import { identityOf } from "../relations.js";
import { ensureTable } from "../workload/node-containers.js";
import { Watches, type Watch } from "../workload/watches.js";
import { defaultsTask } from "./defaults.js";
import { INGRESS_PORTS } from "./gateways.js";
import { observe, type Observed } from "./observe.js";
import { planRouting, type Plan } from "./plan.js";
import { statusChanges, type Serving } from "./status.js";

/** What is undefined stays as it is in the infra cluster's status. */
interface Routing {
  condition?: ConditionUpdate;
  gateways?: InfraClusterStatus["gateways"] | null;
}

interface IngressScope extends ClusterScope {
  identity: ClusterIdentity;
  watch: Watch;
  settings: NonNullable<ClusterSettings["ingress"]>;
}

const DEFAULT = keyOf(DEFAULT_GATEWAY);
const NOTHING: Plan = { balancers: new Map(), classes: [], gateways: [], routes: [], ingresses: [] };

/**
 * Ingresses, Gateways and HTTPRoutes, for each infra cluster that has `ingress`. The nodes' ports come first, then
 * HAProxy, then the statuses: what says that it is served, is.
 */
export class IngressController extends Watches {
  follow(cluster: ClusterScope, ctx: Context): Routing {
    const { env, infraCluster } = cluster;
    const { ingress: settings = {} } = clusterSettings(infraCluster.spec);
    const [containers, stored] = [proxiesOf(cluster, LABEL.gateway), conditionOf(infraCluster, TYPE)];
    if (!settings.enabled && containers.size === 0) {
      this.forget(keyOf(infraCluster.metadata));
      return { gateways: null, condition: stored && unmet(TYPE, "Disabled") };
    }
    const gatewayAPI = Boolean(settings.enabled && settings.gatewayAPI);
    const available = met(TYPE, gatewayAPI ? "ServingGateways" : "ServingIngresses");
    const current =
      stored?.reason === available.reason && stored.observedGeneration === infraCluster.metadata.generation;
    // Once it serves, it goes on serving while it catches up.
    const waiting = (message: string): Routing =>
      current ? {} : { condition: unmet(TYPE, "NotAvailable", message) };
    const [watch, identity] = [this.of(cluster, ctx), identityOf(env, cluster.cluster, infraCluster)];
    const seen = watch && observe(env, watch, gatewayAPI);
    if (!watch || !identity || !seen)
      return waiting(
        `Waiting for the cluster's API${gatewayAPI ? ", and for Gateway API's CRDs in it" : ""}`,
      );

    const scope = { ...cluster, identity, watch, settings };
    const plan = settings.enabled ? planRouting(seen) : NOTHING;
    const keys = [...new Set([...plan.balancers.keys(), ...containers.keys()])];
    const objects = [...seen.gatewayClasses, ...seen.gateways, ...seen.routes, ...seen.ingresses];
    watch.operations.keep(["", ...seen.nodes.map(({ name }) => name), ...keys, ...objects.map(operationKey)]);
    const defaults = settings.enabled ? defaultsTask(watch.client, seen, gatewayAPI) : undefined;
    watch.operations.stopAllBut("", defaults ? [defaults.name] : []);
    const first = [
      ...(defaults ? [watch.operations.run("", defaults, watch.life)] : []),
      ...forwardPorts(scope, seen),
    ];
    if (first.some(({ error }) => !error)) return waiting("Preparing the nodes");

    const steps = new Map(
      keys.map((key) => [key, stepBalancer(scope, key, containers.get(key), plan.balancers.get(key))]),
    );
    if ([...steps.values()].some((progress) => progress && !progress.error))
      return waiting("Starting the ingress");

    const serving = new Map(
      [...plan.balancers.keys()].map((key): [string, Serving] => {
        const error = (steps.get(key) ?? first[0])?.error;
        return [
          key,
          {
            address: containers.get(key)?.addresses[familiesOf(cluster.cluster)[0]],
            problem: error && explain(error),
          },
        ];
      }),
    );
    writeStatuses(watch, plan, serving, ctx);
    const failed = steps.get(DEFAULT) ?? first[0];
    const gateways = [...serving].map(([key, state]) => {
      const [[namespace = "", name = ""], container] = [key.split("/"), containers.get(key)];
      return { name, namespace, ...state, ports: container && publishedBy(container) };
    });
    return { gateways, condition: failed ? progressCondition(TYPE, failed, "NotAvailable", "") : available };
  }
}

/** Apart from a node's key, which has no slash, and a load balancer's, which has no space. */
function operationKey({ kind, metadata }: KubeObject): string {
  return `${kind} ${keyOf(metadata)}`;
}

function forwardPorts({ env, watch }: IngressScope, { nodes, backends }: Observed): Progress[] {
  return nodes.flatMap(
    (node) =>
      ensureTable(env, watch, node, ENDPOINTS_TABLE, backends.portsOf(node).chains(node.addresses)) ?? [],
  );
}

/** The default Gateway's two ports are published whether or not they are in use, so that its container can stay. */
function publicationsOf(
  { settings }: IngressScope,
  key: string,
  http: readonly HttpListener[],
): PortRequest[] {
  const { hostIP, hostPort, tlsHostPort } = settings;
  const fixed =
    key === DEFAULT
      ? [
          { containerPort: INGRESS_PORTS.HTTP, hostIP, hostPort },
          { containerPort: INGRESS_PORTS.HTTPS, hostIP, hostPort: tlsHostPort },
        ]
      : [];
  const others = http.filter(({ port }) => !fixed.some(({ containerPort }) => containerPort === port));
  return [...fixed, ...others.map(({ port }) => ({ containerPort: port }))];
}

/** Undefined once the container is as it should be. */
function stepBalancer(
  scope: IngressScope,
  key: string,
  container: Container | undefined,
  http: readonly HttpListener[] | undefined,
): Progress | undefined {
  const {
    identity,
    watch: { operations, life },
  } = scope;
  const mark = [LABEL.gateway, key] as const;
  const task = http
    ? proxyTask(scope, mark, container, {
        identity,
        name: gatewayName(identity, key),
        balancing: { ipv6: familiesOf(scope.cluster)[0] === "ipv6", backends: [], http },
        publish: publicationsOf(scope, key, http),
      })
    : container && removalTask(scope, mark, container);
  return stepProxy(operations, key, task, life);
}

function writeStatuses(
  { client, operations, life }: Watch,
  plan: Plan,
  serving: ReadonlyMap<string, Serving>,
  ctx: Context,
): void {
  const ensure = (object: KubeObject, task: Task): unknown =>
    operations.ensure(operationKey(object), task, life);
  for (const { resource, object, status } of statusChanges(plan, serving, timestamp(ctx.clock)))
    ensure(object, {
      name: "status",
      input: digest([object.metadata.resourceVersion, status]),
      // After a conflict, the object's change brings us back here.
      work: (within) =>
        client.patchStatus(resource, object, status, within).catch(ignoring("NotFound", "Conflict")),
    });
  for (const { ingress, problems } of plan.ingresses) {
    const occurrence = { type: "Warning", reason: "NotAllServed", message: problems.join(" ") } as const;
    ensure(ingress, {
      name: "event",
      input: digest([ingress.metadata.uid, problems]),
      work: (within) =>
        Promise.resolve(problems.length > 0 && recordEvent(client, ingress, occurrence, within)),
    });
  }
}
