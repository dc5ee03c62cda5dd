import type { V1NetworkPolicyPeer, V1NetworkPolicyPort } from "@kubernetes/client-node";
import ipaddr from "ipaddr.js";
import type { KubeObject } from "../../base/objects.js";
import type { NetworkPolicy } from "../../kube/builtins.js";
import type { Pod } from "../../kube/pods.js";
import { selects } from "../../kube/selectors.js";
import { operand } from "../../network/nftables.js";
import {
  DIRECTIONS,
  type Allowance,
  type Direction,
  type PodFilter,
  type PortRange,
} from "../../network/pod-filter.js";

/** NetworkPolicies as addresses and port numbers. */

export interface Observed {
  policies: readonly NetworkPolicy[];
  /** Only those for which `isOnPodNetwork` holds. */
  pods: readonly Pod[];
  namespaces: { get(name: string): KubeObject | undefined };
}

interface Rule {
  /** Empty for all. */
  peers: readonly V1NetworkPolicyPeer[];
  /** Likewise. */
  ports: readonly V1NetworkPolicyPort[];
  namespace: string | undefined;
}

/** The address of a Pod that has ended is soon another's. */
export function isOnPodNetwork({ spec, status }: Pod): boolean {
  return !spec?.hostNetwork && status?.phase !== "Succeeded" && status?.phase !== "Failed";
}

/** All of a Pod that policies depend on. */
export function trimPod({ apiVersion, kind, metadata, spec, status }: Pod): Pod {
  const { name, namespace, labels, resourceVersion } = metadata;
  const containers = [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])].flatMap((container) =>
    container.ports ? [{ name: container.name, ports: container.ports }] : [],
  );
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, labels, resourceVersion },
    spec: { nodeName: spec?.nodeName, hostNetwork: spec?.hostNetwork, containers },
    status: { phase: status?.phase, podIPs: status?.podIPs },
  };
}

export function podsOn(node: string, seen: Observed): Pick<PodFilter, "pods" | "held"> {
  const local = seen.pods
    .filter(({ spec }) => spec?.nodeName === node)
    .map((pod) => ({
      addresses: addressesOf(pod),
      ingress: rulesFor(pod, "ingress", seen)?.flatMap((rule) => allowancesOf(rule, pod, seen)),
      egress: rulesFor(pod, "egress", seen)?.flatMap((rule) => egressAllowancesOf(rule, seen)),
    }));
  const starting = local.filter(({ addresses }) => addresses.length === 0);
  return {
    pods: local.filter(({ addresses }) => addresses.length > 0),
    held: DIRECTIONS.filter((direction) => starting.some((pod) => pod[direction])),
  };
}

function addressesOf({ status }: Pod): string[] {
  return (status?.podIPs ?? []).map(({ ip }) => ip);
}

/** Undefined if no policy isolates the Pod in this direction. */
function rulesFor(pod: Pod, direction: Direction, { policies }: Observed): Rule[] | undefined {
  const { namespace } = pod.metadata;
  const selecting = policies.filter(
    ({ metadata, spec }) =>
      metadata.namespace === namespace &&
      spec?.policyTypes?.some((type) => type.toLowerCase() === direction) &&
      selects(spec.podSelector ?? {}, pod),
  );
  if (selecting.length === 0) return undefined;
  // The client's types call `from` by another name.
  type Given = Partial<Record<"from" | "to", Rule["peers"]>> & Partial<Pick<Rule, "ports">>;
  return selecting
    .flatMap<Given>(({ spec }) => spec?.[direction] ?? [])
    .map(({ from, to, ports = [] }) => ({ peers: from ?? to ?? [], ports, namespace }));
}

function isPeer(peer: V1NetworkPolicyPeer, pod: Pod, { namespace }: Rule, seen: Observed): boolean {
  const home = pod.metadata.namespace;
  const { podSelector = {}, namespaceSelector } = peer;
  return (
    (namespaceSelector ? selects(namespaceSelector, seen.namespaces.get(home ?? "")) : home === namespace) &&
    selects(podSelector, pod)
  );
}

function endsOf(rule: Rule, seen: Observed): Allowance["peers"][] {
  if (rule.peers.length === 0) return [undefined];
  return rule.peers.map((peer) =>
    peer.ipBlock
      ? { range: peer.ipBlock.cidr, except: peer.ipBlock.except ?? [] }
      : { addresses: seen.pods.filter((pod) => isPeer(peer, pod, rule, seen)).flatMap(addressesOf) },
  );
}

/** A name counts only where the Pod that receives the traffic has a port of that name and protocol. */
function rangesOf({ port, endPort, protocol = "TCP" }: V1NetworkPolicyPort, receiver?: Pod): PortRange[] {
  const range = (first: number, last = first): PortRange => ({
    protocol: protocol === "UDP" ? "udp" : protocol === "SCTP" ? "sctp" : "tcp",
    first,
    last,
  });
  if (typeof port !== "string") return [port === undefined ? range(0, 65_535) : range(port, endPort)];
  return (receiver?.spec?.containers ?? [])
    .flatMap(({ ports = [] }) => ports)
    .filter((declared) => declared.name === port && (declared.protocol ?? "TCP") === protocol)
    .map(({ containerPort }) => range(containerPort));
}

function allowancesOf(rule: Rule, receiver: Pod | undefined, seen: Observed): Allowance[] {
  const ports = rule.ports.length > 0 ? rule.ports.flatMap((port) => rangesOf(port, receiver)) : [undefined];
  return endsOf(rule, seen).flatMap((peers) => ports.map((port) => ({ peers, port })));
}

/** The same for numbered ports. A named one may be another number at each Pod. */
function egressAllowancesOf(rule: Rule, seen: Observed): Allowance[] {
  const named = rule.ports.filter(({ port }) => typeof port === "string");
  const ends = named.length > 0 ? endsOf(rule, seen) : [];
  const byName = seen.pods.flatMap((pod) =>
    named
      .flatMap((port) => rangesOf(port, pod))
      .map((port) => {
        const addresses = addressesOf(pod).filter((address) => ends.some((end) => holds(end, address)));
        return { peers: { addresses }, port };
      }),
  );
  return [...allowancesOf(rule, undefined, seen), ...byName];
}

function holds(end: Allowance["peers"], address: string): boolean {
  if (!end || "addresses" in end) return end?.addresses.includes(address) ?? true;
  const parsed = ipaddr.parse(address);
  const inside = (range: string): boolean => {
    const cidr = ipaddr.parseCIDR(operand(range).text);
    return cidr[0].kind() === parsed.kind() && parsed.match(cidr);
  };
  return inside(end.range) && !end.except.some(inside);
}
