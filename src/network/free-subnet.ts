import type { Context } from "../base/context.js";
import { CapdError, ignoring } from "../base/errors.js";
import { LABEL, LABEL_FORMAT } from "../base/labels.js";
import { randomId } from "../base/text.js";
import { overlap } from "../runtime/subnets.js";
import type { ContainerRuntime } from "../runtime/types.js";
import { enclosing, prefixOf } from "./addresses.js";

/**
 * Fixed addresses need a subnet that we name. Only the engine knows its host's routes and the pools that
 * its administrator allows, so we let it choose for probes: networks that we remove again.
 */

export const OURS = { [LABEL.format]: LABEL_FORMAT };
/** The Pod and Service ranges of the usual templates. Nodes' addresses must not lie in them. */
const CLUSTER_RANGES = ["192.168.0.0/16", "10.96.0.0/12", "10.128.0.0/12", "10.244.0.0/14"];
/** Docker has 16 pools within the first of them. */
const PROBES = 17;
/** Podman's size, which has room for 127 fixed addresses. */
const SMALL_PREFIX = 24;
/** How many small subnets we join. */
const PIECES = 4;

export function probePrefix(name: string): string {
  return `${name}-probe-`;
}

/** An IPv4 subnet for the network `name`. No probe of that name is left. */
export async function freeSubnet(runtime: ContainerRuntime, name: string, ctx: Context): Promise<string> {
  const offered = await outsideClusterRanges(runtime, name, ctx);
  const joined = prefixOf(offered) >= SMALL_PREFIX ? await joinSubnets(runtime, name, ctx) : undefined;
  // Also those of an attempt that was cut off. To one that is under way, a probe's removal does no harm.
  for (const network of await runtime.listNetworks(OURS, ctx))
    if (network.name.startsWith(probePrefix(name))) await runtime.removeNetwork(network.name, ctx);
  return joined && !inClusterRanges(joined) ? joined : offered;
}

const inClusterRanges = (cidr: string): boolean => CLUSTER_RANGES.some((range) => overlap(range, cidr));

/** Some engines hand out their pools in turn, so asking again gets past the clusters' ranges. With others we make do. */
async function outsideClusterRanges(runtime: ContainerRuntime, name: string, ctx: Context): Promise<string> {
  const seen = new Set<string>();
  for (;;) {
    const { network, cidr } = await probe(runtime, name, ctx);
    await runtime.removeNetwork(network, ctx);
    if (seen.has(cidr) || seen.add(cidr).size === PROBES || !inClusterRanges(cidr)) return cidr;
  }
}

/** A larger subnet, each piece of which the engine has offered. The probes stay, so that it offers each once. */
async function joinSubnets(
  runtime: ContainerRuntime,
  name: string,
  ctx: Context,
): Promise<string | undefined> {
  const pieces = new Map<string, Set<string>>();
  // That many in a row hold an aligned run.
  for (let count = 1; count < 2 * PIECES; count++) {
    // The pool may run out.
    const { cidr } = (await probe(runtime, name, ctx).catch(ignoring("EngineError"))) ?? {};
    if (!cidr) break;
    const whole = enclosing(cidr, prefixOf(cidr) - Math.log2(PIECES));
    const offered = (pieces.get(whole) ?? new Set<string>()).add(cidr);
    if (offered.size === PIECES) return whole;
    pieces.set(whole, offered);
  }
  return undefined;
}

async function probe(
  runtime: ContainerRuntime,
  name: string,
  ctx: Context,
): Promise<{ network: string; cidr: string }> {
  const network = `${probePrefix(name)}${randomId()}`;
  const { subnets } = await runtime.createNetwork({ name: network, labels: OURS, subnets: [] }, ctx);
  const subnet = subnets.find(({ cidr }) => !cidr.includes(":"));
  if (subnet) return { network, cidr: subnet.cidr };
  await runtime.removeNetwork(network, ctx);
  throw new CapdError("EngineError", "the engine gave a new network no IPv4 subnet");
}
