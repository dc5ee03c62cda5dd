import { isInitialized, isStopped } from "../../api/cluster-facts.js";
import { CLUSTERS, type Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { isDeleting } from "../../base/objects.js";
import { startAutoscaler } from "../features/autoscaler/hooks.js";
import { ownerIn } from "../kubeconfig/entries.js";
import { refreshContexts } from "../kubeconfig/placement.js";
import { resumeRegistry } from "../features/application/registry.js";
import { explainingPlane } from "../plane/connect.js";
import { keepingPlane } from "../plane/keep.js";
import { readState } from "../host/state.js";
import { awaitServing } from "../wait/serving/wait.js";
import type { Session } from "../host/session.js";
import { changeCluster, openClusters, type Choice, type Held } from "../plane/change.js";
import { containersOf } from "../view/containers.js";
import { settle } from "../wait/settle.js";
import type { ClusterView } from "../view/cluster.js";

/** After this the controllers are let loose all the same: they say what is wrong, and may mend it. */
const RETURN_MS = 120_000;

/** Starts whatever is stopped of the plane and of these clusters, whoever stopped it. */
export async function start(
  session: Session,
  choice: Choice,
  waitMs: number,
  ctx: Context,
): Promise<ClusterView[]> {
  if (choice === "all" && !(await readState(session.home))?.used) return [];
  using opened = await openClusters(session, choice, ctx);
  const clusters = opened.clusters.filter((cluster) => !isDeleting(cluster));
  if (clusters.length === 0) return [];
  session.progress.phase(`Starting ${clusters.map(({ metadata }) => metadata.name).join(", ")}`);
  for (const cluster of clusters) await resumeRegistry(session, opened, cluster, ctx);
  const startAll = (within: Context): Promise<unknown> =>
    allSettled(clusters.map((cluster) => resumeCluster(opened, cluster, waitMs, within)));
  await explainingPlane(keepingPlane(session, opened, startAll, ctx));
  // One that the user had paused stays so, and no waiting would make it Ready.
  const settling = clusters.map((cluster) =>
    settle(session, opened, [cluster], staysPaused(cluster) ? 0 : waitMs, ctx),
  );
  const settled = (await allSettled(settling)).flat();
  for (const { view, access } of settled)
    if (access) await refreshContexts(session, ownerIn(opened.plane.state, view), access, ctx);
  return settled.map(({ view }) => view);
}

export async function resumeCluster(
  held: Held,
  cluster: Cluster,
  waitMs: number,
  ctx: Context,
): Promise<void> {
  const { runtime } = held.engine;
  const containers = await containersOf(held, cluster, ctx);
  const stopped = containers.filter(({ state }) => state === "exited");
  await allSettled(stopped.map(({ name }) => runtime.start(name, ctx)));
  if (waitMs > 0 && isInitialized(cluster)) {
    const goal = { timeoutMs: Math.min(waitMs, RETURN_MS), nodesOnly: true };
    await awaitServing(held, cluster, goal, ctx).catch(ignoring("Timeout", "ClusterFailed", "NotFound"));
  }
  await endStop(held, cluster, ctx);
  await startAutoscaler(held, cluster, ctx);
}

/** Whether the user has paused it, apart from any stop. */
export function staysPaused(cluster: Cluster): boolean {
  return isStopped(cluster)
    ? cluster.metadata.annotations?.[OURS.stopped] === "paused"
    : cluster.spec?.paused === true;
}

/** Gives a stopped cluster back to its controllers. It starts no node. */
export function endStop({ plane: { client } }: Held, cluster: Cluster, ctx: Context): Promise<void> {
  const change = async (latest: Cluster): Promise<unknown> => {
    if (!(OURS.stopped in (latest.metadata.annotations ?? {}))) return undefined;
    const patch = {
      metadata: { annotations: { [OURS.stopped]: null } },
      spec: { paused: staysPaused(latest) || null },
    };
    return client.patch(CLUSTERS, latest, patch, ctx);
  };
  return changeCluster(client, cluster, change, ctx);
}
