import type { Cluster, WorkerGroup } from "../../api/core.js";
import { scope, type Context } from "../../base/context.js";
import { hasCode } from "../../base/errors.js";
import { keyOf } from "../../base/objects.js";
import type { Access } from "../../kube/kubeconfig.js";
import { hostAccess } from "../plane/access.js";
import type { Plane } from "../plane/connect.js";
import { namedView, podNetworkOf, type ClusterView } from "../view/cluster.js";
import { requireCluster } from "../view/find-cluster.js";
import { listClusters, listObjects } from "../view/objects.js";
import { waitForClusters } from "./clusters.js";
import { pullForManager } from "./images.js";
import { failureOfNetworkAddOn } from "./serving/network-add-on.js";
import { awaitServing } from "./serving/wait.js";

export interface Settled {
  view: ClusterView;
  /** From this host. Absent if we did not wait. */
  access?: Access;
}

/** Waits until the clusters have their machines, but for the groups in `except`, and serve. Zero does not wait. */
export async function settle(
  plane: Plane,
  clusters: readonly Cluster[],
  waitMs: number,
  ctx: Context,
  except: readonly WorkerGroup[] = [],
): Promise<Settled[]> {
  if (waitMs <= 0) {
    const objects = await listObjects(plane.client, ctx);
    return clusters.map(({ metadata }) => ({ view: namedView(objects, metadata) }));
  }
  const { progress } = plane.session;
  const deadline = ctx.clock.now() + waitMs;
  using waiting = scope(ctx);
  const wait = async (timeoutMs: number): Promise<ClusterView[]> => {
    try {
      return await waitForClusters(plane, { clusters, except, until: "ready", timeoutMs }, progress, waiting);
    } catch (error) {
      if (!hasCode(error, "ClusterFailed") || !(await pullForManager(plane, clusters, waiting))) throw error;
      progress.phase("Going on with the pulled images");
      return wait(Math.max(0, deadline - ctx.clock.now()));
    }
  };
  const failures = clusters
    .filter((cluster) => podNetworkOf(cluster) === "file")
    .map((cluster) => failureOfNetworkAddOn(plane, cluster, waiting));
  const views = await Promise.race([wait(waitMs), ...failures]).finally(() => waiting.abort());
  progress.phase("Waiting for Pods, Services and DNS");
  const latest = await listClusters(plane, ctx);
  const one = async (view: ClusterView): Promise<Settled> => {
    const cluster = requireCluster(latest, view);
    await awaitServing(plane, cluster, { timeoutMs: deadline - ctx.clock.now() }, ctx);
    return { view, access: await hostAccess(plane, cluster, ctx) };
  };
  const inOrder = clusters.flatMap(({ metadata }) => views.filter((view) => keyOf(view) === keyOf(metadata)));
  return await Promise.all(inOrder.map(one));
}

/** The same for one cluster, whose view it gives. */
export async function settleOne(
  plane: Plane,
  cluster: Cluster,
  waitMs: number,
  ctx: Context,
): Promise<ClusterView[]> {
  return (await settle(plane, [cluster], waitMs, ctx)).map(({ view }) => view);
}
