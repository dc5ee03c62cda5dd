export interface PlanDirectory {
  path: string;
  /** If absent, what exists keeps its mode, and what is new gets the usual one. */
  mode?: number;
  /** `user`, `user:group` or `:group`. Root's if absent. */
  owner?: string;
}

export interface PlanFile extends PlanDirectory {
  content: Buffer;
  append: boolean;
  /** A symbolic link at its path is removed, and not written through. */
  replacesLink?: boolean;
  /** Its content is ours, so its words are not hidden in errors and logs. */
  holdsNoSecret?: boolean;
}

export interface PlanLink {
  path: string;
  target: string;
  hard: boolean;
  owner?: string;
}

export interface PlanGroup {
  name: string;
  gid?: number;
  system?: boolean;
}

export interface PlanUser {
  name: string;
  uid?: number;
  gecos?: string;
  home?: string;
  shell?: string;
  /** This and `groups` are made if they are missing. */
  primaryGroup?: string;
  groups: string[];
  passwordHash?: string;
  /** No login by password. */
  locked?: boolean;
  /** No login at all. */
  expired?: boolean;
  system?: boolean;
  noHome?: boolean;
  noUserGroup?: boolean;
  sshKeys: string[];
}

/** A systemd unit. What is absent stays as the image has it. */
export interface PlanUnit {
  name: string;
  contents?: string;
  /** By file name. */
  dropIns: Record<string, string>;
  enabled?: boolean;
  masked?: boolean;
  /** It is the bootstrap itself, which is over only when this unit has run to its end. */
  bootstraps: boolean;
}

/**
 * What bootstrap data asks of a node, whatever format it came in, in the order in which it is done. Commands
 * are texts for `sh`.
 */
export interface BootstrapPlan {
  earlyCommands: string[];
  groups?: PlanGroup[];
  users?: PlanUser[];
  directories?: PlanDirectory[];
  files: PlanFile[];
  links?: PlanLink[];
  commands: string[];
  units?: PlanUnit[];
  /** What the data asks for and the plan leaves out, for an Event each. */
  skipped: string[];
}

/** What a plan may depend on, of the node that will run it. */
export interface NodeFacts {
  hostname: string;
  providerID: string;
  ipv4?: string;
  /** Its addresses in the cluster's families, the primary family first. */
  clusterAddresses?: readonly string[];
  /** The engine runs without root, so the kubelet is in a user namespace. */
  rootless: boolean;
  /** Its host is not known to have cgroup v2. */
  cgroupV1?: boolean;
  /** What its host has beyond the container's limits. */
  beyondSize?: { cpus?: number; memoryBytes?: number };
  /** Its cluster's fields for these two kinds, in YAML. */
  kubeletConfiguration?: string;
  kubeProxyConfiguration?: string;
}
