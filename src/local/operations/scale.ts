import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { explainingPlane } from "../plane/connect.js";
import type { Session } from "../host/session.js";
import { openCluster } from "../plane/change.js";
import { checkSize, type Size } from "../spec/defaults.js";
import { resize } from "../features/groups/resize.js";
import { settle } from "../wait/settle.js";
import type { ClusterName } from "../view/objects.js";
import type { ClusterView } from "../view/cluster.js";

export interface ScaleRequest extends ClusterName, Size {
  waitMs: number;
}

export async function scale(session: Session, request: ScaleRequest, ctx: Context): Promise<ClusterView[]> {
  if (request.workers === undefined && request.controlPlanes === undefined) {
    throw new CapdError("Usage", "there is nothing to change", {
      remedy: "Give --workers, --control-planes or both, or else --group.",
    });
  }
  checkSize(request);
  using opened = await openCluster(session, request, ctx);
  const { plane, cluster } = opened;
  session.progress.phase(`Scaling ${request.name}`);
  await explainingPlane(resize(plane.client, cluster, request, ctx));
  return (await settle(session, opened, [cluster], request.waitMs, ctx)).map(({ view }) => view);
}
