import { sleep, type Context } from "../../../base/context.js";
import { formatDuration } from "../../../base/duration.js";
import { CapdError, hasCode } from "../../../base/errors.js";
import { firstOf } from "../../../base/text.js";

/** One thing that keeps a cluster from serving. */
export interface Problem {
  /** The same at every look, such as `the Pod default/web`. */
  subject: string;
  /** Follows the subject in a sentence. */
  state: string;
  /** It has gone wrong, as opposed to being under way. */
  failing?: boolean;
}

export interface Deadline {
  /** The cluster's name. */
  cluster: string;
  began: number;
  timeoutMs: number;
}

const EVERY_MS = 200;
/** A subject that fails again this long after its first failure will not heal. */
const FAILING_MS = 45_000;
const SHOWN = 20;
/** An API server or a node that has only just started gives any of these. */
const NOT_YET = [
  "ApiUnavailable",
  "ApiError",
  "Forbidden",
  "NotRunning",
  "CommandFailed",
  "Timeout",
] as const;

/**
 * Looks until each subject has been in order once, so that a busy cluster, in which something always changes, gets
 * through. So a step may rely on the steps before it, and not on its own earlier looks.
 */
export async function awaitStep(
  look: () => Promise<readonly Problem[]>,
  { cluster, began, timeoutMs }: Deadline,
  ctx: Context,
): Promise<void> {
  let open: Set<string> | undefined;
  const failingSince = new Map<string, number>();
  const fail = (code: "Timeout" | "ClusterFailed", when: string, problems: readonly Problem[]): CapdError => {
    const lines = firstOf(
      problems.map(({ subject, state }) => `${subject} ${state}`),
      SHOWN,
    );
    return new CapdError(code, `the cluster ${cluster} does not serve${when}:\n  ${lines.join("\n  ")}`, {
      remedy: `${code === "Timeout" ? "" : "Correct the cause. "}\`capd logs ${cluster}\` collects the logs, and \`capd wait ${cluster}\` waits again.`,
    });
  };

  for (; ; await sleep(EVERY_MS, ctx)) {
    const lookedAt = ctx.clock.now();
    let problems: readonly Problem[];
    try {
      problems = (await look()).filter(({ subject }) => open?.has(subject) ?? true);
      open = new Set(problems.map(({ subject }) => subject));
    } catch (error) {
      if (ctx.signal.aborted || !hasCode(error, ...NOT_YET)) throw error;
      problems = [{ subject: "it", state: `does not answer: ${error.message}` }];
    }
    if (problems.length === 0) return;

    const now = ctx.clock.now();
    const failing = problems.filter((problem) => problem.failing);
    for (const { subject } of failing) if (!failingSince.has(subject)) failingSince.set(subject, now);
    const lasting = failing.filter(({ subject }) => now - (failingSince.get(subject) ?? now) >= FAILING_MS);
    if (lasting.length > 0) throw fail("ClusterFailed", "", lasting);
    if (now - began >= timeoutMs) throw fail("Timeout", ` after ${formatDuration(timeoutMs)}`, problems);
    // A look is work for the very nodes that we wait for.
    await sleep(Math.min(now - lookedAt, 1000), ctx);
  }
}
