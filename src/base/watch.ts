import { sleep, type Context } from "./context.js";
import { formatDuration } from "./duration.js";
import { CapdError, hasCode } from "./errors.js";
import { firstOf } from "./text.js";

/** One thing that a wait is still for. */
export interface Pending {
  /** The same at every check for as long as it lasts. */
  key: string;
  /** Given if it has gone wrong, as opposed to being under way. If it is wrong again this much later, waiting is no use. */
  graceMs?: number;
}

export interface Goal<Seen, P extends Pending> {
  timeoutMs: number;
  /** With nothing pending, the wait is over. */
  check(seen: Seen): readonly P[] | Promise<readonly P[]>;
  /** Is given what has outlasted its grace if `stuck`, and otherwise all that is pending at the time-out. */
  error(pending: readonly P[], stuck: boolean): Error;
}

/** Checks each value of an endless `source`, the first however short the time. Resolves to the one that meets the goal. */
export async function watchUntil<Seen, P extends Pending>(
  source: AsyncIterable<Seen>,
  goal: Goal<Seen, P>,
  ctx: Context,
): Promise<Seen> {
  const deadline = ctx.clock.now() + goal.timeoutMs;
  const wrongSince = new Map<string, number>();
  for await (const seen of source) {
    const pending = await goal.check(seen);
    if (pending.length === 0) return seen;
    const [now, keys] = [ctx.clock.now(), new Set(pending.map(({ key }) => key))];
    for (const key of wrongSince.keys()) if (!keys.has(key)) wrongSince.delete(key);
    for (const { key, graceMs } of pending)
      if (graceMs !== undefined && !wrongSince.has(key)) wrongSince.set(key, now);
    const stuck = pending.filter(
      ({ key, graceMs = Infinity }) => now - (wrongSince.get(key) ?? now) >= graceMs,
    );
    if (stuck.length > 0) throw goal.error(stuck, true);
    if (now >= deadline) throw goal.error(pending, false);
  }
  throw new CapdError("InternalError", "the source of a watch has ended");
}

/** A source for what no event announces. It rests longer after a slow check, which is work for what we wait for. */
export async function* polling(ctx: Context, everyMs = 200, longestRestMs = 1000): AsyncGenerator<void> {
  for (;;) {
    const began = ctx.clock.now();
    yield;
    await sleep(everyMs + Math.min(ctx.clock.now() - began, longestRestMs), ctx);
  }
}

/** Polls until `missing` gives no line. At the time-out it lists them after `goal`. */
export function pollUntil(
  missing: () => Promise<readonly string[]>,
  { goal, timeoutMs, remedy }: { goal: string; timeoutMs: number; remedy?: string },
  ctx: Context,
): Promise<void> {
  const check = async (): Promise<Pending[]> => {
    const lines = await missing().catch((error: unknown) => {
      if (ctx.signal.aborted || !hasCode(error, "ApiUnavailable")) throw error;
      return [error.message];
    });
    return lines.map((key) => ({ key }));
  };
  const error = (pending: readonly Pending[]): Error =>
    new CapdError(
      "Timeout",
      listed(
        `${goal} after ${formatDuration(timeoutMs)}`,
        pending.map(({ key }) => key),
      ),
      { remedy },
    );
  return watchUntil(polling(ctx), { timeoutMs, check, error }, ctx);
}

/** A heading, and the first lines beneath it. */
export function listed(heading: string, lines: readonly string[]): string {
  return [`${heading}:`, ...firstOf(lines, 20)].join("\n  ");
}
