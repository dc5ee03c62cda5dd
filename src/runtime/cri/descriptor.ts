/**
 * The part of the wire format `runtime.v1` that we use. A field is its number and its type: `[T]` is a repeated one,
 * and `map` a map of strings. Names are the published ones in camel case.
 */
type Field = readonly [number, string];

export const MESSAGES: Record<string, Record<string, Field>> = {
  VersionRequest: {},
  VersionResponse: { runtimeName: [2, "string"], runtimeVersion: [3, "string"] },
  StatusRequest: { verbose: [1, "bool"] },
  StatusResponse: { info: [2, "map"] },
  Int64Value: { value: [1, "int64"] },
  KeyValue: { key: [1, "string"], value: [2, "string"] },
  NamespaceOption: { network: [1, "NamespaceMode"], pid: [2, "NamespaceMode"] },
  SELinuxOption: { type: [3, "string"] },

  PortMapping: {
    protocol: [1, "Protocol"],
    containerPort: [2, "int32"],
    hostPort: [3, "int32"],
    hostIp: [4, "string"],
  },
  PodSandboxMetadata: {
    name: [1, "string"],
    uid: [2, "string"],
    namespace: [3, "string"],
    attempt: [4, "uint32"],
  },
  LinuxSandboxSecurityContext: { namespaceOptions: [1, "NamespaceOption"], privileged: [6, "bool"] },
  LinuxPodSandboxConfig: {
    cgroupParent: [1, "string"],
    securityContext: [2, "LinuxSandboxSecurityContext"],
    sysctls: [3, "map"],
  },
  PodSandboxConfig: {
    metadata: [1, "PodSandboxMetadata"],
    hostname: [2, "string"],
    logDirectory: [3, "string"],
    portMappings: [5, "[PortMapping]"],
    labels: [6, "map"],
    annotations: [7, "map"],
    linux: [8, "LinuxPodSandboxConfig"],
  },
  RunPodSandboxRequest: { config: [1, "PodSandboxConfig"] },
  RunPodSandboxResponse: { podSandboxId: [1, "string"] },
  StopPodSandboxRequest: { podSandboxId: [1, "string"] },
  StopPodSandboxResponse: {},
  RemovePodSandboxRequest: { podSandboxId: [1, "string"] },
  RemovePodSandboxResponse: {},
  PodIP: { ip: [1, "string"] },
  PodSandboxNetworkStatus: { ip: [1, "string"], additionalIps: [2, "[PodIP]"] },
  PodSandboxStatus: { network: [5, "PodSandboxNetworkStatus"] },
  PodSandboxStatusRequest: { podSandboxId: [1, "string"] },
  PodSandboxStatusResponse: { status: [1, "PodSandboxStatus"] },
  PodSandbox: {
    id: [1, "string"],
    metadata: [2, "PodSandboxMetadata"],
    state: [3, "PodSandboxState"],
    createdAt: [4, "int64"],
    labels: [5, "map"],
    annotations: [6, "map"],
  },
  ListPodSandboxRequest: {},
  ListPodSandboxResponse: { items: [1, "[PodSandbox]"] },

  Mount: {
    containerPath: [1, "string"],
    hostPath: [2, "string"],
    readonly: [3, "bool"],
    selinuxRelabel: [4, "bool"],
  },
  ContainerMetadata: { name: [1, "string"], attempt: [2, "uint32"] },
  LinuxContainerSecurityContext: {
    privileged: [2, "bool"],
    namespaceOptions: [3, "NamespaceOption"],
    selinuxOptions: [4, "SELinuxOption"],
    runAsUser: [5, "Int64Value"],
    runAsGroup: [12, "Int64Value"],
  },
  LinuxContainerResources: {
    cpuPeriod: [1, "int64"],
    cpuQuota: [2, "int64"],
    memoryLimitInBytes: [4, "int64"],
    memorySwapLimitInBytes: [10, "int64"],
  },
  LinuxContainerConfig: {
    resources: [1, "LinuxContainerResources"],
    securityContext: [2, "LinuxContainerSecurityContext"],
  },
  ContainerConfig: {
    metadata: [1, "ContainerMetadata"],
    image: [2, "ImageSpec"],
    command: [3, "[string]"],
    args: [4, "[string]"],
    envs: [6, "[KeyValue]"],
    mounts: [7, "[Mount]"],
    annotations: [10, "map"],
    logPath: [11, "string"],
    tty: [14, "bool"],
    linux: [15, "LinuxContainerConfig"],
  },
  CreateContainerRequest: {
    podSandboxId: [1, "string"],
    config: [2, "ContainerConfig"],
    sandboxConfig: [3, "PodSandboxConfig"],
  },
  CreateContainerResponse: { containerId: [1, "string"] },
  StartContainerRequest: { containerId: [1, "string"] },
  StartContainerResponse: {},
  StopContainerRequest: { containerId: [1, "string"], timeout: [2, "int64"] },
  StopContainerResponse: {},
  RemoveContainerRequest: { containerId: [1, "string"] },
  RemoveContainerResponse: {},
  Container: {
    id: [1, "string"],
    podSandboxId: [2, "string"],
    metadata: [3, "ContainerMetadata"],
    state: [6, "ContainerState"],
    createdAt: [7, "int64"],
    annotations: [9, "map"],
  },
  ListContainersRequest: {},
  ListContainersResponse: { containers: [1, "[Container]"] },
  ContainerStatus: { state: [3, "ContainerState"], exitCode: [7, "int32"] },
  ContainerStatusRequest: { containerId: [1, "string"] },
  ContainerStatusResponse: { status: [1, "ContainerStatus"] },
  ExecSyncRequest: { containerId: [1, "string"], cmd: [2, "[string]"] },
  ExecSyncResponse: { stdout: [1, "bytes"], stderr: [2, "bytes"], exitCode: [3, "int32"] },

  ImageSpec: { image: [1, "string"], userSpecifiedImage: [18, "string"] },
  Image: { id: [1, "string"] },
  ImageStatusRequest: { image: [1, "ImageSpec"], verbose: [2, "bool"] },
  ImageStatusResponse: { image: [1, "Image"], info: [2, "map"] },
  AuthConfig: { username: [1, "string"], password: [2, "string"], identityToken: [5, "string"] },
  PullImageRequest: { image: [1, "ImageSpec"], auth: [2, "AuthConfig"] },
  PullImageResponse: {},
  FilesystemIdentifier: { mountpoint: [1, "string"] },
  FilesystemUsage: { fsId: [2, "FilesystemIdentifier"] },
  ImageFsInfoRequest: {},
  ImageFsInfoResponse: { imageFilesystems: [1, "[FilesystemUsage]"] },
};

