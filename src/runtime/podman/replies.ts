import type Docker from "dockerode";
import { toAddresses, toPorts, unixTime, type Endpoint } from "../docker/replies.js";
import type { Addresses, Container } from "../types.js";
import { parsePlacement } from "./placement.js";
import type { Ulimit } from "./ulimits.js";

/** What we read of libpod's view of a container. */
export interface ContainerReply extends Pick<Docker.ContainerInspectInfo, "Id" | "Name" | "State"> {
  Config: {
    Image: string;
    Tty: boolean;
    Labels?: Record<string, string> | null;
    Annotations?: Record<string, string> | null;
  };
  Mounts?: { Type: string; Name?: string; Destination: string }[] | null;
  HostConfig: { Ulimits?: Ulimit[] | null };
  NetworkSettings: {
    Networks?: Record<string, Endpoint> | null;
    Ports?: Record<string, Docker.PortBinding[] | null> | null;
  };
}

function toState({ Status, StartedAt }: ContainerReply["State"]): Container["state"] {
  if (Status === "running" || Status === "paused") return Status;
  if (Status === "stopping") return "running";
  // A start that failed leaves it `exited` or `created`, whether or not it has ever run.
  return unixTime(StartedAt) === 0 ? "created" : "exited";
}

/** Undefined if it is not on that network. */
export function addressesOn(reply: ContainerReply, name: string): Addresses | undefined {
  const endpoint = reply.NetworkSettings.Networks?.[name];
  const { network, addresses } = parsePlacement(reply.Config.Annotations);
  return endpoint && { ...(network === name && addresses), ...toAddresses(endpoint) };
}

export function toContainer(reply: ContainerReply): Container {
  const state = toState(reply.State);
  const { image = reply.Config.Image, network } = parsePlacement(reply.Config.Annotations);
  const networks = Object.keys(reply.NetworkSettings.Networks ?? {}).toSorted(
    (a, b) => Number(b === network) - Number(a === network) || a.localeCompare(b),
  );
  return {
    id: reply.Id,
    name: reply.Name,
    image,
    labels: reply.Config.Labels ?? {},
    state,
    ...(state !== "created" && { startedAt: reply.State.StartedAt }),
    ...(state === "exited" && { exitCode: reply.State.ExitCode }),
    networks,
    addresses: addressesOn(reply, networks[0] ?? "") ?? {},
    ports: toPorts(reply.NetworkSettings.Ports),
  };
}
