import { DEFAULT_GATEWAY } from "../../api/names.js";
import { keyOf } from "../../base/objects.js";
import { met, unmet, type ConditionUpdate } from "../../kube/conditions.js";
import type { HttpListener, HttpRule } from "../../loadbalancer/http.js";
import type { Problem } from "./backends.js";
import { certificateOf } from "./certificates.js";
import {
  GATEWAY_GROUP,
  isGranted,
  type Gateway,
  type GatewayClass,
  type GatewayListener,
  type Reference,
} from "./gateway-api.js";
import type { Observed } from "./observe.js";

/** What of a Gateway can be served. */

export interface ListenerPlan {
  spec: GatewayListener;
  takesRoutes: boolean;
  /** Whether its port is to be opened. */
  valid: boolean;
  conditions: ConditionUpdate[];
  certificates: HttpListener["certificates"];
  /** Attaching a route adds to these two. */
  routes: Set<string>;
  rules: HttpRule[];
}

export interface GatewayPlan {
  gateway: Gateway;
  accepted: ConditionUpdate;
  listeners: ListenerPlan[];
}

/** The default Gateway shares these with the Ingresses. */
export const INGRESS_PORTS = { HTTP: 80, HTTPS: 443 };

export function classCondition({ spec }: GatewayClass): ConditionUpdate {
  return spec.parametersRef
    ? unmet("Accepted", "InvalidParameters", "capd takes no parameters: remove parametersRef.")
    : met("Accepted", "Accepted");
}

export function planGateway(gateway: Gateway, gatewayClass: GatewayClass, seen: Observed): GatewayPlan {
  const listeners = gateway.spec.listeners.map((listener) => planListener(gateway, listener, seen));
  const refusal = refusalOf(gateway, gatewayClass);
  if (refusal)
    return { gateway, accepted: refusal, listeners: listeners.map((each) => ({ ...each, valid: false })) };
  const refused = listeners.filter(({ conditions }) =>
    conditions.some(({ type, status }) => type === "Accepted" && status === "False"),
  );
  if (refused.length === 0) return { gateway, accepted: met("Accepted", "Accepted"), listeners };
  const message = `These listeners are not served: ${refused.map(({ spec }) => spec.name).join(", ")}.`;
  const status = refused.length < listeners.length ? "True" : "False";
  return { gateway, accepted: { type: "Accepted", status, reason: "ListenersNotValid", message }, listeners };
}

function refusalOf({ spec }: Gateway, gatewayClass: GatewayClass): ConditionUpdate | undefined {
  const refuse = (reason: string, field: string): ConditionUpdate =>
    unmet("Accepted", reason, `${field} is not supported: remove it.`);
  if (gatewayClass.spec.parametersRef) return refuse("InvalidParameters", "Its class's parametersRef");
  if (spec.infrastructure?.parametersRef) return refuse("InvalidParameters", "infrastructure.parametersRef");
  if (spec.addresses?.length) return refuse("UnsupportedAddress", "addresses");
  if (spec.tls) return refuse("Invalid", "tls, for clients' and backends' certificates,");
  return (spec.allowedListeners?.namespaces?.from ?? "None") === "None"
    ? undefined
    : refuse("Invalid", "allowedListeners");
}

function planListener(gateway: Gateway, spec: GatewayListener, seen: Observed): ListenerPlan {
  const { port, protocol, tls, allowedRoutes } = spec;
  const known = protocol === "HTTP" || protocol === "HTTPS";
  const shared =
    keyOf(gateway.metadata) === keyOf(DEFAULT_GATEWAY)
      ? Object.entries(INGRESS_PORTS).map(([name, number]) => ({ protocol: name, port: number }))
      : [];
  const conflicted =
    known &&
    [...shared, ...gateway.spec.listeners].some(
      (other) =>
        other.port === port && other.protocol !== protocol && Object.hasOwn(INGRESS_PORTS, other.protocol),
    );
  const kinds = (allowedRoutes?.kinds ?? []).map(
    ({ group = GATEWAY_GROUP, kind }) => group === GATEWAY_GROUP && kind === "HTTPRoute",
  );
  const found =
    protocol === "HTTPS"
      ? (tls?.certificateRefs ?? []).map((reference) => certificateAt(gateway, reference, seen))
      : [];
  const unusable =
    protocol === "HTTPS" && found.length === 0
      ? { reason: "InvalidCertificateRef", message: "It has no tls.certificateRefs." }
      : found.find((each) => typeof each !== "string");
  const unresolved =
    unusable ??
    (kinds.includes(false)
      ? { reason: "InvalidRouteKinds", message: "Only HTTPRoutes are served." }
      : undefined);

  const conflict = "Its port is also one for the other of HTTP and HTTPS.";
  const accepted = !known
    ? unmet("Accepted", "UnsupportedProtocol", "Only HTTP and HTTPS are served.")
    : conflicted
      ? unmet("Accepted", "PortUnavailable", conflict)
      : Object.keys(tls?.options ?? {}).length > 0
        ? unmet("Accepted", "UnsupportedValue", "tls.options is not supported: remove it.")
        : met("Accepted", "Accepted");
  return {
    spec,
    takesRoutes: known && (kinds.length === 0 || kinds.includes(true)),
    valid: accepted.status === "True" && !unusable,
    conditions: [
      accepted,
      unresolved
        ? unmet("ResolvedRefs", unresolved.reason, unresolved.message)
        : met("ResolvedRefs", "ResolvedRefs"),
      conflicted
        ? { ...met("Conflicted", "ProtocolConflict"), message: conflict }
        : unmet("Conflicted", "NoConflicts"),
    ],
    // Of several, each is for the names in it.
    certificates: found.flatMap((pem) =>
      typeof pem === "string" ? [{ pem, host: found.length === 1 ? spec.hostname : undefined }] : [],
    ),
    routes: new Set(),
    rules: [],
  };
}

function certificateAt(gateway: Gateway, reference: Reference, seen: Observed): string | Problem {
  const { group = "", kind = "Secret", name, namespace = gateway.metadata.namespace } = reference;
  if (group !== "" || kind !== "Secret")
    return { reason: "InvalidCertificateRef", message: `The certificate ${name} has to be a Secret.` };
  if (!isGranted(seen.grants, gateway, kind, reference))
    return {
      reason: "RefNotPermitted",
      message: `No ReferenceGrant in ${namespace} lets this Gateway use the Secret ${name}.`,
    };
  return certificateOf(seen.secrets, { namespace, name });
}
