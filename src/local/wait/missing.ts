import { sleep, type Context } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { firstOf } from "../../base/text.js";

const EVERY_MS = 200;
const SHOWN = 20;

/** Looks until nothing is missing. At the deadline it says what still was. `goal` begins that message. */
export async function awaitNothingMissing(
  look: () => Promise<readonly string[]>,
  { goal, timeoutMs, remedy }: { goal: string; timeoutMs: number; remedy: string },
  ctx: Context,
): Promise<void> {
  for (const deadline = ctx.clock.now() + timeoutMs; ; await sleep(EVERY_MS, ctx)) {
    const missing = await look().catch((error: unknown) => {
      if (ctx.signal.aborted || !hasCode(error, "ApiUnavailable")) throw error;
      return [error.message];
    });
    if (missing.length === 0) return;
    if (ctx.clock.now() < deadline) continue;
    const lines = firstOf(missing, SHOWN);
    throw new CapdError("Timeout", `${goal} after ${formatDuration(timeoutMs)}:\n  ${lines.join("\n  ")}`, {
      remedy,
    });
  }
}
