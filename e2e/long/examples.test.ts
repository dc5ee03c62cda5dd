import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../src/base/package.js";
import { until } from "../../test/support/context.js";
import { npm, PackedProject } from "../../test/support/packed.js";
import { engineContents, hasEngine, location } from "../support/engine.js";
import { run, User } from "../support/user.js";

/** As in this suite, testcontainers reaches only the chosen engine. */
async function addTestcontainers(project: PackedProject) {
  const read = (path: string) => readFileSync(packagePath(path), "utf8");
  const { testcontainers } = JSON.parse(read("package.json")).devDependencies;
  await npm(
    ["install", "--no-audit", "--no-fund", "--prefer-offline", `testcontainers@${testcontainers}`],
    project.path,
  );
  const pin = `pinTestcontainers(${JSON.stringify(location.socket)});`;
  project.write("setup.mts", read("e2e/support/testcontainers.ts") + pin);
  project.write("vitest.config.mjs", 'export default { test: { setupFiles: ["setup.mts"] } };');
}

test.runIf(hasEngine)(
  "the vitest examples pass side by side from the packed package, and leave nothing",
  async () => {
    const [before, user, project] = [await engineContents(), new User(), new PackedProject()];
    onTestFinished(() => user.leave().finally(() => project.remove()));
    await project.install("examples/testing");
    await addTestcontainers(project);
    const flags = ["--skipLibCheck", "--types", "node", "--lib", "es2023,esnext.disposable"];
    expect((await project.tsc(...flags, "database.test.mts")).stdout).toBe("");
    const vitest = [process.execPath, "node_modules/vitest/vitest.mjs", "run", "--maxWorkers=2", ".test.mts"];
    const { stdout } = await run(vitest, { cwd: project.path, env: { ...user.env, NO_COLOR: "1" } });
    expect(stdout).toMatch(/Tests +4 passed \(4\)/);
    await until(() => expect(existsSync(join(user.env.CAPD_HOME, "plane.json"))).toBe(false), 120_000, 500);
    expect(await engineContents()).toEqual(before);
  },
);
