import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { until } from "../../test/support/context.js";
import { engineContents, hasEngine, isLabEngine } from "../support/engine.js";
import { run, User } from "../support/user.js";

describe.skipIf(!hasEngine)("a CAPD_HOME in trouble", () => {
  let user: User, home: string, before: string[];
  beforeEach(async () => {
    [user, before] = [new User(), await engineContents()];
    home = user.env.CAPD_HOME;
  });
  afterEach(() => user.leave());

  test("an `up` that was suspended past its lock leaves its successor's plane alone", async () => {
    const state = join(home, "plane.json");
    const first = user.start("up", "--plane-only");
    onTestFinished(() => void first.child.kill("SIGKILL"));
    await until(() => expect(existsSync(`${state}.lock`)).toBe(true), 30_000, 1);
    first.child.kill("SIGSTOP");
    await user.capd("up", "--plane-only");
    const written = readFileSync(state, "utf8");
    first.child.kill("SIGCONT");
    expect(await first.done).toMatchObject({ code: 1, stderr: expect.stringContaining("has lost its lock") });
    expect(readFileSync(state, "utf8")).toBe(written);
    expect(await user.json("ls")).toEqual([]);
    await user.capd("down", "--all");
    expect(await engineContents()).toEqual(before);
  });

  test.runIf(isLabEngine)("`down --all` needs no room on the disk", async () => {
    mkdirSync(home);
    await run(["mount", "-t", "tmpfs", "-o", "size=8m", "home", home]);
    try {
      await user.capd("up", "--plane-only");
      expect(() => writeFileSync(join(home, "filler"), Buffer.alloc(8 * 2 ** 20))).toThrow("ENOSPC");
      await user.capd("down", "--all");
      expect(await engineContents()).toEqual(before);
    } finally {
      await run(["umount", home]);
    }
  });

  test("once it is deleted, `down --all` names what still runs, and how to remove it", async () => {
    await user.capd("up", "--plane-only");
    rmSync(home, { recursive: true });
    const { stderr } = await user.capd("down", "--all");
    await user.capd(.../capd (prune [\w -]+)/.exec(stderr)[1].trim().split(" "));
    await user.capd("down", "--all");
    expect(await engineContents()).toEqual(before);
  });
});
