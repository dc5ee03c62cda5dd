import { belongsTo, isControlPlane } from "../../api/cluster-facts.js";
import {
  CONTROL_PLANES,
  MACHINE_DEPLOYMENTS,
  MACHINES,
  type Cluster,
  type Machine,
  type MachineDeployment,
} from "../../api/core.js";
import { DOCKER_CLUSTERS } from "../../api/kinds.js";
import { LOAD_BALANCER_CONDITION, OURS } from "../../api/names.js";
import { isDeleting, ofKind } from "../../base/objects.js";
import { hostPort, plural } from "../../base/text.js";
import { conditionOf, isTrue } from "../../kube/conditions.js";
import { headedWait, machineView, waitOn, type MachineView, type Wait } from "./machine-view.js";
import { referred, type Snapshot } from "./snapshot.js";

export interface Count {
  desired: number;
  ready: number;
}

/** How a cluster is doing. `-o json` prints it, so fields may be added but never changed. */
export interface ClusterView {
  name: string;
  namespace: string;
  state: "Provisioning" | "Ready" | "Failed" | "Paused" | "Deleting";
  version?: string;
  /** On the engine's network. */
  endpoint?: string;
  /** `builtin`, `none`, or `file` for one given by `--cni FILE`. Absent if the Cluster does not say. */
  podNetwork?: string;
  createdAt?: string;
  controlPlanes: Count;
  workers: Count;
  machines: MachineView[];
  /** What holds up the cluster as a whole. Each machine has its own. */
  waitingFor?: Wait;
}

const DEPLOYMENT_NAME = "cluster.x-k8s.io/deployment-name";
const TOPOLOGY_NAME = "topology.cluster.x-k8s.io/deployment-name";

export function deploymentsOf(snapshot: Snapshot, cluster: Cluster): MachineDeployment[] {
  return ofKind(snapshot, MACHINE_DEPLOYMENTS).filter((deployment) => belongsTo(deployment, cluster));
}

export function podNetworkOf({ metadata }: Cluster): string | undefined {
  return OURS.cni in (metadata.labels ?? {}) ? "file" : metadata.annotations?.[OURS.podNetwork];
}

/** The topology comes first: just after a change, the objects that are made from it still have the old numbers. */
function desiredCounts(
  snapshot: Snapshot,
  cluster: Cluster,
  machines: readonly Machine[],
): Record<MachineView["role"], number> {
  const { topology, controlPlaneRef } = cluster.spec ?? {};
  const staying = machines.filter((machine) => !isDeleting(machine));
  const controlPlanes =
    topology?.controlPlane?.replicas ??
    referred(snapshot, CONTROL_PLANES, cluster, controlPlaneRef)?.spec.replicas ??
    cluster.status?.controlPlane?.desiredReplicas ??
    Math.max(1, staying.filter(isControlPlane).length);

  const groups = new Map<string, number>();
  for (const { metadata, spec } of deploymentsOf(snapshot, cluster).filter(
    (deployment) => !isDeleting(deployment),
  )) {
    groups.set(metadata.labels?.[TOPOLOGY_NAME] ?? `/${metadata.name}`, spec.replicas ?? 1);
  }
  for (const { name, replicas } of topology?.workers?.machineDeployments ?? [])
    groups.set(name, replicas ?? groups.get(name) ?? 1);
  const loose = staying.filter(
    (machine) => !isControlPlane(machine) && !(DEPLOYMENT_NAME in (machine.metadata.labels ?? {})),
  );
  return {
    "control-plane": controlPlanes,
    worker: [...groups.values()].reduce((sum, count) => sum + count, loose.length),
  };
}

