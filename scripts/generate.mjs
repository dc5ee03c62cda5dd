// Writes crds/ from the schemas in src/api. A test fails when the two differ.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { compiled, ROOT } from "./lib/run.mjs";
import { setUp } from "./lib/setup.mjs";

setUp();
const { crdFiles } = await compiled("api/crds.js");
rmSync(`${ROOT}crds`, { recursive: true, force: true });
mkdirSync(`${ROOT}crds`);
for (const [name, text] of crdFiles()) writeFileSync(`${ROOT}crds/${name}`, text);
