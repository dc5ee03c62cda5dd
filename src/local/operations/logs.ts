import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { collectInto } from "../features/logs/collect.js";
import { Report } from "../features/logs/report.js";
import { connectEngine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import type { PlaneApi } from "../plane/connect.js";
import { withPlane } from "../plane/open.js";
import type { Choice } from "../view/find-cluster.js";

/** It repairs and starts nothing, since that would overwrite what went wrong. */
export async function collectLogs(
  session: Session,
  directory: string,
  choice: Choice,
  ctx: Context,
): Promise<Report> {
  const report = await Report.at(directory);
  const work = async (api?: PlaneApi): Promise<Report> => {
    if (api)
      return collectInto(report, { ...api, session, engine: await connectEngine(session, ctx) }, choice, ctx);
    throw new CapdError("NotFound", "there is no management plane, and so no logs", {
      remedy: "Create a cluster with `capd up`.",
    });
  };
  return withPlane(session, "as-is", ctx, work);
}
