import { keyOf } from "../../base/objects.js";
import { met, unmet, type ConditionUpdate } from "../../kube/conditions.js";
import { selects } from "../../kube/selectors.js";
import { GATEWAY_GROUP, type HttpRoute, type ParentReference } from "./gateway-api.js";
import type { GatewayPlan, ListenerPlan } from "./gateways.js";
import type { Observed } from "./observe.js";
import { rulesOf, type RouteRules } from "./route-rules.js";

/** What each of its parents that is ours has to say of a route. */
export interface RoutePlan {
  route: HttpRoute;
  parents: { parentRef: ParentReference; conditions: ConditionUpdate[] }[];
}

/** Adds its rules to the listeners that take it. */
export function attachRoute(
  route: HttpRoute,
  gateways: ReadonlyMap<string, GatewayPlan>,
  seen: Observed,
): RoutePlan {
  let found: RouteRules | undefined;
  const parents = (route.spec.parentRefs ?? []).flatMap((parentRef) => {
    const { group = GATEWAY_GROUP, kind = "Gateway", name, namespace = route.metadata.namespace } = parentRef;
    const parent =
      group === GATEWAY_GROUP && kind === "Gateway" ? gateways.get(keyOf({ name, namespace })) : undefined;
    if (!parent) return [];
    found ??= rulesOf(route, seen);
    const [first] = found.unresolved;
    const resolved = first
      ? unmet(
          "ResolvedRefs",
          first.reason,
          [...new Set(found.unresolved.map(({ message }) => message))].join(" "),
        )
      : met("ResolvedRefs", "ResolvedRefs");
    return [{ parentRef, conditions: [attach(route, found, parentRef, parent, seen), resolved] }];
  });
  return { route, parents };
}

function attach(
  route: HttpRoute,
  { rules, unsupported }: RouteRules,
  { sectionName, port }: ParentReference,
  parent: GatewayPlan,
  seen: Observed,
): ConditionUpdate {
  const named = parent.listeners.filter(
    ({ spec }) => spec.name === (sectionName ?? spec.name) && spec.port === (port ?? spec.port),
  );
  const allowing = named.filter((listener) => allows(listener, parent, route, seen));
  const sharing = allowing.filter(({ spec }) => sharedHosts(spec.hostname, route).length > 0);
  if (named.length === 0)
    return unmet("Accepted", "NoMatchingParent", "The Gateway has no listener of that name and port.");
  if (allowing.length === 0)
    return unmet("Accepted", "NotAllowedByListeners", "No listener's allowedRoutes admit this route.");
  if (sharing.length === 0)
    return unmet("Accepted", "NoMatchingListenerHostname", "No listener is for one of its hostnames.");
  if (unsupported.length > 0)
    return unmet("Accepted", "UnsupportedValue", [...new Set(unsupported)].join(" "));
  for (const listener of sharing.filter(({ routes }) => !routes.has(keyOf(route.metadata)))) {
    listener.routes.add(keyOf(route.metadata));
    for (const host of sharedHosts(listener.spec.hostname, route))
      listener.rules.push(...rules.map((rule) => ({ ...rule, match: { ...rule.match, host } })));
  }
  return met("Accepted", "Accepted");
}

function allows(
  { spec, takesRoutes }: ListenerPlan,
  { gateway }: GatewayPlan,
  { metadata }: HttpRoute,
  seen: Observed,
): boolean {
  const { from = "Same", selector } = spec.allowedRoutes?.namespaces ?? {};
  if (!takesRoutes) return false;
  if (from === "Same") return metadata.namespace === gateway.metadata.namespace;
  return (
    from === "All" ||
    (selector !== undefined && selects(selector, seen.namespaces.get(metadata.namespace ?? "")))
  );
}

/** Of each pair of hostnames that overlap, the narrower. Undefined stands for any. */
function sharedHosts(
  own: string | undefined,
  { spec: { hostnames = [] } }: HttpRoute,
): (string | undefined)[] {
  if (hostnames.length === 0) return [own];
  const covers = (wide: string, narrow: string): boolean =>
    wide === narrow || (wide.startsWith("*") && narrow.endsWith(wide.slice(1)));
  return [
    ...new Set(
      hostnames.flatMap((host) => (!own || covers(own, host) ? [host] : covers(host, own) ? [own] : [])),
    ),
  ];
}
