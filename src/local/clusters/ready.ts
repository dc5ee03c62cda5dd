import type { Context } from "../../base/context.js";
import type { Session } from "../session.js";
import { openCluster } from "./change.js";
import { settle } from "./settle.js";
import type { ClusterName } from "./snapshot.js";
import type { ClusterView } from "./view.js";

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
