import { expect, test } from "vitest";
import { FakeClock, testContext } from "../../test/support/context.js";
import { sleep } from "../base/context.js";
import { launch } from "../network/launch.js";
import { idle } from "../runtime/fake/programs.js";
import { FakeRuntime } from "../runtime/fake/runtime.js";
import { waitForBoot, waitForRecentBoots } from "./boot.js";

async function booting(text, afterMs, wait = (runtime, ctx) => waitForBoot(runtime, "n", ctx)) {
  const clock = new FakeClock();
  const ctx = testContext(clock);
  const runtime = new FakeRuntime();
  const execs = [];
  const entrypoint = async (process) => (await sleep(afterMs, process.ctx), process.log(text), idle(process));
  runtime.images.set("node", { entrypoint, programs: { sh: () => (execs.push(clock.now()), 0) } });
  await launch(runtime, { spec: { name: "n", image: "node", labels: {}, network: "net" } }, ctx);
  return { clock, execs, result: wait(runtime, ctx).catch((error) => error) };
}

test("nothing is run in a node before systemd says that it is up", async () => {
  const { clock, execs, result } = await booting(
    "Reached target \u001b[0;1;39mMulti-User System\u001b[0m.\r\n",
    5000,
  );
  await clock.advance(4999);
  expect(execs).toEqual([]);
  await clock.advance(1);
  expect([await result, execs.length]).toEqual([undefined, 1]);
});

test.each([
  [
    "Failed to allocate manager object: Too many open files\nFreezing execution.\n",
    0,
    "froze",
    "fs.inotify.max_user_instances",
  ],
  ["Welcome\n", 120_000, "has not booted after 2m. Its log ends:\nWelcome", "kind node image"],
])("a node that prints %j and hangs is reported", async (text, ms, what, remedy) => {
  const { clock, result } = await booting(text, 0);
  await clock.advance(ms);
  expect(await result).toMatchObject({
    code: "BootFailed",
    message: expect.stringContaining(what),
    remedy: expect.stringContaining(remedy),
  });
});

const BOOTED = "Reached target Multi-User System.\n";

test.each([
  ["has just started", "n", "running", 1000, BOOTED, 5000],
  ["has just started, by a clock that is ahead", "n", "running", -1000, BOOTED, 5000],
  ["fails to boot", "n", "running", 1000, "Freezing execution.\n", 5000],
  ["started long ago, and whose log was rotated,", "n", "running", 120_000, "", 0],
  ["is paused", "n", "paused", 1000, "", 0],
  ["is gone", "other", "running", 1000, "", 0],
])("the wait for a node that %s ends without an error", async (_, name, state, ageMs, log, expected) => {
  const { clock, result } = await booting(log, 5000, async (runtime, ctx) => {
    const began = ctx.clock.now();
    const startedAt = new Date(began - ageMs).toISOString();
    await waitForRecentBoots(runtime, [{ name, state, startedAt }], ctx);
    return ctx.clock.now() - began;
  });
  await clock.advance(0);
  await clock.advance(5000);
  expect(await result).toBe(expected);
});
