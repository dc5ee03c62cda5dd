import type { Context } from "../../base/context.js";
import { changeGroup, changeOf, removeGroup } from "../features/groups/change.js";
import type { Session } from "../host/session.js";
import { withRunningCluster } from "../plane/open.js";
import type { GroupFlags } from "../spec/types.js";
import { readView, type ClusterView } from "../view/cluster.js";
import type { ClusterName } from "../view/find-cluster.js";
import { waitForGroup } from "../wait/group.js";

export interface GroupRequest extends ClusterName, GroupFlags {
  remove?: boolean;
  /** Zero does not wait. */
  waitMs: number;
}

/** Adds, changes or removes one group, and waits for that group alone. */
export async function scaleGroup(
  session: Session,
  request: GroupRequest,
  outer: Context,
): Promise<ClusterView> {
  const [{ remove, waitMs }, change] = [request, changeOf(request)];
  return withRunningCluster(session, request, outer, async ({ client, engine }, cluster, ctx) => {
    session.progress.phase(`${remove ? "Removing" : "Scaling"} the group ${change.group}`);
    const group = await (remove
      ? removeGroup(client, cluster, change.group, ctx)
      : changeGroup(client, cluster, change, engine.info, ctx));
    if (waitMs === 0) return readView(client, cluster.metadata, ctx);
    const goal = { cluster, group, until: remove ? "gone" : "settled", timeoutMs: waitMs } as const;
    return waitForGroup(client, goal, session.progress, ctx);
  });
}
