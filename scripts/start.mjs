// From a fresh clone to a running cluster. Arguments go to `capd up`: npm start -- --workers 2
import { chooseEngine, LAB } from "./lib/engine.mjs";
import { run } from "./lib/run.mjs";
import { setUp } from "./lib/setup.mjs";

setUp();
const inLab = (await chooseEngine()) === "lab";
if (inLab) run([...LAB, "up"]);
const capd = [...(inLab ? [...LAB, "run"] : []), process.execPath, "dist/cli/main.js"];
run([...capd, "up", ...process.argv.slice(2)]);
console.log();
run([...capd, "ls"]);
