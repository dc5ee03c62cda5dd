#!/usr/bin/env node
import { CapdError } from "../base/errors.js";
import { runCli } from "./program.js";

const stop = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"] as const) {
  process.on(signal, () => {
    // The first lets the step under way finish, so that nothing is left half made. The second does not wait.
    if (stop.signal.aborted) process.exit(130);
    stop.abort(new CapdError("Interrupted", "interrupted"));
  });
}
// A reader such as `head` may go away before we are done.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

process.exitCode = await runCli(process.argv.slice(2), {
  env: process.env,
  stdin: () => process.stdin,
  stdout: process.stdout,
  stderr: process.stderr,
  signal: stop.signal,
});
