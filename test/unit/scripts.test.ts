import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../src/base/package.js";

/** The type checker cannot follow `compiled()`, and no other test runs some of these scripts. */
const IMPORTS = ["scripts", "bench"]
  .flatMap((folder) =>
    readdirSync(packagePath(folder), { recursive: true }).map((name) => join(folder, name)),
  )
  .filter((path) => path.endsWith(".mjs"))
  .flatMap((script) =>
    [...readFileSync(packagePath(script), "utf8").matchAll(/\{([^{}]+)\} = await compiled\("(.+)"\)/g)].map(
      ([, names, module]) => ({
        script,
        module,
        names: names.split(",").map((name) => name.split(":")[0].trim()),
      }),
    ),
  );

test.each(IMPORTS)("$script finds its imports in $module", async ({ module, names }) => {
  expect(Object.keys(await import(packagePath(`src/${module}`)))).toEqual(expect.arrayContaining(names));
});
