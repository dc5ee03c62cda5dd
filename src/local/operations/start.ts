import { isInitialized } from "../../api/cluster-facts.js";
import { CLUSTERS, type Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { allSettled } from "../../base/async.js";
import { scope, type Context } from "../../base/context.js";
import { CapdError, ignoring } from "../../base/errors.js";
import { isNode } from "../../base/labels.js";
import { isDeleting } from "../../base/objects.js";
import { resumeRegistry } from "../features/application/registry.js";
import { tendAutoscaler } from "../features/autoscaler/container.js";
import { resumeCache } from "../features/cache/container.js";
import { restartFailedKubelet, restartWaitingKubelets } from "../features/start/kubelets.js";
import { releaseOrphanedLeases } from "../features/start/leases.js";
import type { Session } from "../host/session.js";
import { hasPlane } from "../host/state.js";
import { ownerIn } from "../kubeconfig/entries.js";
import { refreshContexts } from "../kubeconfig/placement.js";
import { containersOf, workloadClient } from "../plane/access.js";
import { changeCluster } from "../plane/change.js";
import type { Plane } from "../plane/connect.js";
import { withClusters } from "../plane/open.js";
import type { ClusterView } from "../view/cluster.js";
import type { Choice } from "../view/find-cluster.js";
import { staysPaused } from "../view/pause.js";
import { awaitServing } from "../wait/serving/wait.js";
import { settle } from "../wait/settle.js";

/** After this the controllers are let loose all the same: they say what is wrong, and may mend it. */
const RETURN_MS = 120_000;

/** Starts whatever is stopped of the plane and of these clusters, whoever stopped it. */
export async function start(
  session: Session,
  choice: Choice,
  waitMs: number,
  outer: Context,
): Promise<ClusterView[]> {
  if (choice === "all" && !(await hasPlane(session))) return [];
  const work = async (plane: Plane, chosen: Cluster[], ctx: Context): Promise<ClusterView[]> => {
    const clusters = chosen.filter((cluster) => !isDeleting(cluster));
    if (clusters.length === 0) return [];
    session.progress.phase(`Starting ${clusters.map(({ metadata }) => metadata.name).join(", ")}`);
    for (const cluster of clusters) {
      await resumeRegistry(plane, cluster, ctx);
      await resumeCache(plane, cluster, ctx);
    }
    await allSettled(clusters.map((cluster) => resumeCluster(plane, cluster, waitMs, ctx)));
    // One that the user had paused stays so, and no waiting would make it Ready.
    const settling = clusters.map((cluster) =>
      settle(plane, [cluster], staysPaused(cluster) ? 0 : waitMs, ctx),
    );
    const settled = (await allSettled(settling)).flat();
    for (const { view, access } of settled)
      if (access) await refreshContexts(session, ownerIn(plane.state, view), access, ctx);
    return settled.map(({ view }) => view);
  };
  return withClusters(session, choice, outer, work);
}

export async function resumeCluster(
  plane: Plane,
  cluster: Cluster,
  waitMs: number,
  ctx: Context,
): Promise<void> {
  const { runtime } = plane.engine;
  const containers = await containersOf(plane, cluster, ctx);
  const stopped = containers.filter(({ state }) => state === "exited").map(({ name }) => name);
  await allSettled(stopped.map((name) => runtime.start(name, ctx)));
  if (waitMs > 0 && isInitialized(cluster)) {
    await awaitReturn(plane, cluster, stopped, Math.min(waitMs, RETURN_MS), ctx).catch(
      ignoring("Timeout", "ClusterFailed", "NotFound"),
    );
  }
  await endStop(plane, cluster, ctx);
  // Once the Nodes are back, or it would replace them.
  await tendAutoscaler(plane.parts, cluster.metadata, "start", ctx);
}

/** Until kubelets and controllers are at work. The containers are listed again, for the times of their new starts. */
async function awaitReturn(
  plane: Plane,
  cluster: Cluster,
  names: readonly string[],
  timeoutMs: number,
  outer: Context,
): Promise<void> {
  const { runtime } = plane.engine;
  const error = (): Error => new CapdError("Timeout", `the nodes of ${cluster.metadata.name} are not back`);
  using ctx = scope(outer, { ms: timeoutMs, error });
  const containers = await containersOf(plane, cluster, ctx);
  const started = containers.filter((container) => isNode(container) && names.includes(container.name));
  await allSettled(started.map(({ name }) => restartFailedKubelet(runtime, name, ctx)));
  using client = await workloadClient(plane, cluster, ctx);
  await releaseOrphanedLeases(client, containers, timeoutMs, ctx);
  await restartWaitingKubelets(client, runtime, started, ctx);
  await awaitServing(plane, cluster, { timeoutMs, nodesOnly: true }, ctx);
}

/** Gives a stopped cluster back to its controllers. It starts no node. */
export function endStop({ client }: Plane, cluster: Cluster, ctx: Context): Promise<unknown> {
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
