// Writes crds/ and capd.schema.json from the schemas in the source. A test fails when they differ.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { compiled, ROOT } from "./lib/run.mjs";
import { setUp } from "./lib/setup.mjs";

setUp();
const { crdFiles } = await compiled("api/crds.js");
rmSync(`${ROOT}crds`, { recursive: true, force: true });
mkdirSync(`${ROOT}crds`);
for (const [name, text] of crdFiles()) writeFileSync(`${ROOT}crds/${name}`, text);

const { jsonSchema } = await compiled("local/spec/schema.js");
writeFileSync(`${ROOT}capd.schema.json`, jsonSchema());
