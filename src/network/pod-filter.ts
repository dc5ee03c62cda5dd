import ipaddr from "ipaddr.js";
import { chain, operand, type Table } from "./nftables.js";

/** What a node lets its Pods send and receive, with every selector and name already resolved. */

export const DIRECTIONS = ["egress", "ingress"] as const;
export type Direction = (typeof DIRECTIONS)[number];

export interface PortRange {
  protocol: "tcp" | "udp" | "sctp";
  first: number;
  last: number;
}

/** Traffic that is let through. What is absent is not restricted. */
export interface Allowance {
  /** The other end: these addresses, or a range. */
  peers?: { addresses: readonly string[] } | { range: string; except: readonly string[] };
  port?: PortRange;
}

/** A Pod is isolated in each direction for which it has a list, even an empty one. */
export interface FilteredPod extends Partial<Record<Direction, readonly Allowance[]>> {
  addresses: readonly string[];
}

export interface PodFilter {
  /** The node's own. */
  addresses: readonly string[];
  podRanges: readonly string[];
  /** All of its Pods that have an address. */
  pods: readonly FilteredPod[];
  /** A Pod that is to be isolated in these directions is starting, and could have any address that is not known. */
  held: readonly Direction[];
}

/** The packet's field that holds the Pod's own address, and the one that holds the other end's. */
const FIELDS = {
  egress: { own: "saddr", other: "daddr" },
  ingress: { own: "daddr", other: "saddr" },
} as const;

/** A match for each family that the addresses have. */
function among(field: string, addresses: readonly string[]): string[] {
  const operands = addresses.map(operand);
  return [...new Set(operands.map(({ family }) => family))].map((family) => {
    const items = operands.filter((each) => each.family === family).map(({ text }) => text);
    return `${family} ${field} { ${[...new Set(items)].toSorted().join(", ")} }`;
  });
}

function within(field: string, range: string, except: readonly string[]): string {
  const { family, text } = operand(range);
  const holes = except.map(operand).filter((hole) => hole.family === family);
  return [text, ...holes.map((hole) => `!= ${hole.text}`)]
    .map((each) => `${family} ${field} ${each}`)
    .join(" ");
}

function allow(field: string, { peers, port }: Allowance): string[] {
  const ends = !peers
    ? [""]
    : "range" in peers
      ? [within(field, peers.range, peers.except)]
      : among(field, peers.addresses);
  const ports = port ? `meta l4proto ${port.protocol} th dport ${port.first}-${port.last}` : "";
  return ends.map((end) => [end, ports, "return"].filter(Boolean).join(" "));
}

/** The ptp plugin gives the node the first address of its range, as its Pods' gateway. */
function gatewayOf(range: string): string {
  const bytes = ipaddr.parseCIDR(range)[0].toByteArray();
  return ipaddr.fromByteArray(bytes.with(-1, (bytes.at(-1) ?? 0) + 1)).toString();
}

/** Empty if the node has nothing to filter. */
export function filterChains({ addresses, podRanges, pods, held }: PodFilter): string {
  const node = [...addresses, ...podRanges.map(gatewayOf)];
  const known = [...node, ...pods.flatMap((pod) => pod.addresses)];
  const [rules, chains]: [string[], string[]] = [[], []];
  for (const direction of DIRECTIONS) {
    const { own, other } = FIELDS[direction];
    if (held.includes(direction))
      rules.push(...podRanges.map((range) => `${within(own, range, known)} drop`));
    for (const [index, pod] of pods.entries()) {
      if (!pod[direction]) continue;
      // A Pod always reaches itself, and its node always reaches it.
      const always = {
        peers: { addresses: direction === "ingress" ? [...pod.addresses, ...node] : pod.addresses },
      };
      const allowed = [always, ...pod[direction]].flatMap((allowance) => allow(other, allowance));
      chains.push(chain(`${direction}-${index}`, [...new Set(allowed), "drop"]));
      rules.push(...among(own, pod.addresses).map((match) => `${match} jump ${direction}-${index}`));
    }
  }
  if (rules.length === 0) return "";
  // After a Service's address has become a Pod's, and before masquerading. IPVS passes no earlier hook.
  const hook = "type filter hook postrouting priority srcnat - 5;";
  return chains.join("") + chain("pods", [hook, "ct state established,related accept", ...rules]);
}

export const FILTER_TABLE: Table = { name: "capd-policy", purpose: "filter the Pods' traffic" };