export function clusterView(snapshot: Snapshot, cluster: Cluster): ClusterView {
  const members = ofKind(snapshot, MACHINES).filter((machine) => belongsTo(machine, cluster));
  const age = ({ metadata }: Machine): string => `${metadata.creationTimestamp} ${metadata.name}`;
  const machines = members
    .toSorted((a, b) => Number(isControlPlane(b)) - Number(isControlPlane(a)) || age(a).localeCompare(age(b)))
    .map((machine) => machineView(snapshot, machine, podNetworkOf(cluster) !== "none"));
  const desired = desiredCounts(snapshot, cluster, members);
  const ofRole = (role: MachineView["role"]): MachineView[] =>
    machines.filter((machine) => machine.role === role);
  const surplus = (role: MachineView["role"]): number => ofRole(role).length - desired[role];
  const count = (role: MachineView["role"]): Count => ({
    desired: desired[role],
    ready: ofRole(role).filter(({ state }) => state === "Ready").length,
  });

  const waitingFor = clusterWait(snapshot, cluster, surplus("control-plane"), surplus("worker"));
  // While there are too many, the one that failed may be the next to go.
  const failed =
    waitingFor?.stuck || machines.some(({ state, role }) => state === "Failed" && surplus(role) <= 0);
  const ready = !waitingFor && machines.every(({ state }) => state === "Ready");
  const { host, port } = cluster.spec?.controlPlaneEndpoint ?? {};
  return {
    name: cluster.metadata.name,
    namespace: cluster.metadata.namespace ?? "",
    state: cluster.spec?.paused
      ? "Paused"
      : isDeleting(cluster)
        ? "Deleting"
        : failed
          ? "Failed"
          : ready
            ? "Ready"
            : "Provisioning",
    version: cluster.spec?.topology?.version ?? members.find(isControlPlane)?.spec.version,
    endpoint: host && port ? hostPort(host, port) : undefined,
    podNetwork: podNetworkOf(cluster),
    createdAt: cluster.metadata.creationTimestamp,
    controlPlanes: count("control-plane"),
    workers: count("worker"),
    machines,
    waitingFor,
  };
}

function clusterWait(
  snapshot: Snapshot,
  cluster: Cluster,
  surplusControlPlanes: number,
  surplusWorkers: number,
): Wait | undefined {
  if (cluster.spec?.paused) {
    return {
      ...waitOn(cluster, "Paused", ""),
      message: "The Cluster is paused. Set its spec.paused to false.",
      stuck: true,
    };
  }
  const dockerCluster = referred(snapshot, DOCKER_CLUSTERS, cluster, cluster.spec?.infrastructureRef);
  if (isDeleting(cluster)) {
    if (!dockerCluster || !isDeleting(dockerCluster)) return headedWait(cluster, "Deleting", "Deleting");
    return { ...waitOn(dockerCluster, LOAD_BALANCER_CONDITION, "Removing the load balancer"), stuck: false };
  }
  if (cluster.spec?.topology && !cluster.spec.infrastructureRef) {
    const heading = `Waiting for its objects to be made from the ClusterClass ${cluster.spec.topology.classRef.name}`;
    return headedWait(cluster, "TopologyReconciled", heading);
  }
  if (
    dockerCluster &&
    conditionOf(dockerCluster, LOAD_BALANCER_CONDITION) &&
    !isTrue(dockerCluster, LOAD_BALANCER_CONDITION)
  ) {
    return waitOn(dockerCluster, LOAD_BALANCER_CONDITION, "Starting the load balancer");
  }
  if (!cluster.status?.initialization?.infrastructureProvisioned) {
    return headedWait(cluster, "InfrastructureReady", "Starting the load balancer");
  }
  if (surplusControlPlanes !== 0) {
    const controlPlane = referred(snapshot, CONTROL_PLANES, cluster, cluster.spec?.controlPlaneRef);
    return scalingWait(controlPlane ?? cluster, surplusControlPlanes, "control-plane Machine");
  }
  if (surplusWorkers !== 0) {
    const scaling = deploymentsOf(snapshot, cluster).find(
      (deployment) => isTrue(deployment, "ScalingUp") || isTrue(deployment, "ScalingDown"),
    );
    return scalingWait(scaling ?? cluster, surplusWorkers, "worker Machine");
  }
  return undefined;
}

function scalingWait(owner: Parameters<typeof waitOn>[0], surplus: number, noun: string): Wait {
  const heading = `Waiting for ${plural(Math.abs(surplus), noun)} to be ${surplus < 0 ? "made" : "removed"}`;
  return headedWait(owner, surplus < 0 ? "ScalingUp" : "ScalingDown", heading);
}
