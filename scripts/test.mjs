// From a fresh clone to test results. Arguments go to vitest: npm test -- --project unit
import { canRunLab, LAB } from "./lib/engine.mjs";
import { attempt, run, tool } from "./lib/run.mjs";
import { setUp } from "./lib/setup.mjs";

setUp();
const inLab = canRunLab();
if (inLab) run([...LAB, "install"]);
process.exitCode = attempt([
  ...(inLab ? [...LAB, "run"] : []),
  tool("vitest"),
  "run",
  ...process.argv.slice(2),
]);