/** Each value's number is its place. */
export const ENUMS: Record<string, readonly string[]> = {
  Protocol: ["TCP", "UDP"],
  NamespaceMode: ["POD", "CONTAINER", "NODE"],
  PodSandboxState: ["SANDBOX_READY", "SANDBOX_NOTREADY"],
  ContainerState: ["CONTAINER_CREATED", "CONTAINER_RUNNING", "CONTAINER_EXITED", "CONTAINER_UNKNOWN"],
};

/** A call NAME takes a NAMERequest and gives a NAMEResponse. */
export const SERVICES = {
  RuntimeService: [
    "Version",
    "Status",
    "ExecSync",
    "RunPodSandbox",
    "StopPodSandbox",
    "RemovePodSandbox",
    "PodSandboxStatus",
    "ListPodSandbox",
    "CreateContainer",
    "StartContainer",
    "StopContainer",
    "RemoveContainer",
    "ContainerStatus",
    "ListContainers",
  ],
  ImageService: ["ImageStatus", "PullImage", "ImageFsInfo"],
};

function mapValues<T>(record: Record<string, T>, change: (value: T) => unknown): object {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
}

function fieldOf([id, type]: Field): object {
  if (type === "map") return { id, keyType: "string", type: "string" };
  return type.startsWith("[") ? { id, rule: "repeated", type: type.slice(1, -1) } : { id, type };
}

/** In the JSON form of protobuf.js. */
export function descriptor(): object {
  const method = (name: string): [string, object] => [
    name,
    { requestType: `${name}Request`, responseType: `${name}Response` },
  ];
  const nested = {
    ...mapValues(MESSAGES, (fields) => ({ fields: mapValues(fields, fieldOf) })),
    ...mapValues(ENUMS, (names) => ({
      values: Object.fromEntries(names.map((name, number) => [name, number])),
    })),
    ...mapValues(SERVICES, (names) => ({ methods: Object.fromEntries(names.map(method)) })),
  };
  return { nested: { runtime: { nested: { v1: { nested } } } } };
}
