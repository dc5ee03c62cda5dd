import { expect, test } from "vitest";
import { FakeClock, testContext } from "../../test/support/context.js";
import { sleep, uninterruptible } from "../base/context.js";
import { Operations } from "./operations.js";

test("a failure stays in view while it is retried ever more slowly, and each outcome wakes the object", async () => {
  const clock = new FakeClock();
  const ctx = testContext(clock);
  const began = clock.now();
  const wakes = [];
  const operations = new Operations(() => wakes.push(clock.now() - began));
  const task = {
    name: "pull",
    work: async () => (wakes.length < 3 ? Promise.reject(new Error("no image")) : "pulled"),
  };
  operations.run("a", task, ctx);
  await clock.advance(1000);
  expect(operations.run("a", task, ctx).error.message).toBe("no image");
  await clock.advance(1000);
  expect([wakes, operations.result("a", task)]).toEqual([[0, 250, 750, 1750], { value: "pulled" }]);
  expect(operations.result("a", { ...task, input: "another" })).toBeUndefined();
});

test("work that replaces other work begins only when that has ended", async () => {
  const clock = new FakeClock();
  const ctx = testContext(clock);
  const operations = new Operations(() => {});
  const log = [];
  operations.run(
    "a",
    { name: "create", work: (within) => sleep(500, uninterruptible(within)).then(() => log.push("created")) },
    ctx,
  );
  await clock.advance(10);
  operations.stopAllBut("a", ["remove"]);
  operations.run("a", { name: "remove", work: async () => log.push("removed") }, ctx);
  operations.run("b", { name: "remove", work: async () => log.push("another object") }, ctx);
  await clock.advance(1000);
  expect(log).toEqual(["another object", "created", "removed"]);
});
