import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { explainingPlane } from "../plane/connect.js";
import type { Session } from "../session.js";
import { openCluster } from "./change.js";
import { checkSize, type Size } from "./request.js";
import { resize } from "./resize.js";
import { settle } from "./settle.js";
import type { ClusterName } from "./snapshot.js";
import type { ClusterView } from "./view.js";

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
