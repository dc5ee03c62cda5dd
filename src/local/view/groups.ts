import { belongsTo, isControlPlane } from "../../api/cluster-facts.js";
import {
  CONTROL_PLANES,
  MACHINE_DEPLOYMENTS,
  MACHINE_POOLS,
  MACHINES,
  type Cluster,
  type KubeadmControlPlane,
  type Machine,
  type TopologyGroup,
  type WorkerGroup,
} from "../../api/core.js";
import type { InfraCluster, InfraMachine, InfraPool } from "../../api/kinds.js";
import { CORE, poolLabelValue } from "../../api/names.js";
import { isDeleting, isKind, ofKind, type KubeObject } from "../../base/objects.js";
import type { WithConditions } from "../../kube/conditions.js";
import { GROUP_LABEL, KARPENTER_LABEL } from "./group-labels.js";
import type { MachineView } from "./machine.js";
import { referred, referredInfra, type PlaneObjects } from "./objects.js";

/** A cluster's groups of workers, and how many machines of which version it is to have. */

const TOPOLOGY_NAME = {
  machineDeployments: "topology.cluster.x-k8s.io/deployment-name",
  machinePools: "topology.cluster.x-k8s.io/pool-name",
};
const UPGRADE_HELD = [
  "topology.cluster.x-k8s.io/defer-upgrade",
  "topology.cluster.x-k8s.io/hold-upgrade-sequence",
];

/** Its MachineDeployments and MachinePools. */
export function groupsOf(objects: PlaneObjects, cluster: Cluster): WorkerGroup[] {
  return [...ofKind(objects, MACHINE_DEPLOYMENTS), ...ofKind(objects, MACHINE_POOLS)].filter(
    (group) => belongsTo(group, cluster) && !isDeleting(group),
  );
}

export function machinesOf(objects: PlaneObjects, cluster: Cluster): Machine[] {
  return ofKind(objects, MACHINES).filter((machine) => belongsTo(machine, cluster));
}

export function isMember({ metadata }: KubeObject, group: WorkerGroup): boolean {
  const label = isKind(group, MACHINE_POOLS) ? CORE.poolName : CORE.deploymentName;
  return metadata.labels?.[label] === poolLabelValue(group.metadata.name);
}

/** Its name, if `capd scale --group` added it. */
export function addedName({ metadata }: WorkerGroup): string | undefined {
  return metadata.labels?.[GROUP_LABEL];
}

/** What the user calls it. */
export function groupNameOf(cluster: Cluster, group: WorkerGroup): string {
  return addedName(group) ?? entryOf(cluster, group)?.group.name ?? group.metadata.name;
}

export interface TopologyEntry {
  field: keyof typeof TOPOLOGY_NAME;
  group: TopologyGroup;
}

export function topologyGroups({ spec }: Cluster): TopologyEntry[] {
  return (["machineDeployments", "machinePools"] as const).flatMap((field) =>
    (spec?.topology?.workers?.[field] ?? []).map((group) => ({ field, group })),
  );
}

function madeFrom({ field, group }: TopologyEntry, { metadata }: WorkerGroup): boolean {
  return metadata.labels?.[TOPOLOGY_NAME[field]] === group.name;
}

export function entryOf(cluster: Cluster, group: WorkerGroup): TopologyEntry | undefined {
  return topologyGroups(cluster).find((entry) => madeFrom(entry, group));
}

export function controlPlaneOf(objects: PlaneObjects, cluster: Cluster): KubeadmControlPlane | undefined {
  return referred(objects, CONTROL_PLANES, cluster, cluster.spec?.controlPlaneRef);
}

export function infraPoolOf(objects: PlaneObjects, group: WorkerGroup): InfraPool | undefined {
  return referredInfra(objects, "pools", group, group.spec.template?.spec?.infrastructureRef);
}

