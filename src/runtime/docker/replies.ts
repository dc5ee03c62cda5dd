import type Docker from "dockerode";
import { CapdError } from "../../base/errors.js";
import type { Addresses, Container, Network, PublishedPort } from "../types.js";

export type Endpoint = Docker.EndpointSettings;

export function toAddresses(endpoint: Endpoint | undefined): Addresses {
  const ipv4 = endpoint?.IPAddress || endpoint?.IPAMConfig?.IPv4Address;
  const ipv6 = endpoint?.GlobalIPv6Address || endpoint?.IPAMConfig?.IPv6Address;
  return { ...(ipv4 && { ipv4 }), ...(ipv6 && { ipv6 }) };
}

function toState(status: string): Container["state"] {
  return (
    (["created", "running", "paused", "restarting"] as const).find((state) => state === status) ?? "exited"
  );
}

export function toPorts(
  bindings: Record<string, Docker.PortBinding[] | null> | null | undefined,
): PublishedPort[] {
  return Object.entries(bindings ?? {}).flatMap(([port, hosts]) =>
    (hosts ?? [])
      .filter(({ HostPort }) => Number(HostPort) > 0)
      .map(({ HostIp, HostPort }) => ({
        containerPort: Number.parseInt(port, 10),
        protocol: port.endsWith("/udp") ? "udp" : "tcp",
        hostIP: HostIp || "0.0.0.0",
        hostPort: Number(HostPort),
      })),
  );
}

export function toContainer(reply: Docker.ContainerInspectInfo): Container {
  const state = toState(reply.State.Status);
  const networks: Record<string, Endpoint> = reply.NetworkSettings.Networks ?? {};
  // The mode may also be "default" or a network's id.
  const mode = reply.HostConfig.NetworkMode === "default" ? "bridge" : reply.HostConfig.NetworkMode;
  const isFirst = (name: string): number => Number(name === mode || networks[name]?.NetworkID === mode);
  const names = Object.keys(networks).toSorted((a, b) => isFirst(b) - isFirst(a) || a.localeCompare(b));
  const bound = toPorts(reply.NetworkSettings.Ports);
  return {
    id: reply.Id,
    name: reply.Name.replace(/^\//, ""),
    image: reply.Config.Image,
    labels: reply.Config.Labels ?? {},
    state,
    ...(state !== "created" && { startedAt: reply.State.StartedAt }),
    ...((state === "exited" || state === "restarting") && { exitCode: reply.State.ExitCode }),
    networks: names,
    addresses: toAddresses(networks[names[0] ?? ""]),
    ports: bound.length > 0 ? bound : toPorts(reply.HostConfig.PortBindings as Docker.PortMap | undefined),
  };
}

export function toNetwork(reply: Docker.NetworkInspectInfo): Network {
  return {
    name: reply.Name,
    labels: reply.Labels ?? {},
    subnets: (reply.IPAM?.Config ?? []).flatMap(({ Subnet, IPRange }) =>
      Subnet ? [{ cidr: Subnet, ...(IPRange?.includes("/") && { dynamicRange: IPRange }) }] : [],
    ),
  };
}

/** Seconds since 1970, as the API takes them, from RFC 3339. The engine's "never" gives 0. */
export function unixTime(time: string): number {
  const milliseconds = Date.parse(time);
  if (Number.isNaN(milliseconds)) throw new CapdError("EngineError", `the engine gave "${time}" as a time`);
  return Math.max(0, milliseconds / 1000);
}
