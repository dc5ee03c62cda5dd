// Bundles the compiled command line, for a fast start.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { build, transform } from "esbuild";

/** As deep as base/package.js, which finds the package from where it is. */
const BUNDLE = "dist/bundle";
/** Every command needs these, or a small part of them. All other packages stay outside. */
const INSIDE = ["commander", "damerau-levenshtein", "semver", "whatwg-url", "yocto-spinner"];
/** Most commands import these by way of some module, and few call them. */
const ON_FIRST_USE = [
  "@peculiar/x509",
  "ipaddr.js",
  "js-yaml",
  "smol-toml",
  "tar-stream",
  "yaml",
  "zod",
  "node:child_process",
  "node:crypto",
];

const require = createRequire(import.meta.url);

/**
 * Stands in for a package with a getter for each export, which loads it.
 * @type {import("esbuild").Plugin}
 */
const onFirstUse = {
  name: "on-first-use",
  setup(bundler) {
    // @peculiar/x509 throws unless this comes first.
    // oxlint-disable-next-line import/no-unassigned-import
    require("reflect-metadata");
    bundler.onResolve({ filter: /^[^.]/ }, ({ path, namespace }) => {
      if (!ON_FIRST_USE.includes(path)) return undefined;
      return namespace === "on-first-use" ? { external: true } : { path, namespace: "on-first-use" };
    });
    bundler.onLoad({ filter: /./, namespace: "on-first-use" }, ({ path }) => ({
      contents: `let loaded;
        for (const name of ${JSON.stringify(Object.keys(require(path)))})
          Object.defineProperty(exports, name, { enumerable: true, get: () => (loaded ??= require("${path}"))[name] });`,
    }));
  },
};

/**
 * Node takes longer to load the tree of modules than most commands take to run. So this writes the command line
 * as a few files, split where it imports lazily.
 * @returns {Promise<void>}
 */
export async function bundleCli() {
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  const { outputFiles } = await build({
    entryPoints: ["dist/cli/process.js"],
    outdir: BUNDLE,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    external: Object.keys(dependencies).filter((name) => !INSIDE.includes(name)),
    plugins: [onFirstUse],
    write: false,
    logLevel: "warning",
  });
  mkdirSync(BUNDLE, { recursive: true });
  for (const { path, text } of outputFiles) writeFileSync(path, await toCommonJs(text));
}

/**
 * esbuild splits only ES modules, and Node loads CommonJS several times as fast.
 * @param {string} text
 * @returns {Promise<string>}
 */
async function toCommonJs(text) {
  const required = text.replaceAll(
    /\bimport\(("\.\/[^"]+\.cjs")\)/g,
    "Promise.resolve().then(() => require($1))",
  );
  const { code } = await transform(required, {
    // The extension gives default imports the meaning that they have in Node.
    sourcefile: "part.mjs",
    format: "cjs",
    target: "node20",
    minifyWhitespace: true,
    lineLimit: 200,
    define: { "import.meta.url": "importMetaUrl" },
  });
  const url = code.includes("importMetaUrl")
    ? 'const importMetaUrl = require("node:url").pathToFileURL(__filename).href;'
    : "";
  return `"use strict";${url}${code}`;
}
