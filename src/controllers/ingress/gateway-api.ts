import type { V1LabelSelector } from "@kubernetes/client-node";
import { resource, type Condition, type KubeObject } from "../../base/objects.js";
import type { HeaderChange, NameValue } from "../../loadbalancer/http.js";

/** What we read of Gateway API's kinds. Their CRDs fill in the defaults. */

export const GATEWAY_GROUP = "gateway.networking.k8s.io";
/** In the classes of Gateways and of Ingresses that are ours. */
export const CONTROLLER = "capd.cluster.x-k8s.io/ingress";

export interface Reference {
  group?: string;
  kind?: string;
  namespace?: string;
  name: string;
}

export interface GatewayClass extends KubeObject {
  spec: { controllerName: string; parametersRef?: object };
  status?: { conditions?: Condition[] };
}

export interface GatewayListener {
  name: string;
  hostname?: string;
  port: number;
  protocol: string;
  tls?: { certificateRefs?: Reference[]; options?: object };
  allowedRoutes?: {
    namespaces?: { from?: string; selector?: V1LabelSelector };
    kinds?: { group?: string; kind: string }[];
  };
}

export interface Gateway extends KubeObject {
  spec: {
    gatewayClassName: string;
    listeners: GatewayListener[];
    addresses?: object[];
    infrastructure?: { parametersRef?: object };
    allowedListeners?: { namespaces?: { from?: string } };
    tls?: object;
  };
  status?: { conditions?: Condition[]; listeners?: { name: string; conditions?: Condition[] }[] };
}

export interface PathModifier {
  type: string;
  replaceFullPath?: string;
  replacePrefixMatch?: string;
}

export interface RouteFilter {
  type: string;
  requestHeaderModifier?: HeaderChange;
  responseHeaderModifier?: HeaderChange;
  urlRewrite?: { hostname?: string; path?: PathModifier };
  requestRedirect?: {
    scheme?: string;
    hostname?: string;
    port?: number;
    path?: PathModifier;
    statusCode?: number;
  };
}

export interface RouteMatch {
  path?: { type?: string; value?: string };
  method?: string;
  headers?: (NameValue & { type?: string })[];
  queryParams?: (NameValue & { type?: string })[];
}

export interface BackendReference extends Reference {
  port?: number;
  weight?: number;
  filters?: RouteFilter[];
}

export interface RouteRule {
  name?: string;
  matches?: RouteMatch[];
  filters?: RouteFilter[];
  backendRefs?: BackendReference[];
}

export interface ParentReference extends Reference {
  sectionName?: string;
  port?: number;
}

export interface HttpRoute extends KubeObject {
  spec: { parentRefs?: ParentReference[]; hostnames?: string[]; rules?: RouteRule[] };
  status?: { parents?: { parentRef: ParentReference; controllerName: string; conditions?: Condition[] }[] };
}

export interface ReferenceGrant extends KubeObject {
  spec: {
    from: { group: string; kind: string; namespace: string }[];
    to: { group: string; kind: string; name?: string }[];
  };
}

export const GATEWAY_CLASSES = resource<GatewayClass>(
  `${GATEWAY_GROUP}/v1`,
  "GatewayClass",
  "gatewayclasses",
);
export const GATEWAYS = resource<Gateway>(`${GATEWAY_GROUP}/v1`, "Gateway");
export const HTTP_ROUTES = resource<HttpRoute>(`${GATEWAY_GROUP}/v1`, "HTTPRoute");
export const REFERENCE_GRANTS = resource<ReferenceGrant>(`${GATEWAY_GROUP}/v1beta1`, "ReferenceGrant");

/** Whether `from` may refer to this object of the core group. */
export function isGranted(
  grants: readonly ReferenceGrant[],
  from: KubeObject,
  kind: string,
  { name, namespace }: Reference,
): boolean {
  const home = from.metadata.namespace;
  return (
    (namespace ?? home) === home ||
    grants.some(
      ({ metadata, spec }) =>
        metadata.namespace === namespace &&
        spec.from.some(
          (each) => each.group === GATEWAY_GROUP && each.kind === from.kind && each.namespace === home,
        ) &&
        spec.to.some((each) => each.group === "" && each.kind === kind && (each.name ?? name) === name),
    )
  );
}
