import { isIP } from "node:net";
import { CapdError } from "../base/errors.js";
import { hostPort as joinHostPort, pick } from "../base/text.js";
import { PortInUse } from "../runtime/port-in-use.js";
import type { Capabilities, PublishedPort } from "../runtime/types.js";
import { sameAddress } from "./addresses.js";

export interface PortRequest {
  containerPort: number;
  /** Ours to choose if absent or 0. */
  hostPort?: number;
  /** By default the engine's loopback. */
  hostIP?: string;
  /** By default TCP. */
  protocol?: "tcp" | "udp";
}

/** A plain number is a container's port with every default. */
export type Publish = readonly (number | PortRequest)[];

/** Below Kubernetes' NodePorts and every system's ephemeral ports, so that little else takes them meanwhile. */
const HOST_PORTS = { first: 20_000, count: 10_000 };
/** Without the lowest, which Kubernetes keeps for people's own choice. */
const NODE_PORTS = { first: 30_086, count: 2682 };

const isPort = (port: number): boolean => Number.isInteger(port) && port >= 1 && port <= 65_535;
const describe = ({ hostIP, hostPort, protocol }: PublishedPort): string =>
  `${joinHostPort(hostIP, hostPort)}/${protocol}`;

function invalid(message: string): CapdError {
  return new CapdError("InvalidInput", message, { remedy: "Correct the list of ports.", retryable: false });
}

/** `hostPort` is 0 where it is ours to choose. */
function withDefaults(entry: number | PortRequest): PublishedPort {
  const request: PortRequest = typeof entry === "number" ? { containerPort: entry } : entry;
  const { containerPort, hostPort = 0, protocol = "tcp" } = request;
  const hostIP = request.hostIP || "127.0.0.1";
  const refuse = (reason: string): CapdError => invalid(`cannot publish ${JSON.stringify(entry)}: ${reason}`);
  if (!isPort(containerPort) || (hostPort !== 0 && !isPort(hostPort)))
    throw refuse("a port is a whole number from 1 to 65535");
  if (!isIP(hostIP)) throw refuse("hostIP is not an IP address");
  if (!["tcp", "udp"].includes(protocol)) throw refuse("the protocol is neither tcp nor udp");
  return { containerPort, protocol, hostIP, hostPort };
}

export function isPublishedAs(port: PublishedPort, request: PortRequest): boolean {
  const { containerPort, protocol, hostIP, hostPort } = withDefaults(request);
  return (
    port.containerPort === containerPort &&
    port.protocol === protocol &&
    port.hostPort === (hostPort || port.hostPort) &&
    sameAddress(port.hostIP, hostIP)
  );
}

/** The engine may be on another machine, so only a start can tell whether these are free. */
export function choosePorts(
  publish: Publish,
  seed: readonly unknown[],
  { nodePorts }: Pick<Capabilities, "nodePorts"> = {},
): PublishedPort[] {
  const { first, count } = nodePorts ? NODE_PORTS : HOST_PORTS;
  const ports = publish.map(withDefaults);
  const fixed = ports.filter(({ hostPort }) => hostPort !== 0).map(describe);
  const twice = fixed.find((port, index) => fixed.indexOf(port) !== index);
  if (twice) throw invalid(`the host port ${twice} is asked for twice`);
  if (ports.length > count) throw invalid(`cannot publish more than ${count} ports`);

  const taken = new Set(ports.map(({ hostPort }) => hostPort));
  for (const port of ports.filter(({ hostPort }) => hostPort === 0)) {
    let offset = pick([...seed, port.containerPort], count);
    while (taken.has(first + offset)) offset = (offset + 1) % count;
    port.hostPort = first + offset;
    taken.add(port.hostPort);
  }
  return ports;
}

/** The error to give if what failed is a host port that the user fixed, or may be, where the engine does not say. */
export function fixedPortTaken(publish: Publish, name: string, error: unknown): CapdError | undefined {
  if (!(error instanceof PortInUse)) return undefined;
  const suspects = publish
    .map(withDefaults)
    .filter(({ hostPort }) => hostPort !== 0 && hostPort === (error.hostPort ?? hostPort));
  if (suspects.length === 0) return undefined;
  const ports = suspects.map(describe).join(" or ");
  return new CapdError("PortInUse", `cannot start ${name}: the host port ${ports} is in use`, {
    remedy:
      "Stop what holds it, choose another hostPort, or leave hostPort out to get a free one. Two containers cannot share a host port.",
    cause: error,
  });
}
