import { expect, test } from "vitest";
import { FakeClock, testContext } from "../../test/support/context.js";
import { sleep } from "../base/context.js";
import { CapdError } from "../base/errors.js";
import { WorkQueue } from "./queue.js";

function running(reconcile, concurrency = 10) {
  const clock = new FakeClock();
  const began = clock.now();
  const calls = [];
  const queue = new WorkQueue({
    concurrency,
    reconcile: (key, ctx) => (calls.push(`${key}@${clock.now() - began}`), reconcile(calls.length, ctx)),
  });
  void queue.run(testContext(clock));
  return { queue, clock, calls };
}

test("a key that is added while it runs goes once more, afterwards, and others wait for a free place", async () => {
  const { queue, clock, calls } = running((_, ctx) => sleep(100, ctx), 2);
  ["a", "a"].forEach(queue.add);
  await clock.advance(10);
  ["a", "a", "b", "c"].forEach(queue.add);
  await clock.advance(1000);
  expect(calls).toEqual(["a@0", "b@10", "a@100", "c@110"]);
});

test("failures are retried ever more slowly, and a success starts the count again", async () => {
  const { queue, clock, calls } = running((call) =>
    call === 4 || call === 6 ? Promise.resolve() : Promise.reject(new Error("no")),
  );
  queue.add("a");
  await clock.advance(1000);
  queue.add("a");
  await clock.advance(1000);
  expect(calls).toEqual(["a@0", "a@50", "a@150", "a@350", "a@1000", "a@1050"]);
});

test("an error that is not retryable waits for the next change", async () => {
  const { queue, clock, calls } = running(() =>
    Promise.reject(new CapdError("InvalidInput", "no", { retryable: false })),
  );
  queue.add("a");
  await clock.advance(3_600_000);
  expect(calls).toEqual(["a@0"]);
});
