import type Docker from "dockerode";
import { cgroupLimits } from "../limits.js";
import type { ContainerSpec, Mount } from "../types.js";
import type { Engine } from "./engine.js";

function mountSettings(mounts: readonly Mount[], engine: Engine): Docker.HostConfig {
  const Binds: string[] = [];
  const Mounts: Docker.MountSettings[] = [];
  const Tmpfs: Record<string, string> = {};
  for (const mount of mounts) {
    if (mount.type === "tmpfs") Tmpfs[mount.target] = "";
    else if (mount.type === "volume")
      Mounts.push({ Type: "volume", Source: mount.name ?? "", Target: mount.target });
    // Only `Binds` makes a missing source or relabels one. Colons separate its fields, so no path may hold one.
    else if (mount.createSource && !`${mount.source}${mount.target}`.includes(":")) {
      const label = mount.relabel && engine.selinux ? ",Z" : "";
      Binds.push(`${mount.source}:${mount.target}:${mount.readOnly ? "ro" : "rw"}${label}`);
    } else
      Mounts.push({ Type: "bind", Source: mount.source, Target: mount.target, ReadOnly: mount.readOnly });
  }
  return { Binds, Mounts, Tmpfs };
}

/** The spec's own, and those that an init system needs on this engine. */
export function mountsOf(
  { mounts = [], access }: ContainerSpec,
  engine: Pick<Engine, "needsDeviceMapper">,
): readonly Mount[] {
  if (access !== "system" || !engine.needsDeviceMapper) return mounts;
  return [
    ...mounts,
    { type: "bind", source: "/dev/mapper", target: "/dev/mapper", readOnly: true, createSource: true },
  ];
}

function accessSettings(access: ContainerSpec["access"], engine: Engine): Docker.HostConfig {
  if (access === undefined) return {};
  const shared = engine.remapsUsers ? { UsernsMode: "host" } : {};
  if (access === "host-files") return { ...shared, SecurityOpt: ["label=disable"] };
  const fuse = { PathOnHost: "/dev/fuse", PathInContainer: "/dev/fuse", CgroupPermissions: "rwm" };
  const system = {
    Privileged: true,
    SecurityOpt: ["seccomp=unconfined", "apparmor=unconfined"],
    CgroupnsMode: "private",
    // The init system has to be process 1, even on an engine that adds an init of its own by default.
    Init: false,
    Devices: engine.rootless ? [fuse] : [],
  };
  return { ...shared, ...system };
}

/** The body of Docker's create call. */
export function createRequest(spec: ContainerSpec, engine: Engine): Docker.ContainerCreateOptions {
  const bindings: Record<string, Docker.PortBinding[]> = {};
  for (const { containerPort, protocol, hostIP, hostPort } of spec.ports ?? []) {
    (bindings[`${containerPort}/${protocol}`] ??= []).push({ HostIp: hostIP, HostPort: String(hostPort) });
  }
  const { addresses, openFiles } = spec;
  const { cpu, memory } = cgroupLimits(spec);
  const fixed = addresses && { IPAMConfig: { IPv4Address: addresses.ipv4, IPv6Address: addresses.ipv6 } };
  return {
    Image: spec.image,
    Hostname: spec.hostname,
    Labels: spec.labels,
    Entrypoint: spec.command && [...spec.command],
    Cmd: spec.args && [...spec.args],
    Env: Object.entries(spec.env ?? {}).map(([name, value]) => `${name}=${value}`),
    User: spec.user,
    Tty: spec.access === "system",
    ExposedPorts: Object.fromEntries(Object.keys(bindings).map((port) => [port, {}])),
    NetworkingConfig: { EndpointsConfig: { [spec.network]: fixed ?? {} } },
    HostConfig: {
      NetworkMode: spec.network,
      PortBindings: bindings,
      ...mountSettings(mountsOf(spec, engine), engine),
      Sysctls: spec.sysctls,
      Ulimits: openFiles === undefined ? undefined : [{ Name: "nofile", Soft: openFiles, Hard: openFiles }],
      // Not `NanoCpus`, which Docker refuses above its own count.
      CpuQuota: cpu?.quota,
      CpuPeriod: cpu?.period,
      Memory: memory?.limit,
      MemorySwap: memory?.swap,
      RestartPolicy: { Name: spec.restart ? "unless-stopped" : "no" },
      // We read logs back, which the engine's default driver may not allow, and the plane's must not grow for ever.
      LogConfig: { Type: "json-file", Config: { "max-size": "20m", "max-file": "2" } },
      ...accessSettings(spec.access, engine),
    },
  };
}
