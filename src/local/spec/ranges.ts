import ipaddr from "ipaddr.js";
import { familyOf } from "../../api/cluster-facts.js";
import { plural } from "../../base/text.js";
import { freeRange } from "../../network/ranges.js";
import { overlap } from "../../runtime/subnets.js";
import { POD_RANGE, SERVICE_RANGE, WIDE_POD_RANGE } from "./defaults.js";
import type { Flag } from "./kubeadm/flags.js";
import type { ClusterSpec } from "./types.js";

/** What kubeadm and the controller manager ask of a cluster's address ranges. */

export interface Ranges {
  /** Where they were given, for messages. */
  field: string;
  ranges: readonly string[];
}

export interface Allocation {
  /** The controller manager's. */
  flags: readonly Flag[];
  /** How many Nodes need a block of each Pod range. */
  nodes: number;
}

const BITS = { ipv4: 32, ipv6: 128 };
const NODE_MASK = { ipv4: 24, ipv6: 64 };
/** In bits: of the addresses in any range, of those in a Service range, and of the Nodes in a Pod range. */
const [LEAST_BITS, MOST_SERVICE_BITS, MOST_NODE_BITS] = [4, 20, 16];
const UNUSABLE = ["unspecified", "loopback", "linkLocal", "multicast", "broadcast", "ipv4Mapped"];

const prefixOf = (range: string): number => ipaddr.parseCIDR(range)[1];

function formFault(range: string): string | undefined {
  if (!ipaddr.IPv4.isValidCIDRFourPartDecimal(range) && !ipaddr.IPv6.isValidCIDR(range))
    return `${JSON.stringify(range)} is not a range such as ${POD_RANGE}`;
  if (UNUSABLE.includes(ipaddr.parseCIDR(range)[0].range()))
    return `${range} holds addresses that cannot be routed: give a private range`;
  const narrowest = BITS[familyOf(range)] - LEAST_BITS;
  return prefixOf(range) > narrowest ? `${range} is too small: give a /${narrowest} or wider` : undefined;
}

function serviceFault(range: string): string | undefined {
  const widest = BITS[familyOf(range)] - MOST_SERVICE_BITS;
  return prefixOf(range) < widest
    ? `${range} is too large for kubeadm: give a /${widest} or narrower`
    : undefined;
}

function podFault(range: string, { flags, nodes }: Allocation): string | undefined {
  const flag = (wanted: string): string | undefined => flags.find(({ name }) => name === wanted)?.value;
  if (flag("allocate-node-cidrs") === "false") return undefined;
  const [family, prefix] = [familyOf(range), prefixOf(range)];
  // kubeadm reads only the flag that names the family. The controller manager reads the other too.
  const checked = Number(flag(`node-cidr-mask-size-${family}`) ?? NODE_MASK[family]);
  const mask = Number(flag("node-cidr-mask-size") ?? checked);
  const narrowest = Math.min(checked, mask - Math.ceil(Math.log2(Math.max(1, nodes))));
  const widest = Math.max(checked, mask) - MOST_NODE_BITS;
  if (prefix > narrowest)
    return `${range} is too small for ${plural(Math.max(1, nodes), "Node")} with a /${mask} each: give a /${narrowest} or wider`;
  return prefix < widest
    ? `${range} is too large for Nodes with a /${mask} each: give a /${widest} or narrower`
    : undefined;
}

/** Each line begins with its field. */
export function rangeFaults(pods: Ranges, services: Ranges, allocation: Allocation): string[] {
  const each = ({ field, ranges }: Ranges, faultOf: (range: string) => string | undefined): string[] =>
    ranges.flatMap((range) => faultOf(range) ?? []).map((fault) => `${field}: ${fault}`);
  const familiesOf = ({ ranges }: Ranges): string[] => ranges.map(familyOf);
  const malformed = [pods, services].flatMap((given) => [
    ...each(given, formFault),
    ...(new Set(familiesOf(given)).size < given.ranges.length
      ? [`${given.field}: has two ranges of one family`]
      : []),
  ]);
  if (malformed.length > 0) return malformed;
  if (familiesOf(pods).join() !== familiesOf(services).join())
    return [`${services.field}: must have the address families of the Pods' ranges, in the same order`];
  return [
    ...each(services, (range) =>
      pods.ranges.some((other) => overlap(range, other))
        ? `${range} overlaps the Pods' range`
        : serviceFault(range),
    ),
    ...each(pods, (range) => podFault(range, allocation)),
  ];
}

/** Those that were given, or else the usual ones, moved out of `taken`. */
export function rangesOf(
  {
    values: {
      network: { pods, services },
    },
    cni = "builtin",
  }: Pick<ClusterSpec, "values" | "cni">,
  taken: readonly string[] = [],
): { pods: string[]; services: string[] } {
  const used = [...taken, ...(pods?.cidrBlocks ?? []), ...(services?.cidrBlocks ?? [])];
  const ofPods = pods?.cidrBlocks ?? [freeRange(cni === "builtin" ? WIDE_POD_RANGE : POD_RANGE, used)];
  return { pods: ofPods, services: services?.cidrBlocks ?? [freeRange(SERVICE_RANGE, [...used, ...ofPods])] };
}

/** `a,b`, as kubeadm and kind write a dual stack's. */
export function splitRanges(text: string | undefined): string[] | undefined {
  return text ? text.split(",").map((range) => range.trim()) : undefined;
}
