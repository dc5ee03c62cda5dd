import { isDeepStrictEqual } from "node:util";
import { DEFAULT_GATEWAY } from "../../api/names.js";
import { keyOf, type Condition, type KubeObject, type Resource } from "../../base/objects.js";
import { INGRESSES } from "../../kube/builtins.js";
import { met, unmet, withConditions, type ConditionUpdate } from "../../kube/conditions.js";
import { CONTROLLER, GATEWAY_CLASSES, GATEWAY_GROUP, GATEWAYS, HTTP_ROUTES } from "./gateway-api.js";
import { classCondition, INGRESS_PORTS, type GatewayPlan } from "./gateways.js";
import type { IngressPlan } from "./ingresses.js";
import type { Plan } from "./plan.js";
import type { RoutePlan } from "./routes.js";

/** How a load balancer is doing. */
export interface Serving {
  address?: string;
  /** Why it does not serve the present routes. */
  problem?: string;
}

export interface StatusChange {
  resource: Resource;
  object: KubeObject & { status?: object };
  /** A merge patch. */
  status: object;
}

/** In an Ingress's status, which has no room for a message. Its Events have that. */
const NOT_SERVED = "capd.cluster.x-k8s.io/NotAllServed";

/** Those that differ from what is stored. Whatever other controllers have written stays. */
export function statusChanges(
  plan: Plan,
  serving: ReadonlyMap<string, Serving>,
  now: string,
): StatusChange[] {
  const dated: Dating = (object, stored, updates) =>
    withConditions({ ...object, status: { conditions: stored } }, updates, now);
  const wanted: StatusChange[] = [
    ...plan.classes.map((object) => ({
      resource: GATEWAY_CLASSES,
      object,
      status: { conditions: dated(object, object.status?.conditions, [classCondition(object)]) },
    })),
    ...plan.gateways.map((each) => gatewayStatus(each, serving.get(keyOf(each.gateway.metadata)), dated)),
    ...plan.routes.flatMap((each) => routeStatus(each, dated) ?? []),
    ...plan.ingresses.flatMap((each) => ingressStatus(each, serving.get(keyOf(DEFAULT_GATEWAY))) ?? []),
  ];
  return wanted.filter(({ object, status }) => {
    const stored = new Map(Object.entries(object.status ?? {}));
    return Object.entries(status).some(
      ([field, value]) => !isDeepStrictEqual(value, stored.get(field) ?? null),
    );
  });
}

type Dating = (
  object: KubeObject,
  stored: Condition[] | undefined,
  updates: readonly ConditionUpdate[],
) => Condition[];

function gatewayStatus(
  { gateway, accepted, listeners }: GatewayPlan,
  serving: Serving | undefined,
  dated: Dating,
): StatusChange {
  const programmed = (valid: boolean): ConditionUpdate => {
    if (!valid || !serving)
      return unmet("Programmed", "Invalid", "It is not served: see the other conditions.");
    return serving.problem
      ? unmet("Programmed", "Pending", serving.problem)
      : met("Programmed", "Programmed");
  };
  const { conditions, listeners: stored = [] } = gateway.status ?? {};
  const status = {
    addresses: serving?.address ? [{ type: "IPAddress", value: serving.address }] : null,
    conditions: dated(gateway, conditions, [accepted, programmed(listeners.some(({ valid }) => valid))]),
    listeners: listeners.map(({ spec: { name }, takesRoutes, routes, valid, conditions: own }) => ({
      name,
      supportedKinds: takesRoutes ? [{ group: GATEWAY_GROUP, kind: "HTTPRoute" }] : [],
      attachedRoutes: routes.size,
      conditions: dated(gateway, stored.find((each) => each.name === name)?.conditions, [
        ...own,
        programmed(valid),
      ]),
    })),
  };
  return { resource: GATEWAYS, object: gateway, status };
}

function routeStatus({ route, parents }: RoutePlan, dated: Dating): StatusChange | undefined {
  const stored = route.status?.parents ?? [];
  const own = stored.filter(({ controllerName }) => controllerName === CONTROLLER);
  const entries = parents.map(({ parentRef, conditions }) => ({
    parentRef,
    controllerName: CONTROLLER,
    conditions: dated(
      route,
      own.find((each) => isDeepStrictEqual(each.parentRef, parentRef))?.conditions,
      conditions,
    ),
  }));
  // Only ours are compared, or two controllers would take turns to reorder the list.
  if (isDeepStrictEqual(entries, own)) return undefined;
  const status = { parents: [...stored.filter((each) => !own.includes(each)), ...entries] };
  return { resource: HTTP_ROUTES, object: route, status };
}

function ingressStatus(
  { ingress, served, certificates, problems }: IngressPlan,
  serving: Serving | undefined,
): StatusChange | undefined {
  const ip = serving?.address;
  const stored = ingress.status?.loadBalancer?.ingress;
  if (!ip || !served) {
    const ours = stored?.some((each) => each.ip === ip) && ip;
    return ours
      ? { resource: INGRESSES, object: ingress, status: { loadBalancer: { ingress: null } } }
      : undefined;
  }
  const ports = [INGRESS_PORTS.HTTP, ...(certificates.length > 0 ? [INGRESS_PORTS.HTTPS] : [])].map(
    (port) => ({
      port,
      protocol: "TCP",
      ...((problems.length > 0 || serving.problem) && { error: NOT_SERVED }),
    }),
  );
  return { resource: INGRESSES, object: ingress, status: { loadBalancer: { ingress: [{ ip, ports }] } } };
}
