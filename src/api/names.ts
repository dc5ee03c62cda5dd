/** Labels, annotations and finalizers on API objects. Ours are a stored format: see docs/formats.md. */

export const CORE = {
  clusterName: "cluster.x-k8s.io/cluster-name",
  controlPlane: "cluster.x-k8s.io/control-plane",
  provider: "cluster.x-k8s.io/provider",
  watchFilter: "cluster.x-k8s.io/watch-filter",
  paused: "cluster.x-k8s.io/paused",
  managedBy: "cluster.x-k8s.io/managed-by",
  dryRun: "topology.cluster.x-k8s.io/dry-run",
} as const;

export const OURS = {
  /** On a DockerCluster and its DockerMachines: the version of the annotations below. */
  format: "capd.cluster.x-k8s.io/format",
  /** On a DockerCluster and its DockerMachines: what their containers are labelled with. */
  id: "capd.cluster.x-k8s.io/id",
  /** On a DockerCluster whose containers' plain names were taken. */
  nameSuffix: "capd.cluster.x-k8s.io/name-suffix",
  /** On a DockerCluster or DockerMachine: a new value makes it try for its container at once. */
  retry: "capd.cluster.x-k8s.io/retry",
  /** On a Cluster: `builtin` or `none`. */
  podNetwork: "capd.cluster.x-k8s.io/pod-network",
  /** On a Cluster: `without-workers` lets Pods run on the control plane while there is no worker. */
  controlPlanePods: "capd.cluster.x-k8s.io/control-plane-pods",
  /** On a Node whose control-plane taint we took off, and may put back. */
  untainted: "capd.cluster.x-k8s.io/untainted",
  /** A label on a Cluster, by which the ClusterResourceSet that holds its pod network selects it. */
  cni: "capd.cluster.x-k8s.io/cni",
} as const;

export const OBJECT_FORMAT = "1";

/** Upstream's, since we take its place and tools look for it by this name. */
export const PROVIDER_NAME = "infrastructure-docker";

export const FINALIZER = {
  cluster: "dockercluster.infrastructure.cluster.x-k8s.io",
  machine: "dockermachine.infrastructure.cluster.x-k8s.io",
} as const;

/** A machine's conditions, in the order in which they come true. */
export const MACHINE_CONDITION = {
  container: "ContainerProvisioned",
  boot: "CGroupsReady",
  preload: "PreLoadedImagesReady",
  bootstrap: "BootstrapCompleted",
  podNetwork: "PodNetworkReady",
} as const;

export const LOAD_BALANCER_CONDITION = "LoadBalancerAvailable";

/** Reasons of false conditions that waiting does not cure. */
export const STUCK_REASON = {
  failed: "Failed",
  timedOut: "NotCompleted",
  imageUnavailable: "ImageUnavailable",
  invalid: "InvalidConfiguration",
  stopped: "ContainerStopped",
  missing: "ContainerMissing",
  bootFailed: "BootFailed",
} as const;

export function providerIdOf(container: string): string {
  return `docker:////${container}`;
}

export function containerNameOf(providerID: string | undefined): string | undefined {
  return providerID?.match(/^docker:\/\/\/\/(.+)$/)?.[1];
}