/** The topology comes first: just after a change, the objects that are made from it still have the old numbers. */
export function desiredCounts(
  objects: PlaneObjects,
  cluster: Cluster,
  machines: readonly Machine[],
): Record<MachineView["role"], number> {
  const staying = machines.filter((machine) => !isDeleting(machine));
  const controlPlanes =
    cluster.spec?.topology?.controlPlane?.replicas ??
    controlPlaneOf(objects, cluster)?.spec.replicas ??
    cluster.status?.controlPlane?.desiredReplicas ??
    Math.max(1, staying.filter(isControlPlane).length);
  const [groups, entries] = [groupsOf(objects, cluster), topologyGroups(cluster)];
  const sizes = [
    ...entries.map(
      (entry) => entry.group.replicas ?? groups.find((group) => madeFrom(entry, group))?.spec.replicas,
    ),
    ...groups
      .filter((group) => !entries.some((entry) => madeFrom(entry, group)))
      .map(({ spec }) => spec.replicas),
  ];
  const loose = staying.filter(({ metadata: { labels = {} } }) =>
    [CORE.controlPlane, CORE.deploymentName, CORE.poolName].every((label) => !(label in labels)),
  );
  return {
    "control-plane": controlPlanes,
    worker: sizes.reduce<number>((sum, size) => sum + (size ?? 1), loose.length),
  };
}

/** The first control plane or group that has machines of another version than it is to have. */
export function pendingUpgrade(
  objects: PlaneObjects,
  cluster: Cluster,
  machines: readonly Machine[],
): { owner: WithConditions; version: string; behind: number } | undefined {
  const entries = topologyGroups(cluster);
  const target = cluster.spec?.topology?.version;
  const held = entries.some(({ group }) =>
    UPGRADE_HELD.some((key) => key in (group.metadata?.annotations ?? {})),
  );
  const controlPlane = controlPlaneOf(objects, cluster);
  const versionsOf = (members: readonly Machine[]): (string | undefined)[] =>
    members.map(({ spec }) => spec.version);
  const states = groupsOf(objects, cluster).map((group) => {
    const follows = !held && entries.some((entry) => madeFrom(entry, group));
    const { name } = group.metadata;
    // A pool's Machines repeat what their kubelets say, and with a custom image that may be anything.
    const present = isKind(group, MACHINE_POOLS)
      ? (infraPoolOf(objects, group)?.status?.instances ?? []).map(({ version }) => version)
      : versionsOf(machines.filter(({ metadata }) => metadata.labels?.[CORE.deploymentName] === name));
    return { owner: group, version: follows ? target : group.spec.template?.spec?.version, present };
  });
  const first = controlPlane && {
    owner: controlPlane,
    version: target ?? controlPlane.spec.version,
    present: versionsOf(machines.filter(isControlPlane)),
  };
  for (const { owner, version, present } of first ? [first, ...states] : states) {
    const behind = present.filter((other) => other && other !== version).length;
    if (version && behind > 0) return { owner, version, behind };
  }
  return undefined;
}

export function objectNameOf({ metadata }: Cluster, group: string): string {
  return `${metadata.name}-${group}`;
}

export function isKarpenters({ metadata }: WorkerGroup): boolean {
  return KARPENTER_LABEL in (metadata.labels ?? {});
}

export function infraClusterOf(objects: PlaneObjects, cluster: Cluster): InfraCluster | undefined {
  return referredInfra(objects, "clusters", cluster, cluster.spec?.infrastructureRef);
}

export function infraMachineOf(objects: PlaneObjects, machine: Machine): InfraMachine | undefined {
  return referredInfra(objects, "machines", machine, machine.spec.infrastructureRef);
}

/** What its control plane is to run, which its machines may not yet. */
export function desiredVersionOf(objects: PlaneObjects, cluster: Cluster): string | undefined {
  return cluster.spec?.topology?.version ?? controlPlaneOf(objects, cluster)?.spec.version;
}
