import { CLUSTERS, type Cluster } from "../../../api/core.js";
import type { Context } from "../../../base/context.js";
import { resourceOf } from "../../../base/objects.js";
import type { KubeClient } from "../../../kube/client.js";
import { changeCluster } from "../../plane/change.js";
import { requireGroup, type Bounds } from "../../view/find-group.js";
import { BOUNDS } from "../../view/group-labels.js";
import { entryOf, isKarpenters } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";
import { withdrawalFromKarpenter } from "../groups/karpenter.js";
import { withEntry } from "../groups/replicas.js";

/**
 * Hands a group to the autoscaler and brings its size within the bounds. With none, takes it back at the size
 * that it has. Either way it is no longer Karpenter's.
 */
export async function setBounds(
  client: KubeClient,
  cluster: Cluster,
  name: string,
  bounds: Bounds | undefined,
  ctx: Context,
): Promise<void> {
  const annotations = { [BOUNDS.min]: bounds?.min.toString(), [BOUNDS.max]: bounds?.max.toString() };
  const inTopology = async (latest: Cluster, objects: PlaneObjects): Promise<unknown> => {
    const group = requireGroup(objects, latest, name);
    const entry = entryOf(latest, group);
    if (!entry) return undefined;
    const all = Object.entries({ ...entry.group.metadata?.annotations, ...annotations });
    const kept = all.filter((pair): pair is [string, string] => pair[1] !== undefined);
    const metadata = {
      ...entry.group.metadata,
      annotations: kept.length > 0 ? Object.fromEntries(kept) : undefined,
    };
    const changed = {
      ...entry.group,
      // Cluster API refuses an empty one.
      metadata: Object.values(metadata).some(Boolean) ? metadata : undefined,
      replicas: bounds ? undefined : (entry.group.replicas ?? group.spec.replicas),
    };
    return client.patch(CLUSTERS, latest, { spec: { topology: withEntry(latest, entry, changed) } }, ctx);
  };
  const onObject = (latest: Cluster, objects: PlaneObjects): Promise<unknown> => {
    const group = requireGroup(objects, latest, name);
    const withdrawal = isKarpenters(group) ? withdrawalFromKarpenter(group) : undefined;
    const metadata = {
      labels: withdrawal?.labels,
      annotations: {
        ...withdrawal?.annotations,
        [BOUNDS.min]: annotations[BOUNDS.min] ?? null,
        [BOUNDS.max]: annotations[BOUNDS.max] ?? null,
      },
    };
    const replicas = bounds && Math.min(Math.max(group.spec.replicas ?? 0, bounds.min), bounds.max);
    return client.patch(resourceOf(group), group, { metadata, spec: { replicas } }, ctx);
  };
  // The object of a topology gets them too, so that they hold by the time that we return.
  await changeCluster(client, cluster, inTopology, ctx);
  await changeCluster(client, cluster, onObject, ctx);
}
