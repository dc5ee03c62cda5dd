import { sleep, uninterruptible, type Context } from "../base/context.js";
import { hasCode, ignoring } from "../base/errors.js";
import { LABEL } from "../base/labels.js";
import { digest } from "../base/text.js";
import type { ContainerRuntime, Network, Subnet } from "../runtime/types.js";
import { lowerHalf } from "./addresses.js";
import { freeSubnet, OURS, probePrefix } from "./free-subnet.js";

const ATTEMPTS = 8;
/** For how long containers that fail together may take to leave their network. */
const LEAVING = { checks: 20, intervalMs: 250 };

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
  const ipv4 = await ipv4Subnet(runtime, name, ctx);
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

async function ipv4Subnet(runtime: ContainerRuntime, name: string, ctx: Context): Promise<Subnet> {
  const cidr = await freeSubnet(runtime, name, ctx);
  return { cidr, dynamicRange: lowerHalf(cidr) };
}

/**
 * Makes the network again for IPv4 alone. Others may be doing the same, so the caller tries its start again to know.
 * Resolves to false, with nothing changed, if the network is not ours or a container stays on it.
 */
export async function dropIpv6(runtime: ContainerRuntime, name: string, ctx: Context): Promise<boolean> {
  const whole = uninterruptible(ctx);
  // Not the subnet that it has, which the bridge of the failed start may still hold.
  const ipv4 = await ipv4Subnet(runtime, name, whole);
  for (let check = 0; check < LEAVING.checks; check++) {
    const network = await runtime.findNetwork(name, ctx);
    if (network && !network.labels[LABEL.format]) return false;
    if (network?.subnets.every(({ cidr }) => !cidr.includes(":"))) return true;
    if (!network || (await runtime.networkMembers(name, ctx)).length === 0) {
      ctx.log.info({ network: name }, "the engine's host has no IPv6; making the network for IPv4 alone");
      // It is refused if a container has come since.
      await runtime.removeNetwork(name, whole).catch(ignoring("EngineError"));
      await runtime
        .createNetwork({ name, labels: OURS, subnets: [ipv4] }, whole)
        .catch(ignoring("NameInUse", "AddressInUse"));
      return true;
    }
    await sleep(LEAVING.intervalMs, ctx);
  }
  return false;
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
