// From a fresh clone to the results of Cluster API's own end-to-end specs. See CONTRIBUTING.md.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chooseEngine, LAB } from "./lib/engine.mjs";
import { attempt, run } from "./lib/run.mjs";
import { setUp } from "./lib/setup.mjs";
import { buildExtension } from "./specs/extension.mjs";
import { prepareImages } from "./specs/images.mjs";
import { readOptions, select } from "./specs/options.mjs";
import { buildSuite, listSpecs, runSuite } from "./specs/suite.mjs";

const options = readOptions(process.argv.slice(2));
setUp();
// These import our compiled modules, which a fresh clone has only now.
const { readSettings, writeInputs } = await import("./specs/inputs.mjs");
const { withPlane } = await import("./specs/plane.mjs");

/** @returns {number} */
function runInLab() {
  // An engine that was running before us holds someone's work, and stays.
  const startsEngine = attempt([...LAB, "status"]) !== 0;
  run([...LAB, "up"]);
  const status = attempt([...LAB, "run", process.execPath, ...process.argv.slice(1)]);
  if (startsEngine) run([...LAB, "down"]);
  return status;
}

/** @returns {Promise<number>} */
async function runHere() {
  const suite = buildSuite();
  const specs = select(listSpecs(suite), options.names);
  if (options.list) {
    console.log(specs.map(({ name }) => name).join("\n"));
    return 0;
  }
  const settings = readSettings(suite.upstream);
  const images = prepareImages(specs, settings);
  const extended = specs.some(({ needs }) => needs.includes("extension"));
  const providers = extended ? [buildExtension(suite.upstream)] : [];

  const inputs = mkdtempSync(join(tmpdir(), "capd-specs-inputs-"));
  process.on("exit", () => rmSync(inputs, { recursive: true }));
  writeInputs(inputs, suite.upstream, { ...settings, images });

  const artifacts = mkdtempSync(join(tmpdir(), "capd-specs-logs-"));
  const passed = await withPlane({ inputs, artifacts, variables: settings.variables, providers }, (env) =>
    runSuite(suite, specs, { ...options, inputs, artifacts }, env),
  );
  if (passed) rmSync(artifacts, { recursive: true });
  else console.error(`Logs and dumps are in ${artifacts}`);
  return passed ? 0 : 1;
}

const { inLab, problem } = await chooseEngine();
if (problem) {
  console.error(`The specs need an engine: ${problem}`);
  process.exit(1);
}
// Ctrl-C ends the specs, and we go on to remove what they leave.
process.on("SIGINT", () => undefined);
process.exitCode = inLab ? runInLab() : await runHere();
