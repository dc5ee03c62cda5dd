import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { copyCheckout, npm } from "../support/packed.js";
import { hasEngine } from "../support/engine.js";
import { run, User } from "../support/user.js";

describe.skipIf(!hasEngine)("installed globally, outside the checkout", () => {
  let user: User;
  beforeEach(() => void (user = new User()));
  afterEach(() => user.leave());

  /** A repository with the working tree's files, committed or not. */
  async function repository() {
    const copy = join(user.directory, "source");
    await copyCheckout(copy);
    const git = [
      "git",
      "-c",
      "user.name=test",
      "-c",
      "user.email=test@example.invalid",
      "-c",
      "commit.gpgSign=false",
    ];
    for (const args of [["init"], ["add", "."], ["commit", "-m", "A copy"]])
      await run([...git, ...args], { cwd: copy });
    return copy;
  }

  test.each([
    [
      "from a tarball",
      async () => {
        const { stdout } = await npm(["pack", "--pack-destination", user.directory], await repository());
        return join(user.directory, stdout.trim().split("\n").at(-1));
      },
    ],
    ["from a git URL", async () => `git+file://${await repository()}`],
  ])("%s, `capd up` gives a Ready node", async (_, source) => {
    const prefix = join(user.directory, "prefix");
    await npm(["install", "--global", "--prefix", prefix, await source()], user.directory);
    await run(["rm", "-rf", join(user.directory, "source")]);
    user.program = [join(prefix, "bin/capd")];
    await user.capd("up");
    expect(await (await user.api()).size()).toEqual({ controlPlanes: 1, workers: 0, notReady: 0 });
  });
});
