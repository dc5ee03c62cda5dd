import { isInitialized } from "../../api/cluster-facts.js";
import type { Context } from "../../base/context.js";
import { REASON, stageFault, type FaultRequest, type FaultResult } from "../features/faults/stage.js";
import type { Session } from "../host/session.js";
import { withRunningCluster } from "../plane/open.js";
import type { ClusterName } from "../view/find-cluster.js";
import { awaitServing } from "../wait/serving/wait.js";

export async function fault(
  session: Session,
  request: ClusterName & FaultRequest,
  outer: Context,
): Promise<FaultResult> {
  return withRunningCluster(session, request, outer, async (plane, cluster, ctx) => {
    const deadline = ctx.clock.now() + request.waitMs;
    const result = await stageFault(plane.client, cluster, request, ctx);
    if (result.state === REASON.heal && isInitialized(cluster)) {
      const goal = { timeoutMs: deadline - ctx.clock.now(), about: { machine: result.machine } };
      await awaitServing(plane, cluster, goal, ctx);
    }
    return result;
  });
}

export type { FaultAction } from "../features/faults/stage.js";
