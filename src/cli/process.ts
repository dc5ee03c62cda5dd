// The command line as a whole process. The build bundles it, and main.cts starts that.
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

const io = {
  env: process.env,
  stdin: () => process.stdin,
  stdout: process.stdout,
  stderr: process.stderr,
  signal: stop.signal,
};
// Should the work ever be left waiting for nothing, the process ends, and that is no success.
process.exitCode = 1;
void runCli(process.argv.slice(2), io).then((code) => (process.exitCode = code));
