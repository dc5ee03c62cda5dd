import { uninterruptible, type Context } from "../base/context.js";
import { CapdError, hasCode } from "../base/errors.js";
import { LABEL, LABEL_FORMAT } from "../base/labels.js";
import { digest, randomId } from "../base/text.js";
import { overlap } from "../runtime/subnets.js";
import type { ContainerRuntime, Network, Subnet } from "../runtime/types.js";
import { lowerHalf } from "./addresses.js";

const OURS = { [LABEL.format]: LABEL_FORMAT };
const ATTEMPTS = 8;
/** The Pod and Service ranges of the usual templates. Nodes' addresses must not lie in them. */
const CLUSTER_RANGES = ["192.168.0.0/16", "10.96.0.0/12", "10.128.0.0/12", "10.244.0.0/16"];
/** Docker has 16 pools within the first of them. */
const PROBES = 17;

/** The network of that name. If it is missing, it is made with room for fixed addresses, dual-stack if possible. */
export async function ensureNetwork(runtime: ContainerRuntime, name: string, ctx: Context): Promise<Network> {
  for (let attempt = 1; ; attempt++) {
    const found = await runtime.findNetwork(name, ctx);
    if (found) return found;
    try {
      return await create(runtime, name, attempt, uninterruptible(ctx));
    } catch (error) {
      // Someone else is making this network, or another, at the same moment.
      if (!hasCode(error, "NameInUse", "AddressInUse", "NotFound") || attempt === ATTEMPTS) throw error;
    }
  }
}

async function create(
  runtime: ContainerRuntime,
  name: string,
  attempt: number,
  ctx: Context,
): Promise<Network> {
  const cidr = await freeSubnet(runtime, name, ctx);
  // Before the network is made, since nobody comes here afterwards.
  await removeProbes(runtime, name, ctx);
  const ipv4: Subnet = { cidr, dynamicRange: lowerHalf(cidr) };
  const hash = digest([name, attempt], 14);
  const ipv6: Subnet = {
    cidr: `fd${hash.slice(0, 2)}:${hash.slice(2, 6)}:${hash.slice(6, 10)}:${hash.slice(10)}::/64`,
  };
  try {
    return await runtime.createNetwork({ name, labels: OURS, subnets: [ipv4, ipv6] }, ctx);
  } catch (error) {
    if (!hasCode(error, "EngineError")) throw error;
    ctx.log.info({ err: error }, "the engine refuses a dual-stack network; making one for IPv4 alone");
    return runtime.createNetwork({ name, labels: OURS, subnets: [ipv4] }, ctx);
  }
}

/** Some engines hand out their pools in turn, so asking again gets past the clusters' ranges. With others we make do. */
async function freeSubnet(runtime: ContainerRuntime, name: string, ctx: Context): Promise<string> {
  const seen = new Set<string>();
  for (;;) {
    const cidr = await probeSubnet(runtime, name, ctx);
    if (
      seen.has(cidr) ||
      seen.add(cidr).size === PROBES ||
      !CLUSTER_RANGES.some((range) => overlap(range, cidr))
    )
      return cidr;
  }
}

/**
 * Fixed addresses need a subnet that we name. Only the engine knows its host's routes and the pools that
 * its administrator allows, so we let it choose one for a network that we remove again.
 */
async function probeSubnet(runtime: ContainerRuntime, name: string, ctx: Context): Promise<string> {
  const probe = await runtime.createNetwork(
    { name: `${probePrefix(name)}${randomId()}`, labels: OURS, subnets: [] },
    ctx,
  );
  await runtime.removeNetwork(probe.name, ctx);
  const subnet = probe.subnets.find(({ cidr }) => !cidr.includes(":"));
  if (!subnet) throw new CapdError("EngineError", "the engine gave a new network no IPv4 subnet");
  return subnet.cidr;
}

/** Those of an attempt that was cut off. To one that is under way, its probe's removal does no harm. */
async function removeProbes(runtime: ContainerRuntime, name: string, ctx: Context): Promise<void> {
  for (const network of await runtime.listNetworks(OURS, ctx))
    if (network.name.startsWith(probePrefix(name))) await runtime.removeNetwork(network.name, ctx);
}

function probePrefix(name: string): string {
  return `${name}-probe-`;
}

/** Removes the network if we made it and no container, running or not, is on it. */
export async function releaseNetwork(runtime: ContainerRuntime, name: string, ctx: Context): Promise<void> {
  const inUse = async (network: string): Promise<boolean> =>
    (await runtime.networkMembers(network, ctx)).length > 0;
  for (const network of await runtime.listNetworks(OURS, ctx)) {
    if (network.name !== name && !network.name.startsWith(probePrefix(name))) continue;
    if (await inUse(network.name)) continue;
    await runtime.removeNetwork(network.name, ctx).catch(async (error: unknown) => {
      if (!(await inUse(network.name))) throw error;
    });
  }
}
