import { uninterruptible, type Context } from "../base/context.js";
import { hasCode } from "../base/errors.js";
import { NoIpv6 } from "../runtime/no-ipv6.js";
import { PortInUse } from "../runtime/port-in-use.js";
import type { Container, ContainerRuntime, ContainerSpec, FileEntry } from "../runtime/types.js";
import { chooseAddresses } from "./addresses.js";
import { dropIpv6, ensureNetwork } from "./networks.js";
import { choosePorts, fixedPortTaken, type Publish } from "./ports.js";

export type { PortRequest } from "./ports.js";

/** A container whose addresses and host ports are ours to choose. They stay fixed for its whole life. */
export interface Placement {
  spec: ContainerSpec;
  publish?: Publish;
  /** An address that others already rely on. Honoured where the network allows fixed addresses, or the engine reclaims them. */
  address?: string;
  /** What `launch` puts in before the first start. `read` gives a file as the image has it. */
  files?: (
    placed: Container,
    read: (path: string) => Promise<Buffer | undefined>,
  ) => FileEntry[] | Promise<FileEntry[]>;
}

const ATTEMPTS = 10;

/**
 * Creates the container without starting it. Choices depend on its name and on `attempt`, so one
 * that is made again gets the address and ports that it had.
 */
export async function place(
  runtime: ContainerRuntime,
  { spec, publish = [], address }: Placement,
  attempt: number,
  ctx: Context,
): Promise<Container> {
  const seed = [spec.name, attempt];
  const ports = choosePorts(publish, seed, runtime.capabilities);
  const network = await ensureNetwork(runtime, spec.network, ctx);
  const addresses = runtime.capabilities.stableAddresses
    ? chooseAddresses(network, {
        seed,
        taken: await runtime.networkMembers(network.name, ctx),
        required: address,
      })
    : undefined;
  const restart = spec.restart && runtime.capabilities.restartPolicy;
  const former = runtime.capabilities.reclaimAddresses && { formerAddress: address };
  return runtime.create({ ...spec, addresses, ports, restart, ...former }, uninterruptible(ctx));
}

/**
 * Gives a placed container its files and starts it, or else removes it. So a container that has ever run
 * is complete, and one that is still `created` was cut off and is to be replaced.
 */
export async function startPlaced(
  runtime: ContainerRuntime,
  name: string,
  files: readonly FileEntry[] | (() => Promise<readonly FileEntry[]>),
  ctx: Context,
): Promise<Container> {
  const whole = uninterruptible(ctx);
  try {
    const entries = typeof files === "function" ? await files() : files;
    if (entries.length > 0) await runtime.putFiles(name, entries, whole);
    await runtime.start(name, whole);
    const started = await runtime.find(name, whole);
    if (!started) throw new Error(`${name} was removed as it started`);
    return started;
  } catch (error) {
    await runtime
      .remove(name, whole)
      .catch((cause: unknown) => ctx.log.warn({ err: cause, name }, "cannot remove"));
    throw error;
  }
}

/** Runs `attempt` again, with the next number, each time that an address or a host port of our choice was taken. */
export async function retryingClashes<T>(attempt: (number: number) => Promise<T>): Promise<T> {
  for (let number = 1; ; number++) {
    try {
      return await attempt(number);
    } catch (error) {
      if (!(hasCode(error, "AddressInUse") || error instanceof PortInUse) || number === ATTEMPTS) throw error;
    }
  }
}

/**
 * Places and starts a container. Rejects with `NameInUse` if its name is taken, by whatever container, and
 * with `PortInUse` if a host port that the placement fixes is.
 */
export async function launch(
  runtime: ContainerRuntime,
  placement: Placement,
  ctx: Context,
): Promise<Container> {
  for (let number = 1; ; number++) {
    try {
      return await launchOnce(runtime, placement, ctx);
    } catch (error) {
      if (number === ATTEMPTS) throw error;
      // After the first time, another launch may have been replacing the network too.
      const again =
        error instanceof NoIpv6
          ? await dropIpv6(runtime, placement.spec.network, ctx)
          : number > 1 && hasCode(error, "NotFound");
      if (!again) throw error;
    }
  }
}

function launchOnce(runtime: ContainerRuntime, placement: Placement, ctx: Context): Promise<Container> {
  const { name } = placement.spec;
  const read = (path: string): Promise<Buffer | undefined> => runtime.getFile(name, path, ctx);
  return retryingClashes(async (attempt) => {
    try {
      const placed = await place(runtime, placement, attempt, ctx);
      return await startPlaced(runtime, name, async () => (await placement.files?.(placed, read)) ?? [], ctx);
    } catch (error) {
      throw fixedPortTaken(placement.publish ?? [], name, error) ?? error;
    }
  });
}

/** The port on the engine's loopback that leads to `containerPort`. */
export function hostPortOf(container: Container | undefined, containerPort: number): number | undefined {
  return container?.ports.find((port) => port.containerPort === containerPort && port.protocol === "tcp")
    ?.hostPort;
}
