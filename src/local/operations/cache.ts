import type { Context } from "../../base/context.js";
import { shrinkCache, type CacheUsage } from "../features/cache/container.js";
import type { Session } from "../host/session.js";
import { withPlane } from "../plane/open.js";
import { parseSize } from "../spec/parse.js";

/** `keep` is the size to shrink it to. Undefined if there is no cache. */
export function imageCache(
  session: Session,
  { keep }: { keep?: string },
  ctx: Context,
): Promise<CacheUsage | undefined> {
  const bytes = keep === undefined ? undefined : parseSize(keep);
  return withPlane(
    session,
    "start",
    ctx,
    async (plane, within) => plane && shrinkCache(plane, bytes, within),
  );
}
