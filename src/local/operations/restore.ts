import type { Cluster } from "../../api/core.js";
import { allSettled } from "../../base/async.js";
import { uninterruptible, type Context } from "../../base/context.js";
import { withLock } from "../../base/lock.js";
import { pollUntil } from "../../base/watch.js";
import { disagreements, heartbeats } from "../features/snapshots/agreement.js";
import { readSnapshot } from "../features/snapshots/files.js";
import { halt, resume } from "../features/snapshots/nodes.js";
import { beginRestore, endRestore } from "../features/snapshots/pause.js";
import { reachNodes, type SnapshotRequest } from "../features/snapshots/subject.js";
import { writeBack } from "../features/snapshots/write-back.js";
import { snapshotsDirectory } from "../host/home.js";
import type { Session } from "../host/session.js";
import { workloadClient } from "../plane/access.js";
import type { Plane } from "../plane/connect.js";
import { withRunningCluster } from "../plane/open.js";
import { checkName } from "../spec/defaults.js";
import { awaitServing } from "../wait/serving/wait.js";
import type { SnapshotResult } from "./snapshot.js";

/**
 * Writes the saved objects back as new revisions, so every watch and cache follows with no restart of etcd or the API
 * server. After a kill, calling it again finishes the job.
 */
export async function restoreSnapshot(
  session: Session,
  request: SnapshotRequest & { waitMs: number },
  outer: Context,
): Promise<SnapshotResult> {
  const snapshot = checkName(request.snapshot, "snapshot name");
  return withRunningCluster(session, request, outer, (plane, cluster, ctx) =>
    restoreCluster(plane, cluster, snapshot, request.waitMs, ctx),
  );
}

export async function restoreCluster(
  plane: Plane,
  cluster: Cluster,
  snapshot: string,
  waitMs: number,
  ctx: Context,
): Promise<SnapshotResult> {
  const [{ session }, { runtime }, { name }] = [plane, plane.engine, cluster.metadata];
  const saved = await readSnapshot(session.home, cluster.metadata, snapshot);

  const work = async (ctx: Context): Promise<SnapshotResult> => {
    const { nodes, etcd } = await reachNodes(plane, cluster, ctx);
    using client = await workloadClient(plane, cluster, ctx);
    const whole = uninterruptible(ctx);
    session.progress.phase(`Restoring ${name}`);
    await beginRestore(plane, cluster, snapshot, saved, whole);
    let objects: number;
    let before: Awaited<ReturnType<typeof heartbeats>>;
    try {
      await allSettled(nodes.map((node) => halt(runtime, node, whole)));
      before = await heartbeats(client, whole);
      objects = await writeBack(etcd, saved, whole);
    } finally {
      await allSettled(nodes.map((node) => resume(runtime, node, whole))).finally(() =>
        endRestore(plane, cluster, whole),
      );
    }
    if (waitMs > 0) {
      session.progress.phase("Waiting for the kubelets and controllers");
      const deadline = ctx.clock.now() + waitMs;
      const wait = {
        goal: `the cluster ${name} is restored, but not in step`,
        timeoutMs: waitMs,
        remedy: "Restore again to keep waiting, or see `capd logs`.",
      };
      await pollUntil(() => disagreements({ client, runtime }, nodes, before, ctx), wait, ctx);
      await awaitServing(plane, cluster, { timeoutMs: deadline - ctx.clock.now() }, ctx);
    }
    return { snapshot, createdAt: saved.createdAt, objects };
  };
  const onWait = (): void => session.progress.phase("Waiting for another restore");
  return withLock(snapshotsDirectory(session.home, cluster.metadata), work, ctx, onWait);
}
