import { isControlPlane, isParked, isStopped } from "../../api/cluster-facts.js";
import { CLUSTERS, type Cluster, type Machine } from "../../api/core.js";
import type { InfraClusterStatus } from "../../api/kinds.js";
import { OURS, POOL_CONDITION } from "../../api/names.js";
import { clusterSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { isDeleting, ofKind } from "../../base/objects.js";
import { hostPort } from "../../base/text.js";
import { KubeClient } from "../../kube/client.js";
import { conditionOf, isTrue } from "../../kube/conditions.js";
import { addOnsWait, foundationWait, ingressWait, sizeWait, upgradeWait } from "./cluster-waits.js";
import { requireCluster, type ClusterName } from "./find-cluster.js";
import { groupViews, type GroupView } from "./group.js";
import { desiredCounts, groupsOf, infraClusterOf, infraPoolOf, isMember, machinesOf } from "./groups.js";
import { machineView, type MachineView, type Wait } from "./machine.js";
import { listObjects, type PlaneObjects } from "./objects.js";

export interface Count {
  desired: number;
  ready: number;
}

/** How a cluster is doing. `-o json` prints it, so fields may be added but never changed. */
export interface ClusterView {
  name: string;
  namespace: string;
  state: "Provisioning" | "Ready" | "Failed" | "Paused" | "Stopped" | "Deleting";
  /** It is kept for whoever next asks for such a cluster. */
  kept?: "parked" | "spare";
  version?: string;
  /** On the engine's network. */
  endpoint?: string;
  /** `builtin`, `none`, or `file` for one given by `--cni FILE`. Absent if the Cluster does not say. */
  podNetwork?: string;
  createdAt?: string;
  controlPlanes: Count;
  workers: Count;
  /** Absent if it has no group of workers. */
  groups?: GroupView[];
  machines: MachineView[];
  /** What the load balancer publishes beside the API. Absent if nothing, like the next. */
  ports?: { hostIP: string; hostPort: number; nodePort: number; protocol?: "UDP" }[];
  /** Its Services of type LoadBalancer. */
  services?: InfraClusterStatus["services"];
  /** Its Gateways. `kube-system/capd` serves its Ingresses too. */
  gateways?: InfraClusterStatus["gateways"];
  /** `localhost:PORT`, if it has one. */
  registry?: string;
  /** Its default StorageClass: `pending`, `installed`, or `absent` if the node image has none. */
  storage?: string;
  /** What holds up the cluster as a whole. Each machine has its own. */
  waitingFor?: Wait;
}

export function podNetworkOf({ metadata }: Cluster): string | undefined {
  return OURS.cni in (metadata.labels ?? {}) ? "file" : metadata.annotations?.[OURS.podNetwork];
}

export function clusterView(objects: PlaneObjects, cluster: Cluster): ClusterView {
  const members = machinesOf(objects, cluster);
  const age = ({ metadata }: Machine): string => `${metadata.creationTimestamp} ${metadata.name}`;
  const machines = members
    .toSorted((a, b) => Number(isControlPlane(b)) - Number(isControlPlane(a)) || age(a).localeCompare(age(b)))
    .map((machine) => machineView(objects, machine, podNetworkOf(cluster) !== "none"))
    // Their conditions are those from before the stop.
    .map((view): MachineView =>
      isStopped(cluster) ? { ...view, state: "Stopped", waitingFor: undefined } : view,
    );
  const desired = desiredCounts(objects, cluster, members);
  const ofRole = (role: MachineView["role"]): MachineView[] =>
    machines.filter((machine) => machine.role === role);
  const surplus = (role: MachineView["role"]): number => ofRole(role).length - desired[role];
  const count = (role: MachineView["role"]): Count => ({
    desired: desired[role],
    ready: ofRole(role).filter(({ state }) => state === "Ready").length,
  });

  const machinesReady = machines.every(({ state }) => state === "Ready");
  const waitingFor =
    foundationWait(objects, cluster) ??
    upgradeWait(objects, cluster, members) ??
    sizeWait(objects, cluster, surplus("control-plane"), surplus("worker")) ??
    (machinesReady ? (addOnsWait(objects, cluster) ?? ingressWait(objects, cluster)) : undefined);
  const upgrading = waitingFor?.condition === "RollingOut";
  // While there are too many, the one that failed may be the next to go, unless it is the newest of a rollout.
  const failed =
    waitingFor?.stuck ||
    machines.some(
      ({ name, state, role, waitingFor: wait }) =>
        wait?.stuck &&
        (state === "Deleting" ||
          surplus(role) <= 0 ||
          isReplacement(objects, cluster, members, name, upgrading)),
    );
  const ready = !waitingFor && machinesReady;
  const groups = groupViews(objects, cluster, machines);
  const { host, port } = cluster.spec?.controlPlaneEndpoint ?? {};
  return {
    name: cluster.metadata.name,
    namespace: cluster.metadata.namespace ?? "",
    state: stateOf(cluster, failed, ready),
    kept: keptAs(cluster),
    version: cluster.spec?.topology?.version ?? members.find(isControlPlane)?.spec.version,
    endpoint: host && port ? hostPort(host, port) : undefined,
    podNetwork: podNetworkOf(cluster),
    createdAt: cluster.metadata.creationTimestamp,
    controlPlanes: count("control-plane"),
    workers: count("worker"),
    groups: groups.length > 0 ? groups : undefined,
    machines,
    ...waysIn(objects, cluster),
    storage: cluster.metadata.annotations?.[OURS.storage],
    waitingFor,
  };
}

/** Whether the machine was made in a rollout, and is yet to join: the old ones do not go until it has. */
function isReplacement(
  objects: PlaneObjects,
  cluster: Cluster,
  members: readonly Machine[],
  name: string,
  upgrading: boolean,
): boolean {
  const isOutdated = (machine: Machine): boolean => conditionOf(machine, "UpToDate")?.status === "False";
  const machine = members.find(({ metadata }) => metadata.name === name);
  if (!machine || machine.status?.nodeRef || isOutdated(machine)) return false;
  if (upgrading) return true;
  const group = groupsOf(objects, cluster).find((each) => isMember(machine, each));
  const peers = members.filter((peer) =>
    group ? isMember(peer, group) : isControlPlane(peer) && isControlPlane(machine),
  );
  const pool = group && infraPoolOf(objects, group);
  if (!pool) return isTrue(machine, "UpToDate") && peers.some(isOutdated);
  // A pool's Machines do not say whether they are up to date, and it makes all replacements at once.
  const age = ({ metadata }: Machine): string => metadata.creationTimestamp ?? "";
  return (
    conditionOf(pool, POOL_CONDITION)?.reason === "RollingOut" &&
    peers.length > (group.spec.replicas ?? 1) &&
    peers.every((peer) => age(peer) <= age(machine))
  );
}

function waysIn(
  objects: PlaneObjects,
  cluster: Cluster,
): Pick<ClusterView, "ports" | "services" | "gateways" | "registry"> {
  const { spec, status } = infraClusterOf(objects, cluster) ?? {};
  const listeners = clusterSettings(spec).loadBalancer?.ports;
  const registry = cluster.metadata.annotations?.[OURS.registry];
  return {
    ports: status?.ports?.map(({ port, ...host }) => ({
      ...host,
      nodePort: listeners?.find((listener) => listener.port === port)?.targetPort ?? port,
    })),
    services: status?.services,
    gateways: status?.gateways,
    registry: registry && `localhost:${registry}`,
  };
}

function keptAs(cluster: Cluster): ClusterView["kept"] {
  if (isParked(cluster)) return "parked";
  return OURS.spare in (cluster.metadata.annotations ?? {}) ? "spare" : undefined;
}

function stateOf(cluster: Cluster, failed: boolean, ready: boolean): ClusterView["state"] {
  if (cluster.spec?.paused) return isStopped(cluster) ? "Stopped" : "Paused";
  if (isDeleting(cluster)) return "Deleting";
  return failed ? "Failed" : ready ? "Ready" : "Provisioning";
}

export function namedView(objects: PlaneObjects, name: ClusterName): ClusterView {
  return clusterView(objects, requireCluster(ofKind(objects, CLUSTERS), name));
}

/** As it is now. */
export async function readView(client: KubeClient, name: ClusterName, ctx: Context): Promise<ClusterView> {
  return namedView(await listObjects(client, ctx), name);
}
