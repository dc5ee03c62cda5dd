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
  SecurityOptions?: string[] | null;
}

export interface Engine extends EngineInfo {
  storageDriver: string;
  remapsUsers: boolean;
  selinux: boolean;
}

export interface Client {
  hostname: string;
  /** With symbolic links resolved. */
  socket: string;
}

const GO_ARCHITECTURE: Record<string, string> = { x86_64: "amd64", aarch64: "arm64" };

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
    socketMountPath: sameHost || rootless ? client.socket : "/var/run/docker.sock",
    storageDriver: reply.Driver,
    remapsUsers: has("userns"),
    selinux: has("selinux"),
  };
}
