import type { Cluster } from "../../../api/core.js";
import type { Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { isNode, LABEL } from "../../../base/labels.js";
import { containersOf } from "../../plane/access.js";
import type { Plane } from "../../plane/connect.js";
import type { ClusterName } from "../../view/find-cluster.js";
import { machinesOf } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";
import { Etcd } from "./etcd.js";

export interface SnapshotRequest extends ClusterName {
  /** The snapshot's name. */
  snapshot: string;
}

export function machineNames(objects: PlaneObjects, cluster: Cluster): Record<string, string> {
  return Object.fromEntries(
    machinesOf(objects, cluster).map(({ metadata: { uid = "", name } }) => [uid, name]),
  );
}

/** Its nodes, which all have to run, and its etcd. */
export async function reachNodes(
  plane: Plane,
  cluster: Cluster,
  ctx: Context,
): Promise<{ nodes: string[]; etcd: Etcd }> {
  const containers = (await containersOf(plane, cluster, ctx)).filter(isNode);
  const down = containers.find(({ state }) => state !== "running");
  if (down) {
    throw new CapdError("NotRunning", `the node ${down.name} does not run`, {
      remedy: "Bring it back first, with `capd fault heal` or `capd start`.",
    });
  }
  const leader = containers.find(({ labels }) => labels[LABEL.role] === "control-plane");
  if (leader)
    return { nodes: containers.map(({ name }) => name), etcd: new Etcd(plane.engine.runtime, leader.name) };
  throw new CapdError("Unsupported", `the cluster ${cluster.metadata.name} has no control-plane node`, {
    remedy: "Snapshots need kubeadm's own etcd, on a node of capd's.",
  });
}
