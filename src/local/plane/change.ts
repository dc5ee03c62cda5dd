import { CLUSTERS, type Cluster } from "../../api/core.js";
import { eventually } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import { KubeClient } from "../../kube/client.js";
import { requireCluster } from "../view/find-cluster.js";
import { listObjects, type PlaneObjects } from "../view/objects.js";

/** Runs `change` on the cluster's objects as they now are, and again if it meets someone else's write. */
export function changeCluster<T>(
  client: KubeClient,
  { metadata }: Cluster,
  change: (latest: Cluster, objects: PlaneObjects) => Promise<T>,
  ctx: Context,
): Promise<T> {
  const attempt = async (): Promise<T> => {
    const objects = await listObjects(client, ctx);
    return change(requireCluster(ofKind(objects, CLUSTERS), metadata), objects);
  };
  // Controllers write to these objects all the time, and after a restart their webhooks take a moment.
  return eventually(attempt, { codes: ["Conflict", "ApiUnavailable"], timeoutMs: 30_000 }, ctx);
}

/** An annotation that is null is removed. */
export function annotateCluster(
  client: KubeClient,
  cluster: Cluster,
  annotations: (latest: Cluster, objects: PlaneObjects) => Record<string, string | null>,
  ctx: Context,
): Promise<Cluster> {
  const change = (latest: Cluster, objects: PlaneObjects): Promise<Cluster> =>
    client.patch(CLUSTERS, latest, { metadata: { annotations: annotations(latest, objects) } }, ctx);
  return changeCluster(client, cluster, change, ctx);
}

export function needsManifests({ metadata }: Cluster, what: string): CapdError {
  return new CapdError("InvalidInput", `the cluster ${metadata.name} ${what}`, {
    remedy: "Change its manifests and run `capd up -f` again.",
  });
}
