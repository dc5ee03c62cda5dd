import type { Context } from "../../base/context.js";
import { hasCode } from "../../base/errors.js";
import { listLeftovers, type Leftover } from "../prune.js";
import type { Session } from "../session.js";
import { readState } from "./state.js";

/**
 * With no plane in CAPD_HOME, the containers of capd's that the engine has all the same, as after that directory was
 * deleted. It needs no engine: with none there are none.
 */
export async function leftoversWithoutPlane(session: Session, ctx: Context): Promise<Leftover[]> {
  if (await readState(session.home)) return [];
  try {
    return (await listLeftovers(session, ctx)).filter(({ containers }) => containers.length > 0);
  } catch (error) {
    ctx.signal.throwIfAborted();
    if (!hasCode(error, "EngineUnavailable")) ctx.log.warn({ err: error }, "cannot look for leftovers");
    return [];
  }
}
