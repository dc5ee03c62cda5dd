import type { Cluster, WorkerGroup } from "../../../api/core.js";
import type { Context } from "../../../base/context.js";
import type { KubeClient } from "../../../kube/client.js";
import { changeCluster } from "../../plane/change.js";
import { boundsOf, presentBounds, requireGroup } from "../../view/find-group.js";
import { groupNameOf, groupsOf, isKarpenters } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";
import { checkForKarpenter, offerToKarpenter } from "../groups/karpenter.js";
import { setBounds } from "./bounds.js";
import { grantManagement, grantWorkload, revokeManagement } from "./credentials.js";
import type { Sides } from "./flags.js";
import { autoscaledGroups, planBounds, type BoundsRequest } from "./plan.js";

/** All that an autoscaler needs in the two clusters. Nothing here touches an engine or a file. */

/** Sets the groups' bounds. Resolves to the tokens of an autoscaler that may resize all groups that have some. */
export async function prepareAutoscaler(
  { management, workload }: Sides<KubeClient>,
  cluster: Cluster,
  request: BoundsRequest,
  ctx: Context,
): Promise<Sides<string>> {
  const plan = await changeCluster(
    management,
    cluster,
    async (latest, objects) => planBounds(objects, latest, request),
    ctx,
  );
  // First, so that a cluster which does not answer keeps its groups as they are.
  const inWorkload = await grantWorkload(workload, ctx);
  for (const [name, bounds] of plan) await setBounds(management, cluster, name, bounds, ctx);
  const inManagement = await changeCluster(
    management,
    cluster,
    (latest, objects) =>
      grantManagement(
        management,
        latest,
        { groups: groupsOf(objects, latest), autoscaled: autoscaledGroups(objects, latest) },
        ctx,
      ),
    ctx,
  );
  return { management: inManagement, workload: inWorkload };
}

/**
 * Takes groups from whoever sizes them, at the size that they have: those named, or else all. With `karpenter` they
 * become Karpenter's. Resolves to whether the cluster autoscaler still has a group.
 */
export async function releaseGroups(
  client: KubeClient,
  cluster: Cluster,
  { groups: names, karpenter }: { groups: readonly string[]; karpenter?: boolean },
  ctx: Context,
): Promise<boolean> {
  const choose = async (latest: Cluster, objects: PlaneObjects): Promise<[string, WorkerGroup][]> => {
    const handedOver = groupsOf(objects, latest)
      .filter((group) => presentBounds(latest, group) ?? isKarpenters(group))
      .map((group) => groupNameOf(latest, group));
    return (names.length > 0 ? names : handedOver).map((name) => {
      const group = requireGroup(objects, latest, name);
      if (karpenter) checkForKarpenter(latest, group);
      return [name, group];
    });
  };
  for (const [name, group] of await changeCluster(client, cluster, choose, ctx)) {
    if (boundsOf(group) ?? !karpenter) await setBounds(client, cluster, name, undefined, ctx);
    if (karpenter) await offerToKarpenter(client, cluster, group, ctx);
  }
  return changeCluster(
    client,
    cluster,
    async (latest, objects) => {
      const autoscaled = autoscaledGroups(objects, latest);
      if (autoscaled.length === 0) await revokeManagement(client, latest, ctx);
      else await grantManagement(client, latest, { groups: groupsOf(objects, latest), autoscaled }, ctx);
      return autoscaled.length > 0;
    },
    ctx,
  );
}
