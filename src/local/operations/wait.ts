import type { Context } from "../../base/context.js";
import type { Session } from "../host/session.js";
import { withRunningCluster } from "../plane/open.js";
import type { ClusterView } from "../view/cluster.js";
import type { ClusterName } from "../view/find-cluster.js";
import { settleOne } from "../wait/settle.js";

/** Waits as `up` does, and changes nothing. */
export function awaitReady(
  session: Session,
  request: ClusterName & { waitMs: number },
  outer: Context,
): Promise<ClusterView[]> {
  return withRunningCluster(session, request, outer, async (plane, cluster, ctx) => {
    session.progress.phase(`Waiting for ${request.name}`);
    return settleOne(plane, cluster, request.waitMs, ctx);
  });
}
