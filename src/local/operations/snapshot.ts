import type { Cluster } from "../../api/core.js";
import { timestamp } from "../../base/clock.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { writeSnapshot } from "../features/snapshots/files.js";
import { toSave } from "../features/snapshots/rewind.js";
import { machineNames, reachNodes, type SnapshotRequest } from "../features/snapshots/subject.js";
import type { Session } from "../host/session.js";
import type { Plane } from "../plane/connect.js";
import { withRunningCluster } from "../plane/open.js";
import { checkName } from "../spec/defaults.js";
import { namedView } from "../view/cluster.js";
import { listObjects } from "../view/objects.js";

/** `-o json` prints it. */
export interface SnapshotResult {
  snapshot: string;
  createdAt: string;
  /** How many objects were saved, or were changed by a restore. */
  objects: number;
}

/** Saves a cluster's Kubernetes objects, over any snapshot of that name. The cluster goes on undisturbed. */
export async function saveSnapshot(
  session: Session,
  request: SnapshotRequest,
  outer: Context,
): Promise<SnapshotResult> {
  const snapshot = checkName(request.snapshot, "snapshot name");
  return withRunningCluster(session, request, outer, (plane, cluster, ctx) =>
    takeSnapshot(plane, cluster, snapshot, ctx),
  );
}

export async function takeSnapshot(
  plane: Plane,
  cluster: Cluster,
  snapshot: string,
  ctx: Context,
): Promise<SnapshotResult> {
  const [{ session }, { name }] = [plane, cluster.metadata];
  const objects = await listObjects(plane.client, ctx);
  const { state } = namedView(objects, cluster.metadata);
  if (state !== "Ready") {
    throw new CapdError(
      "ClusterFailed",
      `the cluster ${name} is ${state}, and only a Ready one is a point to return to`,
      {
        remedy: `\`capd status ${name}\` shows what it waits for.`,
      },
    );
  }
  session.progress.phase(`Saving ${name}`);
  const { revision, entries } = await (await reachNodes(plane, cluster, ctx)).etcd.read(ctx);
  const [saved, createdAt] = [toSave(revision, entries), timestamp(ctx.clock)];
  const content = {
    ...saved,
    createdAt,
    cluster: cluster.metadata.uid ?? "",
    machines: machineNames(objects, cluster),
  };
  await writeSnapshot(session.home, cluster.metadata, snapshot, content);
  return { snapshot, createdAt, objects: Object.keys(saved.entries).length };
}
