import { isLabelValue } from "../base/objects.js";

/** Labels, annotations and finalizers on API objects. Ours are a stored format: see docs/formats.md. */

export const CORE = {
  clusterName: "cluster.x-k8s.io/cluster-name",
  controlPlane: "cluster.x-k8s.io/control-plane",
  deploymentName: "cluster.x-k8s.io/deployment-name",
  setName: "cluster.x-k8s.io/set-name",
  poolName: "cluster.x-k8s.io/pool-name",
  provider: "cluster.x-k8s.io/provider",
  watchFilter: "cluster.x-k8s.io/watch-filter",
  paused: "cluster.x-k8s.io/paused",
  managedBy: "cluster.x-k8s.io/managed-by",
  replicasManagedBy: "cluster.x-k8s.io/replicas-managed-by",
  deleteMachine: "cluster.x-k8s.io/delete-machine",
  controlPlaneHook: "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup",
  updating: "in-place-updates.internal.cluster.x-k8s.io/update-in-progress",
  dryRun: "topology.cluster.x-k8s.io/dry-run",
} as const;

export const OURS = {
  /** On an infra cluster and its machines: the version of the annotations below. */
  format: "capd.cluster.x-k8s.io/format",
  /** On an infra cluster and its machines: what their containers are labelled with. */
  id: "capd.cluster.x-k8s.io/id",
  /** On an infra cluster whose containers' plain names were taken. */
  nameSuffix: "capd.cluster.x-k8s.io/name-suffix",
  /** On an infra cluster or machine: a new value makes it try again at once whatever has failed. */
  retry: "capd.cluster.x-k8s.io/retry",
  /** On a pool's member: the failure domain that the pool chose for it. */
  failureDomain: "capd.cluster.x-k8s.io/failure-domain",
  /** On a pool's member: the bootstrap configuration that the MachinePool named when it was made. */
  bootstrap: "capd.cluster.x-k8s.io/bootstrap",
  /** On a Cluster: `builtin` or `none`. */
  podNetwork: "capd.cluster.x-k8s.io/pod-network",
  /** On a Cluster with the built-in pod network: `enforced` or `ignored`, which is the default. */
  networkPolicy: "capd.cluster.x-k8s.io/network-policy",
  /** On a Cluster: `without-workers` lets Pods run on the control plane while there is no worker. */
  controlPlanePods: "capd.cluster.x-k8s.io/control-plane-pods",
  /** On a Cluster that `capd stop` has paused: what it was before, `running` or `paused`. */
  stopped: "capd.cluster.x-k8s.io/stopped",
  /** On a Cluster: the host port of its registry. */
  registry: "capd.cluster.x-k8s.io/registry",
  /** On a Cluster: the URL of a mirror for every registry that has none of its own. */
  imageCache: "capd.cluster.x-k8s.io/image-cache",
  /** On a Cluster: where those of its ports are bound on the engine's host that name no address. */
  publishAddress: "capd.cluster.x-k8s.io/publish-address",
  /** On a Cluster that is to get its node image's StorageClass: `pending`, then `installed` or `absent`. */
  storage: "capd.cluster.x-k8s.io/storage",
  /** On a Cluster that the test library made to be reused: a digest of its options. */
  reuse: "capd.cluster.x-k8s.io/reuse",
  /** On a Cluster that `capd up --park` made: what it was like then. */
  firstState: "capd.cluster.x-k8s.io/first-state",
  /** On a Cluster that `capd down` has parked: a digest of its objects, once they have been put back. */
  parked: "capd.cluster.x-k8s.io/parked",
  /** On a Cluster that the test library has made ahead of need: a digest of its options. */
  spare: "capd.cluster.x-k8s.io/spare",
  /** On a Cluster that `capd restore` has paused: the snapshot's name. */
  restoring: "capd.cluster.x-k8s.io/restoring",
  /** On an infra cluster whose endpoint we filled in, and on a Service that we gave one: the load balancer's address at the time. */
  address: "capd.cluster.x-k8s.io/address",
  /** On a Node whose control-plane taint we took off, and may put back. */
  untainted: "capd.cluster.x-k8s.io/untainted",
  /** On an infra machine that has `faults`: its number in its group, from 1. */
  ordinal: "capd.cluster.x-k8s.io/ordinal",
  /** On an infra machine: a `LiveFault` that is to hold until the annotation goes. */
  fault: "capd.cluster.x-k8s.io/fault",
  /** On an infra machine: the time, in RFC 3339, at which it is taken away. */
  interruptAt: "capd.cluster.x-k8s.io/interrupt-at",
  /** On a Cluster: `true` lets its machines be updated in place. */
  inPlace: "capd.cluster.x-k8s.io/in-place-updates",
  /** On an infra machine: the update in place that was last asked for, as its number and a digest of the specs. */
  update: "capd.cluster.x-k8s.io/update",
  /** The same for the last that was done. */
  updated: "capd.cluster.x-k8s.io/updated",
  /** A label, with the value `true`, and a taint on a simulated Node. */
  simulated: "capd.cluster.x-k8s.io/simulated",
  /** A taint on a Node whose machine is about to be taken away. */
  interrupted: "capd.cluster.x-k8s.io/interrupted",
  /** A label on a Cluster, by which the ClusterResourceSet that holds its pod network selects it. */
  cni: "capd.cluster.x-k8s.io/cni",
} as const;

