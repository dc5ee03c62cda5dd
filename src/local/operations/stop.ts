import { isStopped } from "../../api/cluster-facts.js";
import { CLUSTERS, type Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError, ignoring } from "../../base/errors.js";
import { isNode } from "../../base/labels.js";
import { isDeleting } from "../../base/objects.js";
import { isTrue } from "../../kube/conditions.js";
import { awaitBootstrapEnd } from "../../node/bootstrap.js";
import { tendAutoscaler } from "../features/autoscaler/container.js";
import { connectEngine, type Engine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { readState } from "../host/state.js";
import { containersOf } from "../plane/access.js";
import { changeCluster } from "../plane/change.js";
import type { Plane } from "../plane/connect.js";
import { withClusters } from "../plane/open.js";
import { stopPlane } from "../plane/resume.js";
import type { Choice } from "../view/find-cluster.js";
import { infraClusterOf } from "../view/groups.js";
import { clusterChanges } from "../wait/changes.js";

const NOTICE_MS = 15_000;

/** With `all`, the plane stops too. */
export async function stop(session: Session, choice: Choice, ctx: Context): Promise<void> {
  const state = await readState(session.home);
  // Its clusters were stopped before it, so there is no need to start it to ask for them.
  if (choice === "all" && (!state?.used || state.stopped))
    return state && stopPlane(session, await connectEngine(session, ctx), ctx);
  const work = async (plane: Plane, clusters: Cluster[], within: Context): Promise<Engine> => {
    if (clusters.length > 0)
      session.progress.phase(`Stopping ${clusters.map(({ metadata }) => metadata.name).join(", ")}`);
    await allSettled(clusters.map((cluster) => stopCluster(plane, cluster, within)));
    return plane.engine;
  };
  const engine = await withClusters(session, choice, ctx, work);
  if (choice === "all") await stopPlane(session, engine, ctx);
}

/** It is paused first, or its load balancer would be started again and a health check would replace its machines. */
async function stopCluster(plane: Plane, cluster: Cluster, ctx: Context): Promise<void> {
  const { engine } = plane;
  if (isDeleting(cluster)) {
    throw new CapdError("ClusterFailed", `the cluster ${cluster.metadata.name} is being deleted`, {
      remedy: `Let \`capd down ${cluster.metadata.name}\` finish first.`,
    });
  }
  const pause = async (latest: Cluster): Promise<unknown> => {
    const annotations = { [OURS.stopped]: latest.spec?.paused ? "paused" : "running" };
    return (
      isStopped(latest) ||
      plane.client.patch(CLUSTERS, latest, { metadata: { annotations }, spec: { paused: true } }, ctx)
    );
  };
  await changeCluster(plane.client, cluster, pause, ctx);
  await tendAutoscaler(plane.parts, cluster.metadata, "stop", ctx);

  const deadline = ctx.clock.now() + NOTICE_MS;
  for await (const { objects } of clusterChanges(plane.client, cluster, ctx, NOTICE_MS)) {
    const infraCluster = infraClusterOf(objects, cluster);
    if (!infraCluster?.status?.conditions || isTrue(infraCluster, "Paused") || ctx.clock.now() > deadline)
      break;
  }

  const containers = await containersOf(plane, cluster, ctx);
  // A bootstrap that is cut off has failed for good, and it may need the others to finish.
  const busy = containers.filter((container) => isNode(container) && container.state === "running");
  await allSettled(
    busy.map(({ name }) => awaitBootstrapEnd(engine.runtime, name, ctx).catch(ignoring("NotRunning"))),
  );
  await allSettled(containers.map(({ name }) => engine.runtime.stop(name, ctx).catch(ignoring("NotFound"))));
}
