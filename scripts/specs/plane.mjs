// The management plane that the specs run against, in a CAPD_HOME of its own.
import { execFileSync } from "node:child_process";
import { createWriteStream, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { attempt, compiled, output, ROOT } from "../lib/run.mjs";

const { systemClock: clock } = await compiled("base/clock.js");
const { silentLogger: log } = await compiled("base/context.js");
const { LABEL } = await compiled("base/labels.js");
const { NETWORK } = await compiled("local/host/engine.js");
const { addressOf } = await compiled("local/plane/servers.js");
const { readState } = await compiled("local/host/state.js");
const { releaseNetwork } = await compiled("network/networks.js");
const { locateEngine, openRuntime } = await compiled("runtime/discover.js");

const MAIN = join(ROOT, "dist/cli/main.cjs");
const CAPD = [process.execPath, MAIN];
const EXTENSION = "runtime-extension-test-extension";
const ctx = { log, clock, signal: new AbortController().signal };

/** @returns {Promise<any>} */
function engine() {
  return openRuntime(locateEngine({}, process.env));
}

/**
 * With the network and the id, our provider carries on this plane's clusters when a spec installs it elsewhere.
 * @param {string} plane
 * @returns {Promise<Record<string, string>>}
 */
async function variablesOf(plane) {
  const labels = { [LABEL.plane]: plane, [LABEL.part]: EXTENSION };
  const [extension] = await (await engine()).list(labels, ctx);
  return {
    CAPD_NETWORK: NETWORK,
    CAPD_PLANE: plane,
    ...(extension && { TEST_EXTENSION_URL: `https://${addressOf(extension)}:9443` }),
  };
}

/**
 * Saves the plane's logs, then removes it and all that it made.
 * @param {string} home
 * @param {string} artifacts
 * @returns {Promise<boolean>} Whether the specs had left no container, and the plane is gone.
 */
async function removePlane(home, artifacts) {
  const state = await readState(home);
  if (!state) return true;
  const runtime = await engine();
  /** @type {(label: string) => Promise<{ name: string, labels: Record<string, string> }[]>} */
  const having = (label) => runtime.list({ [LABEL.plane]: state.id, [label]: true }, ctx);
  for (const { name, labels } of await having(LABEL.part)) {
    const file = createWriteStream(join(artifacts, `plane-${labels[LABEL.part]}.log`));
    await runtime
      .logs(name, { from: "boot" }, ctx)
      .then((/** @type {AsyncIterable<Buffer>} */ text) => pipeline(text, file))
      .catch(() => console.error(`cannot save the log of ${name}`));
  }
  const left = (await having(LABEL.cluster)).map(({ name }) => name);
  if (left.length > 0) console.error(`The specs left containers behind: ${left.join(", ")}`);

  if (attempt([...CAPD, "down", "--all"]) !== 0) {
    console.error(`To try again: CAPD_HOME=${home} capd down --all`);
    process.exit(1);
  }
  // A cluster that a spec moved away and not back is no longer the plane's to remove.
  for (const { name } of await having(LABEL.cluster)) await runtime.remove(name, ctx);
  await releaseNetwork(runtime, NETWORK, ctx);
  return left.length === 0;
}

/**
 * Starts a plane, writes its kubeconfig to `inputs/plane.conf`, and removes the plane after `work`.
 * @param {{ inputs: string, artifacts: string, variables: Record<string, string>, providers: string[] }} options
 *   `variables` are for the providers' components, and `providers` are further components files.
 * @param {(env: Record<string, string>) => boolean} work Gets the variables that only a running plane can give.
 * @returns {Promise<boolean>} Whether `work` succeeded and left nothing.
 */
export async function withPlane({ inputs, artifacts, variables, providers }, work) {
  const home = mkdtempSync(join(tmpdir(), "capd-specs-home-"));
  Object.assign(process.env, { CAPD_HOME: home, KUBECONFIG: join(home, "kubeconfig") });
  const up = [...CAPD, "up", "--plane-only", ...providers.map((path) => `--provider=${path}`)];
  let passed = false;
  try {
    if (attempt(up, variables) === 0) {
      const kubeconfig = execFileSync(process.execPath, [MAIN, "kubeconfig", "--management"]);
      const path = join(inputs, "plane.conf");
      writeFileSync(path, kubeconfig);
      // `clusterctl move` wants each listed provider in its target too, and no cluster that is moved uses this one.
      const entry = ["providers", "--all-namespaces", `--field-selector=metadata.name=${EXTENSION}`];
      output(["kubectl", `--kubeconfig=${path}`, "delete", ...entry]);
      passed = work(await variablesOf((await readState(home)).id));
    }
  } finally {
    passed = (await removePlane(home, artifacts)) && passed;
    rmSync(home, { recursive: true });
  }
  return passed;
}
