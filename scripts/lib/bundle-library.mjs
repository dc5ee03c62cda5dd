// The package's exports for a `require` that cannot load an ES module, such as Jest's, and their types.
import { writeFileSync } from "node:fs";
import { bundleCommonJs } from "./bundle-commonjs.mjs";
import { compiled } from "./run.mjs";

const EXPORTS = ["runtime", "testing"];
/** These have no CommonJS of their own. */
const INSIDE = ["@kubernetes/client-node", "@peculiar/x509", "https-proxy-agent"];

/**
 * They refer to the ES module's, so that a type is the same however it is imported.
 * @param {string} name
 * @returns {Promise<string>}
 */
async function declarations(name) {
  const from = `from "../${name}/index.js" with { "resolution-mode": "import" };`;
  const values = Object.entries(await compiled(`${name}/index.js`)).flatMap(([key, value]) => [
    `export declare const ${key}: typeof Module.${key};`,
    ...(String(value).startsWith("class") ? [`export type ${key} = Module.${key};`] : []),
  ]);
  return [`import type * as Module ${from}`, `export type * ${from}`, ...values, ""].join("\n");
}

/** @returns {Promise<void>} */
export async function bundleLibrary() {
  const entryPoints = Object.fromEntries(EXPORTS.map((name) => [name, `dist/${name}/index.js`]));
  await bundleCommonJs("commonjs", entryPoints, { inside: INSIDE });
  for (const name of EXPORTS) writeFileSync(`dist/commonjs/${name}.d.cts`, await declarations(name));
}
