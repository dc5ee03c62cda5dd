// These scripts run in a fresh clone, so they are plain JavaScript and import no package at their top.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/**
 * @param {readonly string[]} command
 * @param {"inherit" | "pipe"} stdout
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {{ status: number, printed: string }}
 */
function execute([program = "", ...args], stdout, env = {}) {
  const result = spawnSync(program, args, {
    cwd: ROOT,
    stdio: ["inherit", stdout, "inherit"],
    encoding: "utf8",
    env: { ...process.env, ...env },
  });
  if (result.error) console.error(`cannot run ${program}: ${result.error.message}`);
  return { status: result.status ?? 1, printed: result.stdout };
}

/**
 * Runs a program in the project's root, on our own terminal, and returns its exit code.
 * @param {readonly string[]} command
 * @param {NodeJS.ProcessEnv} [env] Added to ours.
 * @returns {number}
 */
export function attempt(command, env) {
  return execute(command, "inherit", env).status;
}

/**
 * Like `attempt`, but a failure ends this script too.
 * @param {readonly string[]} command
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {void}
 */
export function run(command, env) {
  const status = attempt(command, env);
  if (status !== 0) process.exit(status);
}

/**
 * Like `run`, and returns what the program printed on its standard output.
 * @param {readonly string[]} command
 * @returns {string}
 */
export function output(command) {
  const { status, printed } = execute(command, "pipe");
  return status === 0 ? printed : process.exit(status);
}

/**
 * @param {string} name A development dependency's program.
 * @returns {string}
 */
export function tool(name) {
  return `${ROOT}node_modules/.bin/${name}`;
}

/**
 * One of our compiled modules, which exist only after a build.
 * @param {string} path Under `dist`.
 * @returns {Promise<any>}
 */
export function compiled(path) {
  return import(new URL(`../../dist/${path}`, import.meta.url).href);
}
