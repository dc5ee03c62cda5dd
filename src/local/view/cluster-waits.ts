import { isStopped } from "../../api/cluster-facts.js";
import { registryPortOf, type Cluster, type Machine } from "../../api/core.js";
import {
  ADD_ONS_CONDITION,
  INGRESS_CONDITION,
  LOAD_BALANCER_CONDITION,
  OURS,
  POOL_CONDITION,
} from "../../api/names.js";
import { clusterSettings } from "../../api/settings.js";
import { isDeleting, isRecord, sameContent } from "../../base/objects.js";
import { plural } from "../../base/text.js";
import { conditionOf, isTrue } from "../../kube/conditions.js";
import { controlPlaneOf, groupsOf, infraClusterOf, infraPoolOf, pendingUpgrade } from "./groups.js";
import { headedWait, removalWait, waitOn, type Wait } from "./machine.js";
import type { PlaneObjects } from "./objects.js";

/** What holds up a cluster as a whole, in the order in which it is asked. */

export function foundationWait(objects: PlaneObjects, cluster: Cluster): Wait | undefined {
  if (cluster.spec?.paused) {
    return {
      ...waitOn(cluster, "Paused", ""),
      message: isStopped(cluster)
        ? `The cluster is stopped. \`capd start ${cluster.metadata.name}\` starts it.`
        : "The Cluster is paused. Set its spec.paused to false.",
      stuck: true,
    };
  }
  const infraCluster = infraClusterOf(objects, cluster);
  if (isDeleting(cluster)) {
    if (!infraCluster || !isDeleting(infraCluster)) return headedWait(cluster, "Deleting", "Deleting");
    return removalWait(infraCluster, LOAD_BALANCER_CONDITION, "Removing the load balancer");
  }
  if (cluster.spec?.topology && !cluster.spec.infrastructureRef) {
    const heading = `Waiting for its objects to be made from the ClusterClass ${cluster.spec.topology.classRef.name}`;
    return headedWait(cluster, "TopologyReconciled", heading);
  }
  if (
    infraCluster &&
    conditionOf(infraCluster, LOAD_BALANCER_CONDITION) &&
    !isTrue(infraCluster, LOAD_BALANCER_CONDITION)
  ) {
    return waitOn(infraCluster, LOAD_BALANCER_CONDITION, "Starting the load balancer");
  }
  if (!cluster.status?.initialization?.infrastructureProvisioned) {
    return headedWait(cluster, "InfrastructureReady", "Starting the load balancer");
  }
  return undefined;
}

export function upgradeWait(
  objects: PlaneObjects,
  cluster: Cluster,
  machines: readonly Machine[],
): Wait | undefined {
  const pending = pendingUpgrade(objects, cluster, machines);
  if (!pending) return undefined;
  const { owner, behind, version } = pending;
  return headedWait(
    owner,
    "RollingOut",
    `Waiting for ${plural(behind, "Machine")} of ${owner.metadata.name} to give way to ${version}`,
  );
}

export function sizeWait(
  objects: PlaneObjects,
  cluster: Cluster,
  surplusControlPlanes: number,
  surplusWorkers: number,
): Wait | undefined {
  if (surplusControlPlanes !== 0)
    return scalingWait(
      controlPlaneOf(objects, cluster) ?? cluster,
      surplusControlPlanes,
      "control-plane Machine",
    );
  const groups = groupsOf(objects, cluster);
  const pool = groups
    .flatMap((group) => infraPoolOf(objects, group) ?? [])
    .find((each) => !isTrue(each, POOL_CONDITION));
  if (pool) return waitOn(pool, POOL_CONDITION, "Waiting for the pool's members");
  if (surplusWorkers === 0) return undefined;
  const scaling = groups.find((group) => isTrue(group, "ScalingUp") || isTrue(group, "ScalingDown"));
  return scalingWait(scaling ?? cluster, surplusWorkers, "worker Machine");
}

function scalingWait(owner: Parameters<typeof waitOn>[0], surplus: number, noun: string): Wait {
  const heading = `Waiting for ${plural(Math.abs(surplus), noun)} to be ${surplus < 0 ? "made" : "removed"}`;
  return headedWait(owner, surplus < 0 ? "ScalingUp" : "ScalingDown", heading);
}

/** The manager of an earlier release applies none, and sets no such condition. */
export function addOnsWait(objects: PlaneObjects, cluster: Cluster): Wait | undefined {
  const infraCluster = infraClusterOf(objects, cluster);
  const storage = cluster.metadata.annotations?.[OURS.storage];
  if (!infraCluster || !conditionOf(infraCluster, ADD_ONS_CONDITION) || !(storage ?? registryPortOf(cluster)))
    return undefined;
  const done = isTrue(infraCluster, ADD_ONS_CONDITION) && storage !== "pending";
  return done ? undefined : waitOn(infraCluster, ADD_ONS_CONDITION, "Applying the add-ons");
}

export function ingressWait(objects: PlaneObjects, cluster: Cluster): Wait | undefined {
  const infraCluster = infraClusterOf(objects, cluster);
  if (!infraCluster) return undefined;
  const { ingress } = clusterSettings(infraCluster.spec);
  const variable = cluster.spec?.topology?.variables?.find(({ name }) => name === "cluster")?.value;
  const asked = (isRecord(variable) && variable.ingress) || ingress;
  const condition = conditionOf(infraCluster, INGRESS_CONDITION);
  const current =
    sameContent(asked, ingress) &&
    (!ingress?.enabled || condition?.observedGeneration === infraCluster.metadata.generation);
  if (current && (!ingress?.enabled || condition?.status === "True")) return undefined;
  const wait = waitOn(infraCluster, INGRESS_CONDITION, "Starting the ingress");
  return current ? wait : { ...wait, message: "Starting the ingress", stuck: false };
}
