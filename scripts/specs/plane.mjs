// The management plane that the specs run against, in a CAPD_HOME of its own.
import { createWriteStream, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { attempt, compiled, output, ROOT } from "../lib/run.mjs";

const { systemClock: clock } = await compiled("base/clock.js");
const { silentLogger: log } = await compiled("base/context.js");
const { LABEL } = await compiled("base/labels.js");
const { NETWORK } = await compiled("local/plane/parts.js");
const { readState } = await compiled("local/plane/state.js");
const { releaseNetwork } = await compiled("network/networks.js");
const { locateEngine, openRuntime } = await compiled("runtime/discover.js");

const CAPD = [process.execPath, join(ROOT, "dist/cli/main.js")];
const ctx = { log, clock, signal: new AbortController().signal };

/**
 * Saves the plane's logs, then removes it and all that it made.
 * @param {string} home
 * @param {string} artifacts
 * @returns {Promise<boolean>} Whether the specs had left no container, and the plane is gone.
 */
async function removePlane(home, artifacts) {
  const state = await readState(home);
  if (!state) return true;
  const runtime = await openRuntime(locateEngine({}, process.env));
  /** @type {(label: string) => Promise<{ name: string, labels: Record<string, string> }[]>} */
  const having = (label) => runtime.list({ [LABEL.plane]: state.id, [label]: true }, ctx);
  for (const { name, labels } of await having(LABEL.part)) {
    const file = createWriteStream(join(artifacts, `plane-${labels[LABEL.part]}.log`));
    await pipeline(await runtime.logs(name, { from: "boot" }, ctx), file);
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
 * Starts a plane, writes its kubeconfig to `inputs/plane.conf`, and after `work` removes both it and `inputs`.
 * @param {{ inputs: string, artifacts: string }} directories
 * @param {Record<string, string>} variables For the providers' components.
 * @param {(variables: Record<string, string>) => boolean} work Gets them with those added that let another
 *   installation of our provider carry on this one's clusters.
 * @returns {Promise<boolean>} Whether `work` succeeded and left nothing.
 */
export async function withPlane({ inputs, artifacts }, variables, work) {
  const home = join(inputs, "home");
  Object.assign(process.env, { CAPD_HOME: home, KUBECONFIG: join(inputs, "kubeconfig") });
  let passed = false;
  try {
    if (attempt([...CAPD, "up", "--plane-only"], variables) === 0) {
      writeFileSync(join(inputs, "plane.conf"), output([...CAPD, "kubeconfig", "--management"]));
      passed = work({ ...variables, CAPD_NETWORK: NETWORK, CAPD_PLANE: (await readState(home)).id });
    }
  } finally {
    passed = (await removePlane(home, artifacts)) && passed;
    rmSync(inputs, { recursive: true });
  }
  return passed;
}
