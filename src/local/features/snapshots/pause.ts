import { CLUSTERS, type Cluster } from "../../../api/core.js";
import { OURS } from "../../../api/names.js";
import type { Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { firstOf } from "../../../base/text.js";
import { changeCluster } from "../../plane/change.js";
import type { Plane } from "../../plane/connect.js";
import type { PlaneObjects } from "../../view/objects.js";
import { isRestoring } from "../../view/pause.js";
import type { SnapshotFile } from "./files.js";
import { machineNames } from "./subject.js";

/** So that no health check replaces a machine whose kubelet we stop. */
export function beginRestore(
  { client }: Plane,
  cluster: Cluster,
  name: string,
  saved: SnapshotFile,
  ctx: Context,
): Promise<unknown> {
  const change = (latest: Cluster, objects: PlaneObjects): Promise<unknown> => {
    refuseChanged(latest, objects, name, saved);
    if (latest.spec?.paused && !isRestoring(latest)) {
      throw new CapdError("ClusterFailed", `the cluster ${latest.metadata.name} is paused`, {
        remedy: "Set its spec.paused to false first.",
      });
    }
    return client.patch(
      CLUSTERS,
      latest,
      { metadata: { annotations: { [OURS.restoring]: name } }, spec: { paused: true } },
      ctx,
    );
  };
  return changeCluster(client, cluster, change, ctx);
}

/** Gives the cluster back to its controllers. */
export function endRestore({ client }: Plane, cluster: Cluster, ctx: Context): Promise<unknown> {
  const patch = { metadata: { annotations: { [OURS.restoring]: null } }, spec: { paused: null } };
  return changeCluster(
    client,
    cluster,
    async (latest) => isRestoring(latest) && client.patch(CLUSTERS, latest, patch, ctx),
    ctx,
  );
}

function refuseChanged(cluster: Cluster, objects: PlaneObjects, name: string, saved: SnapshotFile): void {
  const machines = machineNames(objects, cluster);
  const beyond = (these: Record<string, string>, those: Record<string, string>, what: string): string[] =>
    Object.entries(these).flatMap(([uid, machine]) => (uid in those ? [] : `${machine} is ${what}`));
  const changes =
    saved.cluster === cluster.metadata.uid
      ? [...beyond(saved.machines, machines, "gone"), ...beyond(machines, saved.machines, "new")]
      : ["it is of an earlier cluster of that name"];
  if (changes.length === 0) return;
  const shown = firstOf(changes, 5).join(", ");
  throw new CapdError("InvalidInput", `the Machines have changed since the snapshot ${name}: ${shown}`, {
    remedy: `Take a new one, with \`capd snapshot ${cluster.metadata.name}\`.`,
  });
}
