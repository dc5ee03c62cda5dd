import { uninterruptible, type Context } from "../base/context.js";
import { hasCode } from "../base/errors.js";
import { pick } from "../base/text.js";
import type {
  Container,
  ContainerRuntime,
  ContainerSpec,
  FileEntry,
  PublishedPort,
} from "../runtime/types.js";
import { chooseAddresses } from "./addresses.js";
import { ensureNetwork } from "./networks.js";

/** A container whose addresses and host ports are ours to choose. They stay fixed for its whole life. */
export interface Placement {
  spec: ContainerSpec;
  /** TCP ports to publish on the engine's loopback. */
  publish?: readonly number[];
  /** An address that others already rely on. Honoured where the network allows fixed addresses. */
  address?: string;
}

/** Below Kubernetes' NodePorts and every system's ephemeral ports, so that little else takes them meanwhile. */
const HOST_PORTS = { first: 20_000, count: 10_000 };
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
  const network = await ensureNetwork(runtime, spec.network, ctx);
  const seed = [spec.name, attempt];
  const addresses = runtime.capabilities.stableAddresses
    ? chooseAddresses(network, {
        seed,
        taken: await runtime.networkMembers(network.name, ctx),
        required: address,
      })
    : undefined;
  // The engine may be on another machine, so only a start can tell whether a port is free.
  const ports = publish.map((containerPort): PublishedPort => {
    const hostPort = HOST_PORTS.first + pick([...seed, containerPort], HOST_PORTS.count);
    return { containerPort, protocol: "tcp", hostIP: "127.0.0.1", hostPort };
  });
  const restart = spec.restart && runtime.capabilities.restartPolicy;
  return runtime.create({ ...spec, addresses, ports, restart }, uninterruptible(ctx));
}

/**
 * Gives a placed container its files and starts it, or else removes it. So a container that has ever run
 * is complete, and one that is still `created` was cut off and is to be replaced.
 */
export async function startPlaced(
  runtime: ContainerRuntime,
  name: string,
  files: readonly FileEntry[],
  ctx: Context,
): Promise<Container> {
  const whole = uninterruptible(ctx);
  try {
    if (files.length > 0) await runtime.putFiles(name, files, whole);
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

/** Runs `attempt` again, with the next number, each time that an address or a host port was taken. */
export async function retryingClashes<T>(attempt: (number: number) => Promise<T>): Promise<T> {
  for (let number = 1; ; number++) {
    try {
      return await attempt(number);
    } catch (error) {
      if (!hasCode(error, "AddressInUse", "PortInUse") || number === ATTEMPTS) throw error;
    }
  }
}

/** Places and starts a container. Rejects with `NameInUse` if its name is taken, by whatever container. */
export function launch(
  runtime: ContainerRuntime,
  placement: Placement & { files?: (placed: Container) => FileEntry[] | Promise<FileEntry[]> },
  ctx: Context,
): Promise<Container> {
  return retryingClashes(async (attempt) => {
    const placed = await place(runtime, placement, attempt, ctx);
    return startPlaced(runtime, placed.name, (await placement.files?.(placed)) ?? [], ctx);
  });
}

/** The port on the engine's loopback that leads to `containerPort`. */
export function hostPortOf(container: Container | undefined, containerPort: number): number | undefined {
  return container?.ports.find((port) => port.containerPort === containerPort && port.protocol === "tcp")
    ?.hostPort;
}
