// Bundles the compiled command line, for a fast start.
import { createRequire } from "node:module";
import { bundleCommonJs } from "./bundle-commonjs.mjs";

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
 * Node takes longer to load the tree of modules than most commands take to run.
 * @returns {Promise<void>}
 */
export function bundleCli() {
  return bundleCommonJs(
    "bundle",
    { process: "dist/cli/process.js" },
    { inside: INSIDE, plugins: [onFirstUse], dynamicImport: true },
  );
}
