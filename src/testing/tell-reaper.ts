import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { packagePath } from "../base/package.js";
import type { Calls } from "./calls.js";

/** This process's reapers, by where they clean up. */
const reapers = new Map<string, Socket>();

/** Has this lease reaped when the process ends. */
export function tellReaper({ session: { home, engine, env }, warn }: Calls, id: string): void {
  const place = JSON.stringify({ home, ...engine });
  let input = reapers.get(place);
  if (!input?.writable) {
    // In a session of its own, so that a signal to the test's process group spares it. A test runner's loaders stay behind.
    const child = spawn(process.execPath, [packagePath("dist/testing/reaper.js")], {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
      env: { ...env, NODE_OPTIONS: undefined },
    });
    child.on("error", (error) => warn(`cannot start the process that cleans up: ${error.message}`)).unref();
    input = (child.stdin as Socket).on("error", () => undefined).unref();
    input.write(`${place}\n`);
    reapers.set(place, input);
  }
  input.write(`${id}\n`);
}
