// The action's first step: installs capd, and creates the cluster.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { attempt, capd, input, MAIN, ROOT } from "./job.mjs";

const { env } = process;

/**
 * @param {"ENV" | "OUTPUT" | "STATE"} file
 * @param {string} name
 * @param {string} value
 * @returns {void}
 */
function tellRunner(file, name, value) {
  const end = randomUUID();
  appendFileSync(env[`GITHUB_${file}`] ?? "", `${name}<<${end}\n${value}\n${end}\n`);
}

/** @type {(word: string) => string} */
const quoted = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

if (!existsSync(MAIN) && !attempt(["npm", "ci", "--include=dev", "--no-audit", "--no-fund"], ROOT))
  process.exit();

const directory = mkdtempSync(join(env.RUNNER_TEMP ?? "", "capd-"));
const launcher = `#!/bin/sh\nexec ${quoted(process.execPath)} ${quoted(MAIN)} "$@"\n`;
writeFileSync(join(directory, "capd"), launcher, { mode: 0o755 });
appendFileSync(env.GITHUB_PATH ?? "", `${directory}\n`);
// Each job has a plane of its own, also on a runner that jobs share. A second use of the action finds the first's.
if (!env.CAPD_HOME) tellRunner("STATE", "home", (env.CAPD_HOME = join(directory, "home")));
tellRunner("ENV", "CAPD_HOME", env.CAPD_HOME);
tellRunner("ENV", "KUBECONFIG", (env.KUBECONFIG ||= join(directory, "kubeconfig")));
tellRunner("OUTPUT", "kubeconfig", env.KUBECONFIG);

const [images, config] = [input("images"), input("config")];
const args = [...input("args").split(/\s+/).filter(Boolean), ...(config ? ["--config", config] : [])];
const fetched =
  !images || (existsSync(images) ? capd("images", "load", images) : capd("images", "save", images, ...args));
if (fetched && input("up") !== "false") capd("up", ...args);
