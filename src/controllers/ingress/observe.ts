import type { KubeObject } from "../../base/objects.js";
import {
  ENDPOINT_SLICES,
  INGRESS_CLASSES,
  INGRESSES,
  NAMESPACES,
  SECRETS,
  SERVICES,
  type Ingress,
  type IngressClass,
  type Secret,
} from "../../kube/builtins.js";
import type { Informer } from "../../kube/informer.js";
import type { Environment } from "../environment.js";
import { runningNodes, type RunningNode } from "../workload/node-containers.js";
import type { Watch } from "../workload/watches.js";
import { Backends, SERVICE_NAME } from "./backends.js";
import { TLS_SECRET } from "./certificates.js";
import {
  GATEWAY_CLASSES,
  GATEWAYS,
  HTTP_ROUTES,
  REFERENCE_GRANTS,
  type Gateway,
  type GatewayClass,
  type HttpRoute,
  type ReferenceGrant,
} from "./gateway-api.js";

/** All that routing depends on. Each list has the oldest first, which is the order in which they win a tie. */
export interface Observed {
  nodes: readonly RunningNode[];
  backends: Backends;
  secrets: { get(key: string): Secret | undefined };
  namespaces: { get(name: string): KubeObject | undefined };
  ingressClasses: readonly IngressClass[];
  ingresses: readonly Ingress[];
  gatewayClasses: readonly GatewayClass[];
  gateways: readonly Gateway[];
  routes: readonly HttpRoute[];
  grants: readonly ReferenceGrant[];
}

function oldestFirst<T extends KubeObject>(informer: Informer<T> | undefined): T[] {
  const rank = ({ metadata }: T): string =>
    `${metadata.creationTimestamp} ${metadata.namespace}/${metadata.name}`;
  return informer?.list().toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1)) ?? [];
}

/** Undefined until all of it is known. */
export function observe(env: Environment, watch: Watch, gatewayAPI: boolean): Observed | undefined {
  const nodes = runningNodes(env, watch);
  const services = watch.informer(SERVICES);
  const slices = watch.informer(ENDPOINT_SLICES, { selection: { labelSelector: SERVICE_NAME } });
  const secrets = watch.informer(SECRETS, { selection: { fieldSelector: `type=${TLS_SECRET}` } });
  const namespaces = watch.informer(NAMESPACES);
  const [ingressClasses, ingresses] = [watch.informer(INGRESS_CLASSES), watch.informer(INGRESSES)];
  const [gatewayClasses, gateways, routes, grants] = gatewayAPI
    ? [
        watch.informer(GATEWAY_CLASSES),
        watch.informer(GATEWAYS),
        watch.informer(HTTP_ROUTES),
        watch.informer(REFERENCE_GRANTS),
      ]
    : [];
  if (!nodes || !services || !slices || !secrets || !namespaces || !ingressClasses || !ingresses)
    return undefined;
  if (gatewayAPI && !(gatewayClasses && gateways && routes && grants)) return undefined;
  return {
    nodes,
    backends: new Backends(services, slices.list(), nodes),
    secrets,
    namespaces,
    ingressClasses: oldestFirst(ingressClasses),
    ingresses: oldestFirst(ingresses),
    gatewayClasses: oldestFirst(gatewayClasses),
    gateways: oldestFirst(gateways),
    routes: oldestFirst(routes),
    grants: oldestFirst(grants),
  };
}
