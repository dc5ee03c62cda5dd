import type { Context } from "../../../base/context.js";
import { formatDuration } from "../../../base/duration.js";
import { CapdError, hasCode } from "../../../base/errors.js";
import { listed, polling, watchUntil, type Pending } from "../../../base/watch.js";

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

/** A subject that fails again this long after its first failure will not heal. */
const FAILING_MS = 45_000;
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
  source: AsyncIterable<void> = polling(ctx),
): Promise<void> {
  let open: Set<string> | undefined;
  const check = async (): Promise<(Problem & Pending)[]> => {
    let problems: readonly Problem[];
    try {
      problems = (await look()).filter(({ subject }) => open?.has(subject) ?? true);
      open = new Set(problems.map(({ subject }) => subject));
    } catch (error) {
      if (ctx.signal.aborted || !hasCode(error, ...NOT_YET)) throw error;
      problems = [{ subject: "it", state: `does not answer: ${error.message}` }];
    }
    return problems.map((problem) => ({
      ...problem,
      key: problem.subject,
      graceMs: problem.failing ? FAILING_MS : undefined,
    }));
  };
  const error = (problems: readonly Problem[], stuck: boolean): Error => {
    const heading = `the cluster ${cluster} does not serve${stuck ? "" : ` after ${formatDuration(timeoutMs)}`}`;
    return new CapdError(
      stuck ? "ClusterFailed" : "Timeout",
      listed(
        heading,
        problems.map(({ subject, state }) => `${subject} ${state}`),
      ),
      {
        remedy: `${stuck ? "Correct the cause. " : ""}\`capd logs ${cluster}\` collects the logs, and \`capd wait ${cluster}\` waits again.`,
      },
    );
  };
  await watchUntil<void, Problem & Pending>(
    source,
    { timeoutMs: began + timeoutMs - ctx.clock.now(), check, error },
    ctx,
  );
}
