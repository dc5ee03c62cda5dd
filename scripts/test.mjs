// From a fresh clone to test results. Arguments go to vitest: npm test -- --project unit
import { parseArgs } from "node:util";
import { canRunLab, chooseEngine, LAB } from "./lib/engine.mjs";
import { attempt, run, tool } from "./lib/run.mjs";
import { setUp } from "./lib/setup.mjs";

const args = process.argv.slice(2);
const { values } = parseArgs({
  args,
  strict: false,
  options: { project: { type: "string", multiple: true } },
});
// The other projects run only when they are named: they take long, or start privileged containers.
const usual = values.project ? [] : ["unit", "integration", "e2e"];
args.push(...usual.map((name) => `--project=${name}`));
/** @param {string} name */
const wants = (name) => (values.project ?? usual).includes(name);
const needsNodes = ["nodes", "long", "soak", "peers"].some(wants);
const needsEngine = needsNodes || ["e2e", "bench"].some(wants);

setUp();
const { inLab, problem } = needsEngine ? await chooseEngine() : { inLab: false };
if (problem) console.error(`The end-to-end tests need an engine: ${problem}`);
// An engine that was running before us holds someone's work, and stays.
const startsEngine = inLab && attempt([...LAB, "status"]) !== 0;
// The plane of release 0.1.0 runs 1.33.4.
const olderVersions = { long: ["1.36.4", "1.33.4", "1.32.2"], peers: ["1.36.4"], bench: ["1.33.4"] };
const versions = Object.entries(olderVersions).flatMap(([name, older]) => (wants(name) ? older : []));
if (inLab) run([...LAB, needsNodes ? "up" : "plane", ...versions]);
if (inLab && wants("bench")) run([...LAB, "extras", "kwok"]);
if (inLab && wants("long")) run([...LAB, "engines", "podman", "cri", "podman5"]);
if (inLab && ["long", "peers"].some(wants)) run([...LAB, "extras"]);
const installed = inLab || (wants("integration") && canRunLab() && attempt([...LAB, "install"]) === 0);
// Cluster API's controllers listen on every interface, so tests stay in the lab's network unless the engine is outside.
const confined = inLab || (installed && !needsEngine);

// Ctrl-C ends vitest, and we go on to stop the engine.
process.on("SIGINT", () => undefined);
process.exitCode = attempt([...(confined ? [...LAB, "run"] : []), tool("vitest"), "run", ...args]);
if (startsEngine) run([...LAB, "down"]);
