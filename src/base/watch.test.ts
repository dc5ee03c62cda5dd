import { expect, test } from "vitest";
import { FakeClock, testContext } from "../../test/support/context.js";
import { outcomeOf } from "../../test/support/fake-api.js";
import { polling, watchUntil } from "./watch.js";

const PENDING = {
  ".": [{ key: "a" }],
  x: [{ key: "a", graceMs: 3000 }],
  y: [{ key: "b", graceMs: 3000 }],
  "=": [],
};

test.each([
  ["is met", "..=", "met at 2"],
  ["times out", "...........", "timed out at 10"],
  ["is met at the last check", "..........=", "met at 10"],
  ["stays wrong", ".xxxx", "stuck at 4"],
  ["goes wrong again", "x...x", "stuck at 4"],
  ["goes wrong once", "x.....=", "met at 6"],
  ["has one failure after another", "xxyyxx=", "met at 6"],
])("a wait that %s, with %s at each second, ends as %s", async (_, script, end) => {
  const [ctx, checks] = [testContext(new FakeClock()), { made: 0 }];
  const goal = {
    timeoutMs: 10_000,
    check: () => PENDING[script[checks.made++]],
    error: (_, stuck) => new Error(stuck ? "stuck" : "timed out"),
  };
  const outcome = outcomeOf(watchUntil(polling(ctx, 1000), goal, ctx));
  await ctx.clock.advance(20_000);
  expect(`${outcome.error?.message ?? "met"} at ${checks.made - 1}`).toBe(end);
});
