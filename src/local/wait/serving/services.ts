import type { V1Endpoint, V1EndpointSlice } from "@kubernetes/client-node";
import { familyOf } from "../../../api/cluster-facts.js";
import { keyOf, resource, type Json } from "../../../base/objects.js";
import type { Builtin, Service } from "../../../kube/builtins.js";
import { containerStatuses, type Pod } from "../../../kube/pods.js";
import type { Target } from "../../../node/probe.js";
import { isPodReady } from "./pods.js";
import type { Problem } from "./steps.js";

/** Whether a Service's endpoints are those of its Pods, and where a connection to it should lead. */

type Endpoint = Json<V1Endpoint>;

/** Its lists may be null. */
export type EndpointSlice = Builtin<Partial<V1EndpointSlice>>;

export const ENDPOINT_SLICES = resource<EndpointSlice>("discovery.k8s.io/v1", "EndpointSlice");

/** A TCP port of a Service, at its cluster IP. */
export interface Route extends Target {
  service: Service;
  nodePort?: number;
  /** Its ready endpoints. */
  backends: (Target & { node?: string })[];
}

export function selects({ metadata, spec }: Service, pod: Pod): boolean {
  const wanted = Object.entries(spec?.selector ?? {});
  return (
    wanted.length > 0 &&
    spec?.type !== "ExternalName" &&
    pod.metadata.namespace === metadata.namespace &&
    wanted.every(([key, value]) => pod.metadata.labels?.[key] === value)
  );
}

function slicesOf({ metadata }: Service, slices: readonly EndpointSlice[]): EndpointSlice[] {
  return slices.filter(
    ({ metadata: { namespace, labels } }) =>
      namespace === metadata.namespace && labels?.["kubernetes.io/service-name"] === metadata.name,
  );
}

const readyIn = ({ endpoints }: EndpointSlice): Endpoint[] =>
  (endpoints ?? []).filter(({ conditions }) => conditions?.ready !== false);

const addressesOf = ({ status }: Pod): string[] => (status?.podIPs ?? []).map(({ ip }) => ip);

/** `pods` are all that those nodes have. A Pod gets another address when its node restarts. */
export function endpointProblems(
  service: Service,
  slices: readonly EndpointSlice[],
  pods: readonly Pod[],
  nodes: ReadonlySet<string>,
): Problem[] {
  if (!service.spec?.selector) return [];
  const selected = pods.filter((pod) => selects(service, pod));
  const families = (service.spec.ipFamilies ?? []).map((family) => family.toLowerCase());
  const listed = slicesOf(service, slices)
    .flatMap(readyIn)
    .flatMap(({ addresses, nodeName = "" }) => (nodes.has(nodeName) ? addresses : []));
  const held = new Set(selected.flatMap(addressesOf));
  const missing = selected
    .filter(isPodReady)
    .flatMap(addressesOf)
    .filter((address) => families.includes(familyOf(address)) && !listed.includes(address));
  const name = keyOf(service.metadata);
  const problem = (address: string, state: string): Problem => ({
    subject: `the endpoint ${address} of ${name}`,
    state,
  });
  return [
    ...missing.map((address) => problem(address, "is not listed yet")),
    ...listed
      .filter((address) => !held.has(address))
      .map((address) => problem(address, "is no longer a Pod's")),
  ];
}

/** Those that must work: with a ready endpoint, and none on a node that is away or simulated. */
export function routesOf(
  service: Service,
  slices: readonly EndpointSlice[],
  nodes: ReadonlySet<string>,
): Route[] {
  const { clusterIP: address = "None", ports = [] } = service.spec ?? {};
  if (address === "None" || "service.kubernetes.io/service-proxy-name" in (service.metadata.labels ?? {}))
    return [];
  return ports.flatMap(({ name = "", port, nodePort, protocol = "TCP" }) => {
    const backends = slicesOf(service, slices).flatMap((slice) => {
      const target = slice.ports?.find((each) => (each.name ?? "") === name)?.port;
      return readyIn(slice).flatMap(({ addresses: [first = ""], nodeName }) =>
        target && familyOf(first) === familyOf(address)
          ? { address: first, port: target, node: nodeName }
          : [],
      );
    });
    // One with no node may be any host at all, and we connect to none outside the cluster.
    const inside = backends.length > 0 && backends.every(({ node = "" }) => nodes.has(node));
    return protocol === "TCP" && inside ? { service, address, port, nodePort, backends } : [];
  });
}

export function leadsFrom(node: string, { service, backends }: Route): boolean {
  return service.spec?.internalTrafficPolicy !== "Local" || backends.some((backend) => backend.node === node);
}

/** A container with no readiness probe is Ready before it listens. It is given this long. */
const LISTEN_MS = 10_000;

export function justStarted(pods: readonly Pod[], now: number): boolean {
  return pods
    .flatMap(containerStatuses)
    .some(({ state }) => now - Date.parse(state?.running?.startedAt ?? "") < LISTEN_MS);
}

export function mayListenSoon({ service }: Route, pods: readonly Pod[], now: number): boolean {
  return justStarted(
    pods.filter((pod) => selects(service, pod)),
    now,
  );
}
