import { realpath } from "node:fs/promises";
import { hostname } from "node:os";
import { needsDeviceMapper } from "../device-mapper.js";
import { urlOf, type EngineLocation } from "../location.js";
import type { EngineInfo } from "../types.js";

/** What we read of Docker's `/info`. */
export interface InfoReply {
  ID: string;
  Name: string;
  ServerVersion: string;
  OperatingSystem: string;
  Architecture: string;
  NCPU: number;
  MemTotal: number;
  Driver: string;
  DriverStatus?: [string, string][] | null;
  FirewallBackend?: { Driver?: string };
  /** From Docker 27 on. */
  Containerd?: { Address?: string };
  CgroupVersion?: string;
  CPUShares?: boolean;
  MemoryLimit?: boolean;
  PidsLimit?: boolean;
  SecurityOptions?: string[] | null;
}

export interface Engine extends EngineInfo {
  needsDeviceMapper: boolean;
  remapsUsers: boolean;
  selinux: boolean;
}

export interface Client {
  /** Empty for a remote engine. */
  hostname: string;
  /** The engine's socket as far as we know it, with symbolic links resolved. */
  socket?: string;
}

export async function clientAt(location: EngineLocation): Promise<Client> {
  const url = urlOf(location);
  if (!url) return { hostname: hostname(), socket: await realpath(location.socket) };
  const named = url.protocol === "ssh:" && url.pathname.length > 1;
  return { hostname: "", socket: named ? decodeURIComponent(url.pathname) : undefined };
}

const GO_ARCHITECTURE: Record<string, string> = { x86_64: "amd64", aarch64: "arm64" };

/** A rootless engine keeps its socket in XDG_RUNTIME_DIR, and beneath it that of its containerd. */
function rootlessSocket({ Containerd }: InfoReply): string | undefined {
  const directory = /^(\/.+?)(\/docker)?\/containerd\/containerd\.sock$/.exec(Containerd?.Address ?? "")?.[1];
  return directory && directory !== "/run" ? `${directory}/docker.sock` : undefined;
}

function socketOnHost(
  reply: InfoReply,
  { hostname: own, socket }: Client,
  { sameHost, rootless }: { sameHost: boolean; rootless: boolean },
): string | undefined {
  // The address of a remote engine names the path on its host.
  if (socket !== undefined && (sameHost || !own)) return socket;
  return rootless ? (rootlessSocket(reply) ?? socket) : undefined;
}

export function toEngine(reply: InfoReply, client: Client): Engine {
  const has = (option: string): boolean =>
    (reply.SecurityOptions ?? []).some((entry) => entry.split(",").includes(`name=${option}`));
  const rootless = has("rootless");
  // An engine in a virtual machine, or outside our container, does not see the path that we connect to.
  const sameHost = reply.Name === client.hostname && !reply.OperatingSystem.includes("Docker Desktop");
  return {
    id: reply.ID,
    description: `Docker ${reply.ServerVersion}`,
    cpus: reply.NCPU,
    memoryBytes: reply.MemTotal,
    architecture: GO_ARCHITECTURE[reply.Architecture] ?? reply.Architecture,
    rootless,
    local: sameHost,
    cgroups: {
      version: reply.CgroupVersion === "2" ? 2 : 1,
      controllers: Object.entries({
        cpu: reply.CPUShares,
        memory: reply.MemoryLimit,
        pids: reply.PidsLimit,
      }).flatMap(([name, usable]) => (usable ? [name] : [])),
    },
    socketMountPath: socketOnHost(reply, client, { sameHost, rootless }) ?? "/var/run/docker.sock",
    nftables: reply.FirewallBackend?.Driver?.startsWith("nftables"),
    // Rootless Docker cannot mount it.
    needsDeviceMapper:
      !rootless && needsDeviceMapper(reply.Driver, new Map(reply.DriverStatus).get("Backing Filesystem")),
    remapsUsers: has("userns"),
    selinux: has("selinux"),
  };
}
