import { CLUSTERS, type Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { allSettled } from "../../base/async.js";
import { uninterruptible, type Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { withLock } from "../../base/lock.js";
import { firstOf } from "../../base/text.js";
import { pollUntil } from "../../base/watch.js";
import { KubeClient } from "../../kube/client.js";
import { connectionTo } from "../../kube/kubeconfig.js";
import { disagreements, heartbeats } from "../features/snapshots/agreement.js";
import type { Etcd } from "../features/snapshots/etcd.js";
import { readSnapshot, snapshotsDirectory, type SnapshotFile } from "../features/snapshots/files.js";
import { halt, resume } from "../features/snapshots/nodes.js";
import { replaced, rewind } from "../features/snapshots/rewind.js";
import { machineNames, reachNodes, type SnapshotRequest } from "../features/snapshots/subject.js";
import type { Session } from "../host/session.js";
import { hostAccess } from "../plane/access.js";
import { changeCluster, openCluster, type Held } from "../plane/change.js";
import { explainingPlane } from "../plane/connect.js";
import { checkName } from "../spec/defaults.js";
import type { PlaneObjects } from "../view/objects.js";
import { awaitServing } from "../wait/serving/wait.js";
import type { SnapshotResult } from "./snapshot.js";

/** Controllers that run as Pods go on, and may answer the first pass with writes of their own. */
const PASSES = 3;

/**
 * Writes the saved objects back as new revisions, so every watch and cache follows with no restart of etcd or the API
 * server. After a kill, calling it again finishes the job.
 */
export async function restoreSnapshot(
  session: Session,
  request: SnapshotRequest & { waitMs: number },
  ctx: Context,
): Promise<SnapshotResult> {
  const snapshot = checkName(request.snapshot, "snapshot name");
  using opened = await openCluster(session, request, ctx);
  const {
    plane,
    engine: { runtime },
    cluster,
  } = opened;
  const saved = await readSnapshot(session.home, cluster.metadata, snapshot);

  const work = async (ctx: Context): Promise<SnapshotResult> => {
    const { nodes, etcd } = await reachNodes(opened, cluster, ctx);
    using client = new KubeClient(connectionTo(await hostAccess(plane, runtime, cluster, ctx)));
    const whole = uninterruptible(ctx);
    session.progress.phase(`Restoring ${request.name}`);
    await explainingPlane(pause(opened, cluster, snapshot, saved, whole));
    let objects: number;
    let before: Awaited<ReturnType<typeof heartbeats>>;
    try {
      await allSettled(nodes.map((node) => halt(runtime, node, whole)));
      before = await heartbeats(client, whole);
      objects = await writeBack(etcd, saved, whole);
    } finally {
      await allSettled(nodes.map((node) => resume(runtime, node, whole))).finally(() =>
        endRestore(opened, cluster, whole),
      );
    }
    if (request.waitMs > 0) {
      session.progress.phase("Waiting for the kubelets and controllers");
      const deadline = ctx.clock.now() + request.waitMs;
      const wait = {
        goal: `the cluster ${request.name} is restored, but not in step`,
        timeoutMs: request.waitMs,
        remedy: "Restore again to keep waiting, or see `capd logs`.",
      };
      await pollUntil(() => disagreements({ client, runtime }, nodes, before, ctx), wait, ctx);
      await awaitServing(opened, cluster, { timeoutMs: deadline - ctx.clock.now() }, ctx);
    }
    return { snapshot, createdAt: saved.createdAt, objects };
  };
  const onWait = (): void => session.progress.phase("Waiting for another restore");
  return await withLock(snapshotsDirectory(session.home, cluster.metadata), work, ctx, onWait);
}

async function writeBack(etcd: Etcd, saved: SnapshotFile, ctx: Context): Promise<number> {
  const changed = new Set<string>();
  for (let pass = 1; pass <= PASSES; pass++) {
    const { entries } = await etcd.read(ctx);
    const turns = rewind(saved, entries);
    if (turns.length === 0) break;
    for (const writes of [replaced(saved, entries), ...turns]) await etcd.write(writes, ctx);
    for (const key of turns.flatMap((writes) => [...writes.keys()]))
      if (!/^\/registry\/(events|leases)\//.test(key)) changed.add(key);
  }
  return changed.size;
}

/** So that no health check replaces a machine whose kubelet we stop. */
function pause(
  { plane: { client } }: Held,
  cluster: Cluster,
  name: string,
  saved: SnapshotFile,
  ctx: Context,
): Promise<void> {
  const change = (latest: Cluster, objects: PlaneObjects): Promise<unknown> => {
    refuseChanged(latest, objects, name, saved);
    if (latest.spec?.paused && !isRestoring(latest)) {
      throw new CapdError("ClusterFailed", `the cluster ${latest.metadata.name} is paused`, {
        remedy: "Set its spec.paused to false first.",
      });
    }
    return client.patch(
      CLUSTERS,
      latest,
      { metadata: { annotations: { [OURS.restoring]: name } }, spec: { paused: true } },
      ctx,
    );
  };
  return changeCluster(client, cluster, change, ctx);
}

export function isRestoring({ metadata }: Cluster): boolean {
  return OURS.restoring in (metadata.annotations ?? {});
}

/** Gives the cluster back to its controllers. */
export function endRestore({ plane: { client } }: Held, cluster: Cluster, ctx: Context): Promise<void> {
  const patch = { metadata: { annotations: { [OURS.restoring]: null } }, spec: { paused: null } };
  return changeCluster(
    client,
    cluster,
    async (latest) => isRestoring(latest) && client.patch(CLUSTERS, latest, patch, ctx),
    ctx,
  );
}

function refuseChanged(cluster: Cluster, objects: PlaneObjects, name: string, saved: SnapshotFile): void {
  const machines = machineNames(objects, cluster);
  const beyond = (these: Record<string, string>, those: Record<string, string>, what: string): string[] =>
    Object.entries(these).flatMap(([uid, machine]) => (uid in those ? [] : `${machine} is ${what}`));
  const changes =
    saved.cluster === cluster.metadata.uid
      ? [...beyond(saved.machines, machines, "gone"), ...beyond(machines, saved.machines, "new")]
      : ["it is of an earlier cluster of that name"];
  if (changes.length === 0) return;
  const shown = firstOf(changes, 5).join(", ");
  throw new CapdError("InvalidInput", `the Machines have changed since the snapshot ${name}: ${shown}`, {
    remedy: `Take a new one, with \`capd snapshot ${cluster.metadata.name}\`.`,
  });
}