/** The Gateway whose load balancer serves the Ingresses too. Its name is also that of our classes of both. */
export const DEFAULT_GATEWAY = { namespace: "kube-system", name: "capd" };

export const LIVE_FAULTS = ["stop", "freeze", "cut"] as const;
export type LiveFault = (typeof LIVE_FAULTS)[number];

/** By this label the autoscaler knows that a Node has GPUs, or is about to. */
export const GPU_LABEL = "cluster-api/accelerator";

export const OBJECT_FORMAT = "1";

/** Upstream's, since we take its place and tools look for it by this name. */
export const PROVIDER_NAME = "infrastructure-docker";

export const FINALIZER = {
  cluster: "dockercluster.infrastructure.cluster.x-k8s.io",
  machine: "dockermachine.infrastructure.cluster.x-k8s.io",
  pool: "dockermachinepool.infrastructure.cluster.x-k8s.io",
  remediation: "dockermachineremediation.infrastructure.cluster.x-k8s.io",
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
/** Only on an infra cluster whose Cluster asks for storage, names a registry or has groups with devices. */
export const ADD_ONS_CONDITION = "AddOnsApplied";
/** Only on an infra cluster that has had `ingress`. */
export const INGRESS_CONDITION = "IngressAvailable";
/** Only on an infra cluster in which a NetworkPolicy has been enforced. */
export const POLICY_CONDITION = "NetworkPoliciesApplied";
/** True while a live fault is in force, with the reason `Stopped`, `Frozen`, `CutOff` or `Interrupted`. */
export const FAULT_CONDITION = "DeliberateFault";
/** Only on a machine that has `devices`. It is no part of `Ready`. */
export const DEVICES_CONDITION = "DevicesPublished";
/** Only on a machine that has been asked to update in place. */
export const UPDATE_CONDITION = "UpdatedInPlace";
/** The reason of an Event on a Cluster, which says why machines are rolled. */
export const NOT_IN_PLACE = "NotUpdatedInPlace";
export const POOL_CONDITION = "ReplicasReady";
export const REMEDIATION_CONDITION = "Remediated";

/** Reasons of false conditions that waiting does not cure. */
export const STUCK_REASON = {
  failed: "Failed",
  timedOut: "NotCompleted",
  imageUnavailable: "ImageUnavailable",
  invalid: "InvalidConfiguration",
  stopped: "ContainerStopped",
  missing: "ContainerMissing",
  bootFailed: "BootFailed",
  addressLost: "AddressLost",
  keepsFailing: "KeepsFailing",
  noRoom: "OutOfCapacity",
  outOfCapacity: "DeliberateOutOfCapacity",
  deliberateFailure: "DeliberateFailure",
  neverJoins: "DeliberateNoJoin",
} as const;

/** The reason of a false condition while an API server turns down a write that it needs. */
export const REFUSED = "Refused";
/** The reason of an unknown condition while the engine does not answer. */
export const ENGINE_UNAVAILABLE = "EngineUnavailable";

export function isStuck(reason: string): boolean {
  return Object.values<string>(STUCK_REASON).includes(reason);
}

export function providerIdOf(container: string): string {
  return `docker:////${container}`;
}

export function containerNameOf(providerID: string | undefined): string | undefined {
  return providerID?.match(/^docker:\/\/\/\/(.+)$/)?.[1];
}

export function simulatedIdOf(node: string): string {
  return `capd-simulated:////${node}`;
}

export function simulatedNameOf(providerID: string | undefined): string | undefined {
  return providerID?.match(/^capd-simulated:\/\/\/\/(.+)$/)?.[1];
}

/** A MachinePool's name as core writes it into labels: one that is too long becomes its FNV-1a hash. */
export function poolLabelValue(name: string): string {
  if (isLabelValue(name)) return name;
  const hash = Buffer.alloc(4);
  hash.writeInt32BE(Buffer.from(name).reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0x811c9dc5));
  return `hash_${hash.toString("base64url")}_z`;
}
