import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { output, ROOT, run } from "./run.mjs";

/**
 * Runs `step` unless it has succeeded before with these very inputs.
 * @param {string} stamp A file among the step's outputs, in which to note them.
 * @param {readonly string[]} inputs
 * @param {() => void} step
 * @returns {void}
 */
function unlessDone(stamp, inputs, step) {
  const hash = createHash("sha256");
  for (const path of inputs) hash.update(path).update(readFileSync(join(ROOT, path)));
  const digest = hash.digest("hex");
  const path = join(ROOT, stamp);
  if (existsSync(path) && readFileSync(path, "utf8") === digest) return;
  step();
  writeFileSync(path, digest);
}

/** @returns {void} */
export function installDependencies() {
  console.error("Installing the dependencies");
  // The flags undo what a global install, of which this may be a part, passes on.
  const printed = output([
    "npm",
    "ci",
    "--global=false",
    "--location=project",
    "--prefix",
    ".",
    "--include=dev",
    "--ignore-scripts",
  ]);
  // Our caller's standard output may be a file, as the release's configuration is.
  console.error(printed);
}

/**
 * Installs and builds whatever is missing or out of date.
 * @returns {void}
 */
export function setUp() {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19)) {
    console.error(`capd needs Node 20.19 or later, and this is ${process.version}. See https://nodejs.org/.`);
    process.exit(1);
  }
  if (process.platform === "win32") {
    console.error("capd does not run on Windows itself. Run it in WSL 2.");
    process.exit(1);
  }
  unlessDone("node_modules/.capd-installed", ["package-lock.json"], installDependencies);
  const sources = readdirSync(join(ROOT, "src"), { recursive: true, encoding: "utf8" })
    .filter((path) => /\.c?ts$/.test(path) && !path.endsWith(".test.ts"))
    .map((path) => `src/${path}`);
  const inputs = [
    ...sources.toSorted(),
    "deploy/manager.yaml",
    "package-lock.json",
    "scripts/build.mjs",
    "scripts/lib/bundle-cli.mjs",
  ];
  unlessDone("dist/.built", inputs, () => {
    console.error("Building capd");
    run([process.execPath, "scripts/build.mjs"]);
  });
}
