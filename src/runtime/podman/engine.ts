import coerce from "semver/functions/coerce.js";
import { needsDeviceMapper } from "../device-mapper.js";
import type { Client } from "../docker/engine.js";
import type { EngineInfo } from "../types.js";

/** What we read of libpod's `/info`. */
export interface InfoReply {
  host: {
    arch: string;
    cpus: number;
    memTotal: number;
    hostname: string;
    cgroupVersion: string;
    cgroupControllers?: string[] | null;
    eventLogger: string;
    remoteSocket?: { path?: string };
    security: { rootless: boolean; selinuxEnabled: boolean };
  };
  store: { graphRoot: string; graphDriverName: string; graphStatus?: Record<string, string> | null };
  version: { Version: string };
}

export interface Engine extends EngineInfo {
  version: string;
  needsDeviceMapper: boolean;
  selinux: boolean;
  hasEvents: boolean;
}

export function isBefore({ version }: Engine, major: number, minor: number): boolean {
  return (coerce(version)?.compare(`${major}.${minor}.0`) ?? -1) < 0;
}

export function toEngine({ host, store, version }: InfoReply, client: Client): Engine {
  const own = host.remoteSocket?.path?.replace(/^unix:\/\//, "");
  return {
    // It has no daemon, and so no id of its own.
    id: `podman:${host.hostname}:${store.graphRoot}`,
    description: `Podman ${version.Version}`,
    cpus: host.cpus,
    memoryBytes: host.memTotal,
    architecture: host.arch,
    rootless: host.security.rootless,
    local: host.hostname === client.hostname,
    cgroups: { version: host.cgroupVersion === "v2" ? 2 : 1, controllers: host.cgroupControllers ?? [] },
    // An engine in a virtual machine, or outside our container, does not see the path that we connect to.
    socketMountPath:
      (host.hostname === client.hostname ? client.socket : undefined) ??
      (own?.startsWith("/") ? own : "/run/podman/podman.sock"),
    version: version.Version,
    needsDeviceMapper: needsDeviceMapper(store.graphDriverName, store.graphStatus?.["Backing Filesystem"]),
    selinux: host.security.selinuxEnabled,
    hasEvents: host.eventLogger !== "none",
  };
}
