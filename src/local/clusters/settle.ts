import { CLUSTERS, type Cluster } from "../../api/core.js";
import type { Context } from "../../base/context.js";
import { ofKind } from "../../base/objects.js";
import type { Access } from "../../kube/kubeconfig.js";
import type { Plane } from "../plane/connect.js";
import type { Engine } from "../plane/engine.js";
import type { Session } from "../session.js";
import { awaitUsable, hostAccess } from "./access.js";
import { requireCluster, takeSnapshot } from "./snapshot.js";
import { clusterView, type ClusterView } from "./view.js";
import { waitForClusters } from "./wait.js";

export interface Settled {
  view: ClusterView;
  /** From this host. Absent if we did not wait. */
  access?: Access;
}

/** Waits until the clusters have their machines and answer through their published ports. Zero does not wait. */
export async function settle(
  session: Session,
  plane: Plane,
  { runtime }: Engine,
  clusters: readonly Cluster[],
  waitMs: number,
  ctx: Context,
): Promise<Settled[]> {
  const deadline = ctx.clock.now() + waitMs;
  const views =
    waitMs > 0
      ? await waitForClusters(plane, { clusters, until: "ready", timeoutMs: waitMs }, session.progress, ctx)
      : [];
  const snapshot = await takeSnapshot(plane.client, ctx);
  const one = async ({ metadata }: Cluster): Promise<Settled> => {
    const cluster = requireCluster(ofKind(snapshot, CLUSTERS), metadata);
    const view = views.find(
      ({ name, namespace }) => name === metadata.name && namespace === metadata.namespace,
    );
    if (!view) return { view: clusterView(snapshot, cluster) };
    const access = await hostAccess(plane, runtime, cluster, ctx);
    await awaitUsable(cluster, access, deadline - ctx.clock.now(), ctx);
    return { view, access };
  };
  return Promise.all(clusters.map(one));
}
