import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { resize } from "../features/groups/resize.js";
import type { Session } from "../host/session.js";
import { withRunningCluster } from "../plane/open.js";
import { checkSize, type Size } from "../spec/defaults.js";
import type { ClusterView } from "../view/cluster.js";
import type { ClusterName } from "../view/find-cluster.js";
import { settleOne } from "../wait/settle.js";
import { warnOfHost } from "./doctor.js";

export interface ScaleRequest extends ClusterName, Size {
  waitMs: number;
}

export async function scale(session: Session, request: ScaleRequest, outer: Context): Promise<ClusterView[]> {
  if (request.workers === undefined && request.controlPlanes === undefined) {
    throw new CapdError("Usage", "there is nothing to change", {
      remedy: "Give --workers, --control-planes or both, or else --group.",
    });
  }
  checkSize(request);
  return withRunningCluster(session, request, outer, async (plane, cluster, ctx) => {
    await warnOfHost(session, plane.engine, request, request.name, ctx, { growing: true });
    session.progress.phase(`Scaling ${request.name}`);
    await resize(plane.client, cluster, request, ctx);
    return settleOne(plane, cluster, request.waitMs, ctx);
  });
}
