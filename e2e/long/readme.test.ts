import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../src/base/package.js";
import { ctx, engineContents, hasEngine, runtime, TOOLS_IMAGE } from "../support/engine.js";
import { run, User } from "../support/user.js";

test.runIf(hasEngine)("the README's commands upgrade a cluster, and leave nothing", async () => {
  const [before, user] = [await engineContents(), new User()];
  onTestFinished(() => user.leave());
  await runtime.ensureImage(TOOLS_IMAGE, ctx);
  await run(["docker", "tag", TOOLS_IMAGE, "shop:dev"]);
  onTestFinished(() => run(["docker", "rmi", "shop:dev"]));

  const [, commands] = /^npm install -g \.\n([^]*?)^```$/m.exec(
    readFileSync(packagePath("README.md"), "utf8"),
  );
  const { stdout, stderr } = await user.shell(commands);
  expect(stdout.match(/ Ready .* v1\.36\.4/g), stdout).toHaveLength(2);
  expect(stdout).toMatch(/^Cluster capd +Ready +v1\.37\.0/m);
  expect(stderr).not.toMatch(/ImagePull/);
  expect(await engineContents()).toEqual(before);
});
