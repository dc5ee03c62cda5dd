import { scope, type Context } from "../base/context.js";
import { formatDuration } from "../base/duration.js";
import { CapdError } from "../base/errors.js";
import { redactorOf, secretsOfVariables } from "../base/redact.js";
import { collect } from "../base/streams.js";
import { lastLines } from "../base/text.js";
import type { Variables } from "../base/variables.js";
import type { ContainerRuntime, ExecRequest } from "./types.js";

export interface Task extends ExecRequest {
  /** Completes "cannot …" in an error. */
  purpose: string;
  timeoutMs?: number;
}

/** Runs one of our own commands in a container and returns its output. Any exit but 0 is an error. */
export async function runTask(
  runtime: ContainerRuntime,
  name: string,
  task: Task,
  ctx: Context,
): Promise<string> {
  return (await outputOf(runtime, name, task, ctx)).toString();
}

/** The same for output that is no text. */
export async function outputOf(
  runtime: ContainerRuntime,
  name: string,
  task: Task,
  ctx: Context,
): Promise<Buffer> {
  const ms = task.timeoutMs ?? 60_000;
  const error = (): Error =>
    new CapdError("Timeout", `cannot ${task.purpose} in ${name}: no end after ${formatDuration(ms)}`);
  using limited = scope(ctx, { ms, error });
  const { exitCode, stdout, stderr } = await runtime.exec(name, task, limited);
  if (exitCode === 0) return stdout;
  const output = lastLines((stderr.length > 0 ? stderr : stdout).toString(), 5);
  throw new CapdError(
    "CommandFailed",
    `cannot ${task.purpose} in ${name} (exit code ${exitCode}): ${output}`,
  );
}

/** The end of what a container printed in its latest boot, redacted. `env` is where its settings came from. */
export async function logTail(
  runtime: ContainerRuntime,
  name: string,
  ctx: Context,
  env: Variables = {},
): Promise<string> {
  const log = await collect(await runtime.logs(name, { from: "boot" }, ctx));
  // More than is shown, so that a key whose end shows is still known by its beginning.
  return lastLines(redactorOf([secretsOfVariables(env)])(log.subarray(-65_536).toString()), 10);
}
