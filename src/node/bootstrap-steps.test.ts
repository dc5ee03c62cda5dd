import { expect, test } from "vitest";
import { stepsOf } from "./bootstrap-steps.js";

test("users take no step of their own, so a record from a release that skipped them names the same step", () => {
  const users = [{ name: "ada", groups: [], sshKeys: [], passwordHash: "$6$hash" }];
  const plan = { earlyCommands: ["early"], users, files: [], commands: ["late"], skipped: [] };
  expect(stepsOf(plan, "/b").map(({ title }) => title)).toEqual([
    "early",
    "set up 1 user and write 0 files",
    "late",
  ]);
});
