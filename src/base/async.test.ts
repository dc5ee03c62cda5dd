import { expect, test } from "vitest";
import { FakeClock, settle, testContext } from "../../test/support/context.js";
import { eventually, Limiter } from "./async.js";
import { scope, sleep } from "./context.js";
import { CapdError } from "./errors.js";

test("a limiter admits tasks in order, and a waiter that gives up loses no slot", async () => {
  const ctx = testContext();
  const limiter = new Limiter(1);
  const ran = [];
  let finish;
  const first = limiter.run(() => new Promise((resolve) => (finish = resolve)), ctx);
  const impatient = scope(ctx);
  const abandoned = limiter.run(async () => ran.push("abandoned"), impatient);
  const rest = ["a", "b"].map((name) => limiter.run(async () => ran.push(name), ctx));
  await settle();
  expect(ran).toEqual([]);
  impatient.abort(new Error("gave up"));
  finish();
  await expect(abandoned).rejects.toThrow("gave up");
  await Promise.all([first, ...rest]);
  expect(ran).toEqual(["a", "b"]);
});

test("a scope ends at its deadline or with its parent, and leaves no timer", async () => {
  const clock = new FakeClock();
  const parent = testContext(clock);
  const deadline = (ms) => scope(parent, { ms, error: () => new Error(`after ${ms}`) });
  const results = Promise.allSettled([sleep(9000, deadline(100)), sleep(9000, deadline(5000))]);
  await clock.advance(100);
  parent.abort(new Error("stopped"));
  expect((await results).map(({ reason }) => reason.message)).toEqual(["after 100", "stopped"]);
  expect(clock.pending).toBe(0);
});

test("eventually waits out the failures that it is told to, and no others", async () => {
  const clock = new FakeClock();
  const ctx = testContext(clock);
  const began = clock.now();
  const failing = (code, ms) => async () => {
    if (clock.now() - began < ms) throw new CapdError(code, `at ${clock.now() - began}`);
    return "done";
  };
  const patience = { codes: ["NotFound"], timeoutMs: 1000 };
  const attempts = [failing("NotFound", 500), failing("NotFound", 5000), failing("Forbidden", 500)];
  const results = Promise.allSettled(attempts.map((attempt) => eventually(attempt, patience, ctx)));
  await clock.advance(2000);
  expect((await results).map(({ value, reason }) => value ?? reason.message)).toEqual([
    "done",
    "at 1000",
    "at 0",
  ]);
});
