import ipaddr from "ipaddr.js";
import { CapdError } from "../base/errors.js";
import { pick } from "../base/text.js";
import type { Addresses, Network } from "../runtime/types.js";

const DRAWS = 64;

interface Block {
  first: bigint;
  size: bigint;
  bytes: number;
}

function toNumber(address: string): bigint {
  return BigInt(`0x${Buffer.from(ipaddr.parse(address).toByteArray()).toString("hex")}`);
}

function toAddress(value: bigint, bytes: number): string {
  return ipaddr
    .fromByteArray([...Buffer.from(value.toString(16).padStart(bytes * 2, "0"), "hex")])
    .toString();
}

function toBlock(cidr: string): Block {
  const [address, prefix] = ipaddr.parseCIDR(cidr);
  const bytes = address.toByteArray().length;
  const size = 1n << BigInt(bytes * 8 - prefix);
  return { first: (toNumber(address.toString()) / size) * size, size, bytes };
}

function contains({ first, size }: Block, value: bigint): boolean {
  return value >= first && value < first + size;
}

export function prefixOf(cidr: string): number {
  return ipaddr.parseCIDR(cidr)[1];
}

/** The subnet of that prefix length in which `cidr` begins. */
export function enclosing(cidr: string, prefix: number): string {
  const { first, bytes } = toBlock(cidr.replace(/\d+$/, String(prefix)));
  return `${toAddress(first, bytes)}/${prefix}`;
}

export function lowerHalf(cidr: string): string {
  const { first, bytes } = toBlock(cidr);
  return `${toAddress(first, bytes)}/${prefixOf(cidr) + 1}`;
}

export interface AddressRequest {
  /** The same seed gives the same addresses while they are free, so two choosers seldom meet. */
  seed: unknown;
  taken: readonly Addresses[];
  /** An address that the container must have, in either family. */
  required?: string;
}

/**
 * Addresses in each of the network's families that the engine will never hand out itself. Undefined on a
 * network that keeps no such part, which is how we know one that may refuse fixed addresses.
 */
export function chooseAddresses(network: Network, request: AddressRequest): Addresses | undefined {
  const ipv4 = network.subnets.find(({ cidr }) => !cidr.includes(":"));
  const ipv6 = network.subnets.find(({ cidr }) => cidr.includes(":"));
  if (!ipv4?.dynamicRange) return undefined;
  const [subnet, dynamic] = [toBlock(ipv4.cidr), toBlock(ipv4.dynamicRange)];
  if (dynamic.size >= subnet.size) return undefined;

  const choose = (block: Block, usable: (value: bigint) => boolean, family: keyof Addresses): string => {
    const { required } = request;
    if (required && ipaddr.isValid(required) && contains(block, toNumber(required))) return required;
    const taken = new Set(request.taken.flatMap((held) => (held[family] ? [toNumber(held[family])] : [])));
    const count = Math.min(Number(block.size), 2 ** 24);
    // Draws come before the search in order, which would lead all who start in the engine's part to one address.
    for (let step = -DRAWS; step < count; step++) {
      const value = block.first + BigInt(step < 0 ? pick([request.seed, step], count) : step);
      if (usable(value) && !taken.has(value)) return toAddress(value, block.bytes);
    }
    throw new CapdError("AddressInUse", `the network ${network.name} has no free address left`, {
      remedy: "Remove some of its containers.",
    });
  };

  // The subnet's own address, the gateway and the broadcast address are out.
  const isHost = (value: bigint): boolean =>
    value > subnet.first + 1n && value < subnet.first + subnet.size - 1n;
  const addresses = { ipv4: choose(subnet, (value) => isHost(value) && !contains(dynamic, value), "ipv4") };
  if (!ipv6) return addresses;
  // The engine counts IPv6 addresses up from the bottom, and so never gets this far.
  const block = toBlock(ipv6.cidr);
  const floor = block.first + BigInt(Math.min(Number(block.size / 2n), 2 ** 16));
  return { ...addresses, ipv6: choose(block, (value) => value >= floor, "ipv6") };
}

/** Whether they are one address, however each is written. */
export function sameAddress(a: string, b: string): boolean {
  return (
    ipaddr.isValid(a) && ipaddr.isValid(b) && ipaddr.process(a).toString() === ipaddr.process(b).toString()
  );
}
