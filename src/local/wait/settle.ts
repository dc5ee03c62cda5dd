import { CLUSTERS, type Cluster } from "../../api/core.js";
import { scope, type Context } from "../../base/context.js";
import { hasCode } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import type { Access } from "../../kube/kubeconfig.js";
import { keepingPlane } from "../plane/keep.js";
import { failureOfNetworkAddOn } from "./serving/network-add-on.js";
import { awaitServing } from "./serving/wait.js";
import type { Session } from "../host/session.js";
import { hostAccess } from "../plane/access.js";
import type { Held } from "../plane/change.js";
import { pullForManager } from "./images.js";
import { listClusters, requireCluster, listObjects } from "../view/objects.js";
import { clusterView, podNetworkOf, type ClusterView } from "../view/cluster.js";
import { waitForClusters } from "./clusters.js";

export interface Settled {
  view: ClusterView;
  /** From this host. Absent if we did not wait. */
  access?: Access;
}

/** Waits until the clusters have their machines and serve. Zero does not wait. */
export function settle(
  session: Session,
  held: Held,
  clusters: readonly Cluster[],
  waitMs: number,
  ctx: Context,
): Promise<Settled[]> {
  const work = (within: Context): Promise<Settled[]> => awaitSettled(session, held, clusters, waitMs, within);
  return keepingPlane(session, held, work, ctx);
}

async function awaitSettled(
  session: Session,
  held: Held,
  clusters: readonly Cluster[],
  waitMs: number,
  ctx: Context,
): Promise<Settled[]> {
  const { plane, engine } = held;
  const deadline = ctx.clock.now() + waitMs;
  const wait = async (timeoutMs: number, within: Context): Promise<ClusterView[]> => {
    try {
      return await waitForClusters(plane, { clusters, until: "ready", timeoutMs }, session.progress, within);
    } catch (error) {
      if (
        !hasCode(error, "ClusterFailed") ||
        !(await pullForManager(session, plane, engine, clusters, within))
      )
        throw error;
      session.progress.phase("Going on with the pulled images");
      return wait(Math.max(0, deadline - ctx.clock.now()), within);
    }
  };
  if (waitMs <= 0) {
    const objects = await listObjects(plane.client, ctx);
    return clusters.map(({ metadata }) => ({
      view: clusterView(objects, requireCluster(ofKind(objects, CLUSTERS), metadata)),
    }));
  }
  using waiting = scope(ctx);
  const failures = clusters
    .filter((cluster) => podNetworkOf(cluster) === "file")
    .map((cluster) => failureOfNetworkAddOn(held, cluster, waiting));
  const views = await Promise.race([wait(waitMs, waiting), ...failures]).finally(() => waiting.abort());
  session.progress.phase("Waiting for Pods, Services and DNS");
  const latest = await listClusters(plane, ctx);
  const one = async (view: ClusterView): Promise<Settled> => {
    const cluster = requireCluster(latest, view);
    await awaitServing(held, cluster, { timeoutMs: deadline - ctx.clock.now() }, ctx);
    return { view, access: await hostAccess(plane, engine.runtime, cluster, ctx) };
  };
  const inOrder = clusters.flatMap(({ metadata }) =>
    views.filter(({ name, namespace }) => name === metadata.name && namespace === metadata.namespace),
  );
  return Promise.all(inOrder.map(one));
}
