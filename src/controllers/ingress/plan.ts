import { DEFAULT_GATEWAY } from "../../api/names.js";
import { isDeleting, keyOf } from "../../base/objects.js";
import type { HttpListener, HttpRule } from "../../loadbalancer/http.js";
import { CONTROLLER, type GatewayClass } from "./gateway-api.js";
import { INGRESS_PORTS, planGateway, type GatewayPlan } from "./gateways.js";
import { planIngress, type IngressPlan } from "./ingresses.js";
import type { Observed } from "./observe.js";
import { attachRoute, type RoutePlan } from "./routes.js";

/** The cluster's routing as a whole. */
export interface Plan {
  /** By Gateway: what its load balancer serves. The default one's is there even if that object is not. */
  balancers: Map<string, HttpListener[]>;
  classes: GatewayClass[];
  gateways: GatewayPlan[];
  routes: RoutePlan[];
  ingresses: IngressPlan[];
}

export function planRouting(seen: Observed): Plan {
  const classes = seen.gatewayClasses.filter(({ spec }) => spec.controllerName === CONTROLLER);
  const gateways = new Map(
    seen.gateways.flatMap((gateway) => {
      const gatewayClass = classes.find(({ metadata }) => metadata.name === gateway.spec.gatewayClassName);
      return gatewayClass && !isDeleting(gateway)
        ? [[keyOf(gateway.metadata), planGateway(gateway, gatewayClass, seen)]]
        : [];
    }),
  );
  const routes = seen.routes.map((route) => attachRoute(route, gateways, seen));
  const ingresses = seen.ingresses.flatMap((ingress) => planIngress(ingress, seen) ?? []);

  const balancers = new Map<string, HttpListener[]>();
  for (const key of new Set([keyOf(DEFAULT_GATEWAY), ...gateways.keys()])) {
    const own = (gateways.get(key)?.listeners ?? []).filter(({ valid }) => valid);
    const parts = own.map(({ spec: { port }, certificates, rules }) => ({ port, certificates, rules }));
    const listeners = byPort([...(key === keyOf(DEFAULT_GATEWAY) ? listenersFor(ingresses) : []), ...parts]);
    if (listeners.length > 0) balancers.set(key, listeners);
  }
  return { balancers, classes, gateways: [...gateways.values()], routes, ingresses };
}

interface Part extends HttpListener {
  fallback?: HttpRule;
}

function listenersFor(ingresses: readonly IngressPlan[]): Part[] {
  const rules = ingresses.flatMap((each) => each.rules);
  const certificates = ingresses.flatMap((each) => each.certificates);
  const fallback = ingresses.find((each) => each.fallback)?.fallback;
  return [
    { port: INGRESS_PORTS.HTTP, certificates: [], rules, fallback },
    ...(certificates.length > 0 ? [{ port: INGRESS_PORTS.HTTPS, certificates, rules, fallback }] : []),
  ];
}

function byPort(parts: readonly Part[]): HttpListener[] {
  return [...new Set(parts.map(({ port }) => port))]
    .toSorted((a, b) => a - b)
    .map((port) => {
      const sharing = parts.filter((part) => part.port === port);
      const rules = sharing.flatMap((part) => part.rules).toSorted(byPrecedence);
      return {
        port,
        // The default is one that is for no host in particular, if there is any.
        certificates: sharing
          .flatMap((part) => part.certificates)
          .toSorted((a, b) => Number(Boolean(a.host)) - Number(Boolean(b.host))),
        rules: [...rules, ...sharing.flatMap(({ fallback }) => fallback ?? [])],
      };
    });
}

/** Gateway API's order, which is also that of Ingress for what that has. */
function byPrecedence(...pair: [HttpRule, HttpRule]): number {
  const [a = [], b = []] = pair.map(({ match: { host = "", path, method, headers = [], query = [] } }) => [
    host.startsWith("*") ? 0 : host.length,
    host.length,
    Number(path.exact),
    path.value.replace(/\/+$/, "").length,
    Number(method !== undefined),
    headers.length,
    query.length,
  ]);
  return b.map((rank, index) => rank - (a[index] ?? 0)).find(Boolean) ?? 0;
}
