import { scope, type Context } from "../base/context.js";
import { formatDuration } from "../base/duration.js";
import { CapdError } from "../base/errors.js";
import { collect } from "../base/streams.js";
import { lastLines } from "../base/text.js";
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
  const ms = task.timeoutMs ?? 60_000;
  const error = (): Error =>
    new CapdError("Timeout", `cannot ${task.purpose} in ${name}: no end after ${formatDuration(ms)}`);
  using limited = scope(ctx, { ms, error });
  const { exitCode, stdout, stderr } = await runtime.exec(name, task, limited);
  if (exitCode === 0) return stdout.toString();
  const output = lastLines((stderr.length > 0 ? stderr : stdout).toString(), 5);
  throw new CapdError(
    "CommandFailed",
    `cannot ${task.purpose} in ${name} (exit code ${exitCode}): ${output}`,
  );
}

/** The end of what a container printed in its latest boot. */
export async function logTail(runtime: ContainerRuntime, name: string, ctx: Context): Promise<string> {
  return lastLines((await collect(await runtime.logs(name, { from: "boot" }, ctx))).toString(), 10);
}
