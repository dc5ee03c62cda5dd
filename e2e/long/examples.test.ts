import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../../test/support/context.js";
import { PackedProject } from "../../test/support/packed.js";
import { engineContents, hasEngine } from "../support/engine.js";
import { run, User } from "../support/user.js";

test.runIf(hasEngine)(
  "the vitest examples pass side by side from the packed package, and leave nothing",
  async () => {
    const [before, user, project] = [await engineContents(), new User(), new PackedProject()];
    onTestFinished(() => user.leave().finally(() => project.remove()));
    await project.install("examples/testing");
    const vitest = [process.execPath, "node_modules/vitest/vitest.mjs", "run", "--maxWorkers=2", ".test.mts"];
    const { stdout } = await run(vitest, { cwd: project.path, env: { ...user.env, NO_COLOR: "1" } });
    expect(stdout).toMatch(/Tests +3 passed \(3\)/);
    await until(() => expect(existsSync(join(user.env.CAPD_HOME, "plane.json"))).toBe(false), 120_000, 500);
    expect(await engineContents()).toEqual(before);
  },
);
