/** `up --park`: a cluster that `down` puts back to its first state and keeps, for the next `up` with the same options. */
import { join } from "node:path";
import { isParked, isStopped } from "../../api/cluster-facts.js";
import type { Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { CapdError, messageOf } from "../../base/errors.js";
import { withLock } from "../../base/lock.js";
import { isDeleting, parseObject } from "../../base/objects.js";
import { FIRST_STATE, removeUsersSnapshots } from "../features/snapshots/files.js";
import { toSave } from "../features/snapshots/rewind.js";
import { reachNodes } from "../features/snapshots/subject.js";
import { contentDigest, isOlderThan, machinesDigest, optionsDigest } from "../features/warm/digests.js";
import { annotateCluster, changeCluster } from "../plane/change.js";
import type { Plane } from "../plane/connect.js";
import { clustersOf } from "../spec/render.js";
import type { ClusterSpec } from "../spec/types.js";
import { clusterView } from "../view/cluster.js";
import { findCluster } from "../view/find-cluster.js";
import { listClusters, type PlaneObjects } from "../view/objects.js";
import { deleteCluster } from "./delete.js";
import { restoreCluster } from "./restore.js";
import { takeSnapshot } from "./snapshot.js";
import { resumeCluster } from "./start.js";

const FORMAT = 1;
/** Well within the year that its certificates last. */
const LIFETIME_MS = 30 * 86_400_000;
/** For deleting or restoring, which has to end before `up` goes on, whatever the user's `--wait`. */
const PATIENCE_MS = 300_000;

/** The annotation `first-state`. It is written after the snapshot of that name. */
interface FirstState {
  options: string;
  machines: string;
}

function firstStateOf({ metadata }: Cluster): FirstState | undefined {
  const stored = parseObject(metadata.annotations?.[OURS.firstState] ?? "");
  return stored?.format === FORMAT ? (stored as unknown as FirstState) : undefined;
}

export function hasFirstState(cluster: Cluster): boolean {
  return firstStateOf(cluster) !== undefined;
}

/** For a cluster that has just been made, and that nobody has used. */
export async function saveFirstState(
  plane: Plane,
  cluster: Cluster,
  spec: ClusterSpec,
  ctx: Context,
): Promise<void> {
  await takeSnapshot(plane, cluster, FIRST_STATE, ctx);
  const options = await optionsDigest(plane.engine, spec, ctx);
  const annotations = (latest: Cluster, objects: PlaneObjects): Record<string, string> => ({
    [OURS.firstState]: JSON.stringify({ format: FORMAT, options, machines: machinesDigest(objects, latest) }),
  });
  await annotateCluster(plane.client, cluster, annotations, ctx);
}

/** Resolves to false, after a warning, if the cluster cannot be put back, and so is to be deleted. */
export function park(plane: Plane, cluster: Cluster, waitMs: number, ctx: Context): Promise<boolean> {
  const work = async (ctx: Context): Promise<void> => {
    // With no digest yet, so that the next `up` restores it if we do not get that far.
    const mark = (latest: Cluster, objects: PlaneObjects): Record<string, string> => {
      checkUnchanged(objects, latest, ctx);
      return { [OURS.parked]: "" };
    };
    const marked = await annotateCluster(plane.client, cluster, mark, ctx);
    await removeUsersSnapshots(plane.session.home, cluster.metadata, ctx);
    if (isStopped(marked)) return;
    await restoreCluster(plane, marked, FIRST_STATE, waitMs, ctx);
    if (waitMs === 0) return;
    const content = await readContent(plane, marked, ctx);
    await annotateCluster(plane.client, marked, () => ({ [OURS.parked]: content }), ctx);
  };
  return attempt(plane, cluster, "cannot be parked, and is deleted", work, ctx);
}

/**
 * Before `up` stores its Clusters: one that is parked under such a name is handed out if it fits, or else deleted.
 * Resolves to the uids of all Clusters that there were.
 */
export async function unpark(plane: Plane, spec: ClusterSpec, ctx: Context): Promise<Set<unknown>> {
  const all = await listClusters(plane, ctx);
  for (const cluster of clustersOf(spec).flatMap((name) => findCluster(all, name) ?? [])) {
    if (!isParked(cluster)) continue;
    const fits =
      spec.park && firstStateOf(cluster)?.options === (await optionsDigest(plane.engine, spec, ctx));
    const work = (within: Context): Promise<void> => handOut(plane, cluster, within);
    if (fits && (await attempt(plane, cluster, "was parked, and is made anew", work, ctx))) continue;
    await deleteCluster(plane, cluster, PATIENCE_MS, ctx);
  }
  return new Set(all.map(({ metadata }) => metadata.uid));
}

async function handOut(plane: Plane, cluster: Cluster, ctx: Context): Promise<void> {
  const check = async (latest: Cluster, objects: PlaneObjects): Promise<Cluster> => {
    if (isParked(latest)) checkUnchanged(objects, latest, ctx);
    return latest;
  };
  const latest = await changeCluster(plane.client, cluster, check, ctx);
  // Another `up` has taken it meanwhile.
  if (!isParked(latest)) return;
  plane.session.progress.phase(`Taking up the parked ${cluster.metadata.name}`);
  if (isStopped(latest)) await resumeCluster(plane, latest, PATIENCE_MS, ctx);
  // Its earlier kubeconfigs still work, so a program that was left running may have written to it.
  if ((await readContent(plane, latest, ctx)) !== latest.metadata.annotations?.[OURS.parked])
    await restoreCluster(plane, latest, FIRST_STATE, PATIENCE_MS, ctx);
  await annotateCluster(plane.client, latest, () => ({ [OURS.parked]: null }), ctx);
}

function checkUnchanged(objects: PlaneObjects, cluster: Cluster, ctx: Context): void {
  const { state } = clusterView(objects, cluster);
  // A parked one may lag behind a restart, and a restore that was cut off leaves it paused.
  const usable = isParked(cluster) ? state !== "Failed" : state === "Ready" || state === "Stopped";
  const problem =
    ((isDeleting(cluster) || !usable) && `it is ${state}`) ||
    (isOlderThan(LIFETIME_MS, cluster, ctx.clock.now()) && "it is more than 30 days old") ||
    (firstStateOf(cluster)?.machines !== machinesDigest(objects, cluster) &&
      "its machines, groups or ports have changed");
  if (problem) throw new CapdError("ClusterFailed", problem);
}

async function readContent(plane: Plane, cluster: Cluster, ctx: Context): Promise<string> {
  const { revision, entries } = await (await reachNodes(plane, cluster, ctx)).etcd.read(ctx);
  return contentDigest(toSave(revision, entries).entries);
}

/** One at a time for each cluster. The user has given up what it holds, so after any failure it can be deleted. */
async function attempt(
  { session }: Plane,
  { metadata: { name, namespace } }: Cluster,
  otherwise: string,
  work: (ctx: Context) => Promise<void>,
  ctx: Context,
): Promise<boolean> {
  const onWait = (): void => session.progress.phase(`Waiting for another command to finish with ${name}`);
  try {
    await withLock(join(session.home, `park-${name}_${namespace}`), work, ctx, onWait);
    return true;
  } catch (error) {
    if (ctx.signal.aborted || !(error instanceof CapdError)) throw error;
    ctx.log.warn({}, `the cluster ${name} ${otherwise}: ${messageOf(error)}`);
    return false;
  }
}
