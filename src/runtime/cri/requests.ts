import { posix } from "node:path";
import { cgroupLimits } from "../limits.js";
import {
  HELPER_IMAGE,
  HOST_RESOLVER,
  inOwnCgroups,
  RECORD,
  SHARED,
  VOLUMES,
  type PodRecord,
} from "../pods.js";
import type { Labels, PublishedPort } from "../types.js";
import type { Host } from "./host.js";
import { imageSpec } from "./images.js";
import { Layout } from "./layout.js";
import type { BindMount, NamespaceOption, ProcessConfig, SandboxConfig } from "./messages.js";
import { MAIN } from "./pods.js";

export const HELPER = "helper";
/** The label of a sandbox that lives for one short-lived container. */
export const VISITOR = "capd.cluster.x-k8s.io/visitor";
/** On a process: the staged files that are mounted in it, as JSON. */
export const MOUNTED = "capd.cluster.x-k8s.io/mounted";

const OWN_NAMESPACES: NamespaceOption = { network: "POD", pid: "CONTAINER" };
/** The engine cannot know that our directories are to be a container's own. */
const UNCONFINED = { type: "spc_t" };

/** Whether a relay serves the port in place of the engine. Linux routes nothing from ::1 to a container. */
export function isRelayed({ mapsLoopback }: Host, { hostIP }: PublishedPort): boolean {
  return !mapsLoopback || hostIP === "::1";
}

/** The engine refuses a second sandbox with the same metadata, which is what keeps a name unique. */
export function sandboxConfig(host: Host, record: PodRecord, labels: Labels, attempt: number): SandboxConfig {
  const { name, hostname = record.id, ports = [], sysctls, access } = record;
  return {
    metadata: { name, uid: name, namespace: "capd", attempt },
    hostname,
    logDirectory: new Layout(host.root, record).logs,
    portMappings: ports
      .filter((port) => !isRelayed(host, port))
      .map(({ protocol, containerPort, hostPort, hostIP }) => ({
        protocol: protocol === "udp" ? "UDP" : "TCP",
        containerPort,
        hostPort,
        hostIp: hostIP,
      })),
    labels,
    annotations: { [RECORD]: JSON.stringify(record) },
    linux: {
      cgroupParent: host.cgroupParent,
      securityContext: { namespaceOptions: OWN_NAMESPACES, privileged: access === "system" },
      sysctls,
    },
  };
}

/** On the host's network, where it sees which ports are taken and needs no address. */
export function hostSandboxConfig({ cgroupParent }: Host, name: string, labels: Labels): SandboxConfig {
  return {
    metadata: { name, uid: name, namespace: "capd", attempt: 0 },
    labels,
    linux: { cgroupParent, securityContext: { namespaceOptions: { ...OWN_NAMESPACES, network: "NODE" } } },
  };
}

/** It only sleeps. Its work comes as execs. */
export function helperConfig({ root }: Host, sandbox: SandboxConfig, attempt: number): ProcessConfig {
  const { namespaceOptions } = sandbox.linux.securityContext;
  return {
    metadata: { name: HELPER, attempt },
    image: imageSpec(HELPER_IMAGE),
    command: ["sleep", "infinity"],
    mounts: [{ hostPath: root, containerPath: root }],
    linux: { securityContext: { namespaceOptions, selinuxOptions: UNCONFINED } },
  };
}

/** One command in the container's image as it is, with our directories where they hide nothing of it. */
export function oneShotConfig(
  record: PodRecord,
  layout: Layout,
  name: string,
  command: readonly string[],
): ProcessConfig {
  return {
    metadata: { name, attempt: 0 },
    image: imageSpec(record.image),
    command,
    mounts: [
      { hostPath: layout.shared, containerPath: SHARED },
      ...layout.volumes.map(({ source }, index) => ({
        hostPath: source,
        containerPath: `${VOLUMES}/${index}`,
      })),
    ],
    logPath: `${name}.log`,
    linux: {
      securityContext: {
        namespaceOptions: OWN_NAMESPACES,
        selinuxOptions: UNCONFINED,
        runAsUser: { value: 0 },
      },
    },
  };
}

export interface Boot {
  attempt: number;
  env: Record<string, string>;
  /** Paths in the container. */
  staged: readonly string[];
  /** The host's resolver configuration, where the engine's own copy would not work. */
  resolver?: string;
}

export const BOOT_LOG = "boot.log";

/** A `system` container's record has its whole command, since we have to put ours before it. */
export function mainConfig(
  record: PodRecord,
  layout: Layout,
  { attempt, env, ...files }: Boot,
): ProcessConfig {
  const { command, args, access, user, mounts = [] } = record;
  const system = access === "system";
  // Of two mounts at one path, the engine may put either on top.
  const isFree = (path: string): boolean => mounts.every(({ target }) => posix.resolve("/", target) !== path);
  const staged = files.staged.filter(isFree);
  const resolver = isFree("/etc/resolv.conf") ? files.resolver : undefined;
  const [runAsUser, runAsGroup] = user?.split(":").map((id) => ({ value: Number(id) })) ?? [];
  const { cpu, memory } = cgroupLimits(record);
  const own = (hostPath: string, containerPath: string): BindMount => ({
    hostPath,
    containerPath,
    selinuxRelabel: true,
  });
  return {
    metadata: { name: MAIN, attempt },
    image: imageSpec(record.image),
    command: system ? inOwnCgroups(command ?? []) : command,
    args,
    envs: Object.entries(env).map(([key, value]) => ({ key, value })),
    mounts: [
      own(layout.shared, SHARED),
      ...layout.directories.map(({ mount, source }) => own(source, mount.target)),
      ...mounts.flatMap((mount): BindMount[] =>
        mount.type === "bind"
          ? [
              {
                hostPath: mount.source,
                containerPath: mount.target,
                readonly: mount.readOnly,
                selinuxRelabel: mount.relabel,
              },
            ]
          : [],
      ),
      ...staged.map((path) => own(layout.staged + path, path)),
      ...(resolver
        ? [{ hostPath: resolver, containerPath: system ? HOST_RESOLVER : "/etc/resolv.conf", readonly: true }]
        : []),
      ...(resolver && system ? [own(layout.resolver, "/etc/resolv.conf")] : []),
    ],
    annotations: { [MOUNTED]: JSON.stringify(staged) },
    logPath: BOOT_LOG,
    tty: system,
    linux: {
      resources: record.limits && {
        cpuPeriod: cpu?.period,
        cpuQuota: cpu?.quota,
        memoryLimitInBytes: memory?.limit,
        memorySwapLimitInBytes: memory?.swap,
      },
      securityContext: {
        namespaceOptions: OWN_NAMESPACES,
        privileged: system,
        selinuxOptions: access === "host-files" ? UNCONFINED : undefined,
        runAsUser,
        runAsGroup,
      },
    },
  };
}
