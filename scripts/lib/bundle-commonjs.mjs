// Turns compiled modules into a few CommonJS files, split where they import lazily.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { build, transform } from "esbuild";

/**
 * @param {string} name A directory of dist/, so as deep as base/package.js, which finds the package from where it is.
 * @param {Record<string, string>} entryPoints
 * @param {{ inside: string[], plugins?: import("esbuild").Plugin[], dynamicImport?: boolean }} options `inside` are the
 *   dependencies that go in. Without `dynamicImport`, all others are required, even where they are imported lazily.
 * @returns {Promise<void>}
 */
export async function bundleCommonJs(name, entryPoints, { inside, plugins, dynamicImport = false }) {
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  const { outputFiles } = await build({
    entryPoints,
    outdir: `dist/${name}`,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    external: Object.keys(dependencies).filter((dependency) => !inside.includes(dependency)),
    plugins,
    write: false,
    logLevel: "warning",
  });
  mkdirSync(`dist/${name}`, { recursive: true });
  for (const { path, text } of outputFiles) writeFileSync(path, await toCommonJs(text, dynamicImport));
}

/**
 * esbuild splits only ES modules, and Node loads CommonJS several times as fast.
 * @param {string} text
 * @param {boolean} dynamicImport
 * @returns {Promise<string>}
 */
async function toCommonJs(text, dynamicImport) {
  const required = text.replaceAll(
    /\bimport\(("\.\/[^"]+\.cjs")\)/g,
    "Promise.resolve().then(() => require($1))",
  );
  const { code } = await transform(required, {
    // The extension gives default imports the meaning that they have in Node.
    sourcefile: "part.mjs",
    format: "cjs",
    target: "node20",
    supported: { "dynamic-import": dynamicImport },
    minifyWhitespace: true,
    lineLimit: 200,
    define: { "import.meta.url": "importMetaUrl" },
  });
  const url = code.includes("importMetaUrl")
    ? 'const importMetaUrl = require("node:url").pathToFileURL(__filename).href;'
    : "";
  return `"use strict";${url}${code}`;
}
