// What the action's two steps share. They run in a fresh clone, so they import no package.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const MAIN = `${ROOT}dist/cli/main.cjs`;

/**
 * @param {string} name
 * @returns {string}
 */
export function input(name) {
  return process.env[`INPUT_${name.toUpperCase()}`]?.trim() ?? "";
}

/**
 * A failure fails the step, which goes on all the same.
 * @param {readonly string[]} command
 * @param {string} [cwd]
 * @returns {boolean} Whether it has succeeded.
 */
export function attempt([program = "", ...args], cwd) {
  const { status, error } = spawnSync(program, args, { cwd, stdio: ["ignore", "inherit", "inherit"] });
  if (error) console.error(`cannot run ${program}: ${error.message}`);
  if (status !== 0) process.exitCode = 1;
  return status === 0;
}

/**
 * @param {...string} args
 * @returns {boolean}
 */
export function capd(...args) {
  return attempt([process.execPath, MAIN, ...args]);
}
