import { expect, test } from "vitest";
import { FakeClock, testContext } from "../../test/support/context.js";
import { isStuck } from "../api/names.js";
import { sleep, uninterruptible } from "../base/context.js";
import { CapdError } from "../base/errors.js";
import { progressCondition } from "./objects.js";
import { Operations } from "./operations.js";

test("a failure stays in view while it is retried ever more slowly, and each outcome enqueues the object", async () => {
  const clock = new FakeClock();
  const ctx = testContext(clock);
  const began = clock.now();
  const enqueued = [];
  const operations = new Operations(() => enqueued.push(clock.now() - began));
  const task = {
    name: "pull",
    work: async () => (enqueued.length < 3 ? Promise.reject(new Error("no image")) : "pulled"),
  };
  operations.run("a", task, ctx);
  await clock.advance(1000);
  expect(operations.run("a", task, ctx).error.message).toBe("no image");
  await clock.advance(1000);
  expect([enqueued, operations.result("a", task)]).toEqual([[0, 250, 750, 1750], { value: "pulled" }]);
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

/** `reason` is what its condition would say. */
function failing(work) {
  const clock = new FakeClock();
  const ctx = testContext(clock);
  const operations = new Operations(() => {});
  const reason = () =>
    progressCondition("Made", operations.run("a", { name: "create", work }, ctx), "NotYet", "").reason;
  reason();
  return { clock, operations, reason };
}

test("a failure that repeats is stuck within 35 seconds, until a retry is asked for", async () => {
  let port = 20_000;
  const { clock, operations, reason } = failing(() => Promise.reject(new Error(`cannot bind ${port++}`)));
  await clock.advance(25_000);
  expect(reason()).toBe("NotYet");
  await clock.advance(10_000);
  expect([reason(), isStuck(reason()), operations.isUnderWay("a", "create")]).toEqual([
    "KeepsFailing",
    true,
    true,
  ]);
  const before = port;
  operations.retry("a");
  expect(reason()).toBe("NotYet");
  await clock.advance(0);
  expect(port).toBe(before + 1);
});

test("so is one that comes after many others", async () => {
  let message = "first";
  const { clock, reason } = failing(() => Promise.reject(new Error(message)));
  await clock.advance(29_000);
  message = "second";
  await clock.advance(10_000);
  expect(reason()).toBe("NotYet");
  await clock.advance(30_000);
  expect(reason()).toBe("KeepsFailing");
});

test("slow work after a few failures is not stuck, and is over once it succeeds", async () => {
  let tries = 0;
  const { clock, operations, reason } = failing((ctx) =>
    ++tries < 6 ? Promise.reject(new Error("restarting")) : sleep(600_000, ctx),
  );
  await clock.advance(500_000);
  expect(reason()).toBe("NotYet");
  await clock.advance(500_000);
  expect(operations.isUnderWay("a", "create")).toBe(false);
});

test("work that follows something is stuck while that keeps failing, and not for losing sight of it now and then", async () => {
  let keepsFailing;
  const { clock, reason } = failing(async (ctx, report) => {
    report("Running kubeadm", { keepsFailing });
    await sleep(40_000, ctx);
    throw new Error("connection reset");
  });
  await clock.advance(80_300);
  expect(reason()).toBe("NotYet");
  keepsFailing = new CapdError("CommandFailed", "the kubelet fails");
  await clock.advance(10_000);
  expect(reason()).toBe("KeepsFailing");
  keepsFailing = undefined;
  await clock.advance(40_000);
  expect(reason()).toBe("NotYet");
});
