import { spawn } from "node:child_process";
import { access, constants, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { pause, type Context } from "../../../base/context.js";
import { CapdError, messageOf } from "../../../base/errors.js";
import type { Variables } from "../../../base/variables.js";
import { fileError } from "../../../base/files.js";

/** Runs the developer's own build on this host. */

const POLL_MS = 250;
const STOP_GRACE_MS = 5000;

export interface Supervised {
  /** As `checkBinary` gives it. */
  path: string;
  args: readonly string[];
  env: Variables;
  /** Gets what it prints on either stream. */
  output(data: Buffer): void;
  /** Gets a sentence for each start and each end that we did not ask for. */
  announce(message: string): void;
}

/** Resolves to its absolute path, so that a bare name is never looked up in PATH. */
export async function checkBinary(given: string): Promise<string> {
  const path = resolve(given);
  const found = await stat(path).catch((cause: unknown) => Promise.reject(fileError("run", given, cause)));
  if (
    found.isFile() &&
    (await access(path, constants.X_OK).then(
      () => true,
      () => false,
    ))
  )
    return path;
  throw new CapdError("InvalidInput", `${given} is not an executable file`, {
    remedy: "Give the path of a cluster-autoscaler that is built for this host.",
  });
}

/**
 * Keeps it running until `ctx` ends, and starts it again whenever the file has changed. One that ends by itself
 * waits for the next build. Resolves once the last one is gone.
 */
export async function superviseBinary(program: Supervised, ctx: Context): Promise<void> {
  let running = await versionOf(program.path);
  let stop = run(program, ctx);
  program.announce(`Started ${program.path}. It starts again when the file changes, and Ctrl-C ends it.`);
  try {
    // The file is polled, since a build replaces it and watches do not cross every mount.
    for (let before = running; !ctx.signal.aborted; await pause(POLL_MS, ctx)) {
      const version = await versionOf(program.path);
      // One that differs from the last look is still being written.
      if (version !== undefined && version === before && version !== running) {
        await stop();
        program.announce(`${program.path} has changed: starting it again.`);
        [running, stop] = [version, run(program, ctx)];
      }
      before = version;
    }
  } finally {
    await stop();
  }
}

async function versionOf(path: string): Promise<string | undefined> {
  const found = await stat(path).catch(() => undefined);
  return found && [found.ino, found.size, found.mtimeMs, found.mode].join();
}

/** Returns a function that ends it. */
function run(program: Supervised, ctx: Context): () => Promise<void> {
  let wanted = true;
  const report = (what: string): void => {
    if (wanted && !ctx.signal.aborted)
      program.announce(`${program.path} ${what}. Waiting for the file to change.`);
  };
  try {
    const child = spawn(program.path, program.args, { env: program.env, stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (data: Buffer) => program.output(data));
    const ended = new Promise<string>((done) => {
      child.on("error", (error) => done(`cannot be run: ${error.message}`));
      child.on("exit", (code, signal) => done(signal ? `was ended by ${signal}` : `ended with code ${code}`));
    }).then(report);
    return async () => {
      wanted = false;
      child.kill("SIGTERM");
      await ended.finally(ctx.clock.after(STOP_GRACE_MS, () => child.kill("SIGKILL")));
      // A process that it has left behind may hold them open.
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
    };
  } catch (error) {
    // Node throws some failures, such as that of a file which is still open for writing.
    report(`cannot be run: ${messageOf(error)}`);
    return async () => undefined;
  }
}
