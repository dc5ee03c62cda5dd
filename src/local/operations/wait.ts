import type { Context } from "../../base/context.js";
import type { Session } from "../host/session.js";
import { openCluster } from "../plane/change.js";
import { settle } from "../wait/settle.js";
import type { ClusterName } from "../view/objects.js";
import type { ClusterView } from "../view/cluster.js";

/** Waits as `up` does, and changes nothing. */
export async function awaitReady(
  session: Session,
  request: ClusterName & { waitMs: number },
  ctx: Context,
): Promise<ClusterView[]> {
  using opened = await openCluster(session, request, ctx);
  session.progress.phase(`Waiting for ${request.name}`);
  return (await settle(session, opened, [opened.cluster], request.waitMs, ctx)).map(({ view }) => view);
}
