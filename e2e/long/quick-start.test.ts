import { describe, expect, test } from "vitest";
import { packagePath } from "../../src/base/package.js";
import { hasLabPrograms } from "../../test/support/prerequisites.js";
import { engineContents, hasEngine } from "../support/engine.js";
import { run, start } from "../support/user.js";

const SPECS = [process.execPath, packagePath("scripts/specs.mjs")];

// With the lab's programs come Go, kubectl, and most of the suite's compiled packages.
describe.skipIf(!hasEngine || !hasLabPrograms())("Cluster API's own specs", () => {
  test("the quick start with a ClusterClass passes, with its owner-reference and finalizer checks", async () => {
    const before = await engineContents();
    const { stdout } = await run([...SPECS, "quick-start-clusterclass", "--short", "--timeout", "6m"]);
    expect(stdout).toMatch(/^quick-start-clusterclass +passed .*\n1 of 1 specs passed$/m);
    expect(await engineContents()).toEqual(before);
  });

  test.each([
    [["quick-start", "quick-stop"], /no spec named quick-stop\. Choose from: .*quick-start/],
    [["--parallel", "0"], /--parallel takes a number/],
  ])("%j is refused, and no spec runs", async (args, message) => {
    expect(await start([...SPECS, ...args]).done).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  });
});
