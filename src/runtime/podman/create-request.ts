import { mountsOf } from "../docker/create-request.js";
import { cgroupLimits } from "../limits.js";
import type { ContainerSpec, Mount } from "../types.js";
import type { Engine } from "./engine.js";
import { formatPlacement, PLACEMENT } from "./placement.js";
import { rlimits, type Ulimit } from "./ulimits.js";

const LOG_BYTES = 40 * 2 ** 20;

function mountSettings(all: readonly Mount[], engine: Engine): object {
  const mounts: object[] = [];
  const volumes: object[] = [];
  for (const mount of all) {
    const destination = mount.target;
    if (mount.type === "tmpfs") mounts.push({ type: "tmpfs", source: "tmpfs", destination, options: ["rw"] });
    // Its volumes forbid these by default, and a node runs containers from its own.
    else if (mount.type === "volume")
      volumes.push({ Name: mount.name ?? "", Dest: destination, Options: ["suid", "exec", "dev"] });
    else {
      const options = [
        "rbind",
        mount.readOnly ? "ro" : "rw",
        ...(mount.relabel && engine.selinux ? ["Z"] : []),
      ];
      mounts.push({ type: "bind", source: mount.source, destination, options });
    }
  }
  return { mounts, volumes };
}

function accessSettings({ access }: ContainerSpec, engine: Engine): object {
  if (access === undefined) return {};
  if (access === "host-files") return { selinux_opts: ["disable"] };
  return {
    privileged: true,
    terminal: true,
    cgroupns: { nsmode: "private" },
    // Podman reads all three fields from the path, and refuses one that is empty.
    devices: engine.rootless ? [{ path: "/dev/fuse:/dev/fuse:rwm" }] : [],
  };
}

function resourceLimits(spec: ContainerSpec): object | undefined {
  // By default a container may have 2048 processes and threads.
  const limits = { ...cgroupLimits(spec), ...(spec.access === "system" && { pids: { limit: -1 } }) };
  return Object.keys(limits).length > 0 ? limits : undefined;
}

function networkSettings({ network, addresses, ports = [] }: ContainerSpec): object {
  if (network === "none") return { netns: { nsmode: "none" } };
  return {
    // Named, since a rootless container would get a network of its own.
    netns: { nsmode: "bridge" },
    Networks: { [network]: { static_ips: [addresses?.ipv4, addresses?.ipv6].filter(Boolean) } },
    portmappings: ports.map(({ containerPort, hostIP, hostPort, protocol }) => ({
      container_port: containerPort,
      host_ip: hostIP,
      host_port: hostPort,
      protocol,
    })),
  };
}

/** The body of libpod's create call. `image` is the full name of the spec's image. */
export function createRequest(
  spec: ContainerSpec,
  image: string,
  engine: Engine,
  defaults?: readonly Ulimit[],
): object {
  const { openFiles } = spec;
  return {
    name: spec.name,
    image,
    hostname: spec.hostname,
    labels: spec.labels,
    annotations: { [PLACEMENT]: formatPlacement(spec) },
    entrypoint: spec.command,
    command: spec.args,
    // A node image says `docker`, and its entrypoint goes by that.
    env: { ...(spec.access === "system" && { container: "podman" }), ...spec.env },
    httpproxy: false,
    user: spec.user,
    // That mode mounts cgroups in its own way, where a node's entrypoint expects the plain ones.
    systemd: "false",
    sysctl: spec.sysctls,
    r_limits: openFiles === undefined ? undefined : rlimits(openFiles, defaults),
    resource_limits: resourceLimits(spec),
    restart_policy: spec.restart ? "unless-stopped" : "no",
    // The default is the journal, which a rootless user may be unable to read back.
    log_configuration: { driver: "k8s-file", size: LOG_BYTES },
    ...networkSettings(spec),
    ...mountSettings(mountsOf(spec, engine), engine),
    ...accessSettings(spec, engine),
  };
}
