// Compiles the package into dist/, with our components file, the manager and the image cache as one file each, and the bundles of the command and the library.
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { bundleCli } from "./lib/bundle-cli.mjs";
import { bundleDockerode } from "./lib/bundle-dockerode.mjs";
import { bundleLibrary } from "./lib/bundle-library.mjs";
import { compiled, ROOT, run, tool } from "./lib/run.mjs";

process.chdir(ROOT);
rmSync("dist", { recursive: true, force: true });
run([tool("tsc")]);
chmodSync("dist/cli/main.cjs", 0o755);
await bundleDockerode();

const { components } = await compiled("api/components.js");
const { formatYaml, parseYaml } = await compiled("base/yaml.js");
/** @type {{ value: unknown }[]} */
const handWritten = parseYaml(readFileSync("deploy/manager.yaml", "utf8"), "deploy/manager.yaml");
writeFileSync(
  "dist/infrastructure-components.yaml",
  formatYaml(...components(handWritten.map(({ value }) => value))),
);

await build({
  entryPoints: { manager: "dist/manager/main.js", cache: "dist/local/features/cache/main.js" },
  outdir: "dist",
  outExtension: { ".js": ".mjs" },
  bundle: true,
  platform: "node",
  target: "node20",
  format: "esm",
  minifyWhitespace: true,
  logLevel: "warning",
  // The CommonJS packages inside expect these.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url), __dirname = import.meta.dirname;',
  },
});

await bundleCli();
await bundleLibrary();
