import type { Context } from "../base/context.js";
import { formatDuration } from "../base/duration.js";
import { CapdError } from "../base/errors.js";
import { lastLines, truncate } from "../base/text.js";
import type { BootstrapPlan } from "../bootstrap/plan.js";
import type { Variables } from "../base/variables.js";
import { redactorFor } from "../bootstrap/redact.js";
import { runTask } from "../runtime/run.js";
import type { ContainerRuntime } from "../runtime/types.js";
import { FOLLOW, RECORD_FORMAT, START } from "./bootstrap-scripts.js";
import { BOOTSTRAP_DIRECTORY, stagedFiles, stepsOf } from "./bootstrap-steps.js";
import { KUBELET_FAILURES, kubeletFailure } from "./kubelet.js";

/** What the node keeps of its bootstrap. It is a stored format: see docs/formats.md. */
interface BootstrapRecord {
  format: number;
  state: "running" | "succeeded" | "failed" | "timedOut";
  step: number;
  steps: number;
  exitCode: number;
}

interface Sighting {
  record: BootstrapRecord;
  text: string;
  alive: boolean;
  kubeletRestarts: number;
  output: string;
}

/** Final either way. A message is free of secrets. */
export type BootstrapResult = { state: "succeeded" } | { state: "failed" | "timedOut"; message: string };

export interface BootstrapRun {
  container: string;
  /** Called at most once, and not at all if the node has already succeeded. */
  plan(): Promise<BootstrapPlan>;
  /** Called before the plan is started, and not for one that is picked up. */
  prepare?(): Promise<void>;
  timeoutMs: number;
  onStart(plan: BootstrapPlan): void;
  /** `keepsFailing` is the error of a kubelet that will not start, for which kubeadm would wait for minutes. */
  onProgress(message: string, seen: { keepsFailing?: CapdError }): void;
  directory?: string;
  /** For the failure of a plan that is no bootstrap. */
  wording?: { what: string; remedy: string };
  /** Where the node's proxy settings came from. */
  env?: Variables;
}

const WORDING = {
  what: "Bootstrap",
  remedy: "Correct the cause, then delete this Machine to have it replaced.",
};

/**
 * Starts the plan in a booted node, unless its record says that one was ever started, and follows it to its
 * end. An abort changes nothing in the node: calling this again picks the run up where it then is.
 */
export async function bootstrapNode(
  runtime: ContainerRuntime,
  run: BootstrapRun,
  ctx: Context,
): Promise<BootstrapResult> {
  const { container, directory = BOOTSTRAP_DIRECTORY, wording = WORDING } = run;
  const script = (purpose: string, name: string, text: string, ...args: string[]): Promise<string> =>
    runTask(runtime, container, { purpose, argv: ["bash", "-c", text, name, directory, ...args] }, ctx);
  const look = async (after = ""): Promise<Sighting | undefined> =>
    toSighting(await script("read the bootstrap record", "capd-follow-bootstrap", FOLLOW, after));

  let seen = await look();
  if (seen?.record.state === "succeeded") return { state: "succeeded" };
  if (!seen) await run.prepare?.();
  const plan = await run.plan();
  const steps = stepsOf(plan, directory);
  if (!seen) {
    await runtime.putFiles(container, stagedFiles(plan, directory), ctx);
    const limit = String(Math.ceil(run.timeoutMs / 1000));
    await script("start the bootstrap", "capd-start-bootstrap", START, String(steps.length), limit);
    run.onStart(plan);
    seen = await look();
  }

  const redact = redactorFor(plan, run.env);
  const describe = ({ step, steps: count }: BootstrapRecord): string => {
    const title = redact(steps[step - 1]?.title ?? "").replace(/ *&& echo success > \S+$/, "");
    return `step ${step} of ${count} (${truncate(title.trim().replace(/\s*\n\s*/g, "; "), 160)})`;
  };
  const checkKubelet = async ({ kubeletRestarts }: Sighting): Promise<CapdError | undefined> =>
    kubeletRestarts < KUBELET_FAILURES ? undefined : kubeletFailure(runtime, container, redact, ctx);
  let keepsFailing: CapdError | undefined;
  while (seen?.alive && seen.record.state === "running") {
    keepsFailing = await checkKubelet(seen);
    run.onProgress(`Running ${describe(seen.record)}`, { keepsFailing });
    seen = await look(seen.text);
  }
  if (!seen) throw new CapdError("CommandFailed", `the bootstrap record in ${container} is gone`);

  const { state, step, exitCode } = seen.record;
  if (state === "succeeded") return { state };
  const what = {
    running: "was cut off, most likely by a restart of the node",
    failed: `exited with code ${exitCode}`,
    timedOut: `was still running when ${run.wording ? "its time" : "the bootstrapTimeout"} of ${formatDuration(run.timeoutMs)} ran out`,
  }[state];
  const output = lastLines(redact(seen.output), 12);
  // A join that gives up takes away the kubelet's credentials, so what it said before comes first.
  const kubelet = keepsFailing ?? (await checkKubelet(seen));
  const message = [
    `${wording.what} ${describe(seen.record)} ${what}.${output && ` Its output ends:\n${output}`}`,
    ...(kubelet ? [`Meanwhile ${kubelet.message}`] : []),
    `The container ${container} is kept, with all of the output in ${directory}/output/${step}. ${wording.remedy}`,
  ].join("\n");
  return { state: state === "timedOut" ? state : "failed", message };
}

/** Resolves when no bootstrap runs in the node. Its own time limit ends one that would not. */
export async function awaitBootstrapEnd(
  runtime: ContainerRuntime,
  container: string,
  ctx: Context,
): Promise<void> {
  await runtime.exec(container, { argv: ["flock", "--shared", `${BOOTSTRAP_DIRECTORY}/lock`, "true"] }, ctx);
}

function toSighting(printed: string): Sighting | undefined {
  const [head = "", text, ...output] = printed.split("\n");
  if (!text) return undefined;
  const record = JSON.parse(text) as BootstrapRecord;
  if (record.format !== RECORD_FORMAT) {
    throw new CapdError("Unsupported", `the node's bootstrap record has format ${record.format}`, {
      remedy: "A newer capd wrote it: upgrade this one.",
      retryable: false,
    });
  }
  const [runner, restarts] = head.split(" ");
  return {
    record,
    text,
    alive: runner === "alive",
    kubeletRestarts: Number(restarts) || 0,
    output: output.join("\n"),
  };
}
