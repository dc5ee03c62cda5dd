/** The types of what `descriptor.ts` describes. A misspelt field of a request would be dropped without a word. */

type Strings = Record<string, string>;
type Empty = Record<string, never>;
type BySandbox = { podSandboxId: string };
type ByContainer = { containerId: string };

export interface NamespaceOption {
  network: "POD" | "NODE";
  pid: "CONTAINER";
}

export interface SandboxConfig {
  metadata: { name: string; uid: string; namespace: string; attempt: number };
  hostname?: string;
  logDirectory?: string;
  portMappings?: { protocol: "TCP" | "UDP"; containerPort: number; hostPort: number; hostIp: string }[];
  labels?: Strings;
  annotations?: Strings;
  linux: {
    cgroupParent: string;
    securityContext: { namespaceOptions: NamespaceOption; privileged?: boolean };
    sysctls?: Strings;
  };
}

export interface Sandbox {
  id: string;
  metadata: SandboxConfig["metadata"];
  state: "SANDBOX_READY" | "SANDBOX_NOTREADY";
  /** In nanoseconds. */
  createdAt: number;
  labels: Strings;
  annotations: Strings;
}

/** Under a signature policy, CRI-O makes no container without the second. */
export interface ImageSpec {
  image: string;
  userSpecifiedImage: string;
}

export interface BindMount {
  containerPath: string;
  hostPath: string;
  readonly?: boolean;
  selinuxRelabel?: boolean;
}

export interface ProcessConfig {
  metadata: { name: string; attempt: number };
  image: ImageSpec;
  command?: readonly string[];
  args?: readonly string[];
  envs?: { key: string; value: string }[];
  mounts: BindMount[];
  annotations?: Strings;
  logPath?: string;
  tty?: boolean;
  linux: {
    resources?: {
      cpuPeriod?: number;
      cpuQuota?: number;
      memoryLimitInBytes?: number;
      memorySwapLimitInBytes?: number;
    };
    securityContext: {
      namespaceOptions: NamespaceOption;
      privileged?: boolean;
      selinuxOptions?: { type: string };
      runAsUser?: { value: number };
      runAsGroup?: { value: number };
    };
  };
}

/** What CRI calls a container. It runs once, so one of our containers is a series of these. */
export interface Process {
  id: string;
  podSandboxId: string;
  metadata: ProcessConfig["metadata"];
  state: "CONTAINER_CREATED" | "CONTAINER_RUNNING" | "CONTAINER_EXITED" | "CONTAINER_UNKNOWN";
  /** In nanoseconds. */
  createdAt: number;
  annotations: Strings;
}

/** Each call's request and reply. */
export interface Calls {
  Version: [Empty, { runtimeName: string; runtimeVersion: string }];
  Status: [{ verbose: boolean }, { info: Strings }];
  RunPodSandbox: [{ config: SandboxConfig }, BySandbox];
  StopPodSandbox: [BySandbox, Empty];
  RemovePodSandbox: [BySandbox, Empty];
  PodSandboxStatus: [
    BySandbox,
    { status: { network: { ip: string; additionalIps: { ip: string }[] } | null } },
  ];
  ListPodSandbox: [Empty, { items: Sandbox[] }];
  CreateContainer: [BySandbox & { config: ProcessConfig; sandboxConfig: SandboxConfig }, ByContainer];
  StartContainer: [ByContainer, Empty];
  StopContainer: [ByContainer & { timeout: number }, Empty];
  RemoveContainer: [ByContainer, Empty];
  ContainerStatus: [ByContainer, { status: { state: Process["state"]; exitCode: number } }];
  ListContainers: [Empty, { containers: Process[] }];
  ExecSync: [ByContainer & { cmd: readonly string[] }, { stdout: Buffer; stderr: Buffer; exitCode: number }];
  ImageStatus: [{ image: ImageSpec; verbose?: boolean }, { image: { id: string } | null; info: Strings }];
  PullImage: [
    { image: ImageSpec; auth?: { username?: string; password?: string; identityToken?: string } },
    Empty,
  ];
  ImageFsInfo: [Empty, { imageFilesystems: { fsId: { mountpoint: string } | null }[] }];
}
