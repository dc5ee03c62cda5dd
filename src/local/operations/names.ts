import { scope, type Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import type { Session } from "../host/session.js";
import { readPlacements } from "../kubeconfig/record.js";
import type { PlaneApi } from "../plane/connect.js";
import { withPlane } from "../plane/open.js";
import type { ClusterName } from "../view/find-cluster.js";
import { listClusters } from "../view/objects.js";

const PATIENCE_MS = 1500;

/**
 * For someone who waits at a prompt: it starts and repairs nothing, and leaves the engine alone. If the plane is
 * stopped or does not answer at once, these are the clusters that `up` has noted.
 */
export function clusterNames(session: Session, ctx: Context): Promise<Required<ClusterName>[]> {
  const list = async (plane?: PlaneApi): Promise<Required<ClusterName>[]> => {
    if (!plane?.state.used) return [];
    const noted = async (): Promise<Required<ClusterName>[]> =>
      (await readPlacements(session.home))
        .filter((placement) => placement.plane === plane.state.id)
        .map(({ cluster, namespace }) => ({ name: cluster, namespace }));
    if (plane.state.stopped) return noted();
    using brief = scope(ctx, { ms: PATIENCE_MS, error: () => new CapdError("Timeout", "the plane is slow") });
    return await listClusters(plane, brief).then(
      (clusters) => clusters.map(({ metadata: { name, namespace = "default" } }) => ({ name, namespace })),
      noted,
    );
  };
  return withPlane(session, "as-is", ctx, list);
}
