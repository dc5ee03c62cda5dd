import ipaddr from "ipaddr.js";
import type { Network, Subnet } from "../types.js";

/** A network in libpod's words, as it is sent and as it comes back. */
export interface LibpodNetwork {
  name: string;
  driver: string;
  labels?: Record<string, string>;
  dns_enabled: boolean;
  ipv6_enabled: boolean;
  subnets?: { subnet: string; lease_range?: { start_ip?: string; end_ip?: string } }[];
}

function leaseRange(cidr: string): { start_ip: string; end_ip: string } {
  const first = ipaddr.IPv4.networkAddressFromCIDR(cidr).toByteArray();
  return {
    // As `podman network create --ip-range` has it, without the range's own address.
    start_ip: first.with(3, (first[3] ?? 0) + 1).join("."),
    end_ip: ipaddr.IPv4.broadcastAddressFromCIDR(cidr).toString(),
  };
}

export function toLibpod({ name, labels, subnets }: Network): LibpodNetwork {
  return {
    name,
    driver: "bridge",
    labels,
    dns_enabled: true,
    ipv6_enabled: subnets.some(({ cidr }) => cidr.includes(":")),
    subnets: subnets.map(({ cidr, dynamicRange }) => ({
      subnet: cidr,
      lease_range: dynamicRange ? leaseRange(dynamicRange) : undefined,
    })),
  };
}

/** The smallest block that holds both. */
function blockOf(start: string, end: string): string {
  const [first, last] = [ipaddr.IPv4.parse(start), ipaddr.IPv4.parse(end)];
  let bits = 32;
  while (!first.match(last, bits)) bits--;
  return `${ipaddr.IPv4.networkAddressFromCIDR(`${start}/${bits}`).toString()}/${bits}`;
}

export function toNetwork({ name, labels = {}, subnets = [] }: LibpodNetwork): Network {
  return {
    name,
    labels,
    subnets: subnets.map(({ subnet: cidr, lease_range: { start_ip: start, end_ip: end } = {} }): Subnet => {
      return start && end && !cidr.includes(":") ? { cidr, dynamicRange: blockOf(start, end) } : { cidr };
    }),
  };
}
