import { scope, type Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { readPlacements } from "../kubeconfig/record.js";
import { openPlane } from "../plane/connect.js";
import { readState } from "../host/state.js";
import { listClusters, type ClusterName } from "../view/objects.js";

const PATIENCE_MS = 1500;

/**
 * For someone who waits at a prompt: it starts and repairs nothing, and leaves the engine alone. If the plane is
 * stopped or does not answer at once, these are the clusters that `up` has noted.
 */
export async function clusterNames(home: string, ctx: Context): Promise<Required<ClusterName>[]> {
  const state = await readState(home);
  if (!state?.used) return [];
  const noted = async (): Promise<Required<ClusterName>[]> =>
    (await readPlacements(home))
      .filter(({ plane }) => plane === state.id)
      .map(({ cluster, namespace }) => ({ name: cluster, namespace }));
  if (state.stopped) return noted();
  using plane = openPlane(state);
  using brief = scope(ctx, { ms: PATIENCE_MS, error: () => new CapdError("Timeout", "the plane is slow") });
  return await listClusters(plane, brief).then(
    (clusters) => clusters.map(({ metadata: { name, namespace = "default" } }) => ({ name, namespace })),
    noted,
  );
}
