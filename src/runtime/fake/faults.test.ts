import { getEventListeners } from "node:events";
import { expect, test } from "vitest";
import { FakeClock, settle, testContext } from "../../../test/support/context.js";
import { collect } from "../../base/streams.js";
import { PortInUse } from "../port-in-use.js";
import { FakeRuntime } from "./runtime.js";

const spec = (name: string) => ({ name, image: "i", labels: {}, network: "net" });
/** The code that a call rejects with, or "ok". */
const outcome = (call) =>
  call.then(
    () => "ok",
    ({ code }) => code,
  );

async function setUp(programs = {}) {
  const [runtime, clock] = [new FakeRuntime(), new FakeClock()];
  const ctx = testContext(clock);
  runtime.images.set("i", { programs });
  await runtime.createNetwork({ name: "net", labels: {}, subnets: [] }, ctx);
  await runtime.create(spec("a"), ctx);
  await runtime.start("a", ctx);
  return { runtime, faults: runtime.faults, clock, ctx };
}

test.each([
  [undefined, "running"],
  ["before", "running"],
  ["after", "exited"],
])("after a stop that fails with when: %s, the container is %s", async (when, state) => {
  const { runtime, faults, ctx } = await setUp();
  faults.fail("stop", { when });
  await expect(runtime.stop("a", ctx)).rejects.toMatchObject({
    code: "EngineError",
    message: "an injected failure of stop a",
  });
  expect((await runtime.find("a", ctx)).state).toBe(state);
});

test("failures come in the order given, as often as asked, and only to their own method and name", async () => {
  const { runtime, faults, ctx } = await setUp();
  faults.fail("find", { name: "b", times: Infinity, code: "Timeout" });
  faults.fail("find", { times: 2, code: "EngineUnavailable" });
  faults.fail("find", { code: "NotFound" });
  expect(await outcome(runtime.info(ctx))).toBe("ok");
  const seen = [];
  for (const name of "abaaab") seen.push(await outcome(runtime.find(name, ctx)));
  expect(seen).toEqual(["EngineUnavailable", "Timeout", "EngineUnavailable", "NotFound", "ok", "Timeout"]);
  faults.delay("find", 1000);
  faults.clear();
  expect(await outcome(runtime.find("b", ctx))).toBe("ok");
});

test("every method can be failed", async () => {
  const { runtime, faults, ctx } = await setUp();
  const own = ["constructor", "disconnect", "specOf"];
  const methods = Object.getOwnPropertyNames(FakeRuntime.prototype).filter((name) => !own.includes(name));
  expect(methods).toHaveLength(26);
  for (const method of methods) {
    faults.fail(method, { code: "Timeout" });
    // Whatever its place among the arguments, the context is there.
    expect(await outcome(runtime[method]({ ...ctx, toString: () => "a" }, ctx, ctx)), method).toBe("Timeout");
  }
});

test("a call's own error comes before one that is due after it, and a port's is of its class", async () => {
  const { runtime, faults, ctx } = await setUp();
  faults.fail("create", { when: "after" });
  expect(await outcome(runtime.create(spec("a"), ctx))).toBe("NameInUse");
  faults.fail("start", { code: "PortInUse" });
  await expect(runtime.start("a", ctx)).rejects.toBeInstanceOf(PortInUse);
});

test("a delay holds the effect back on the caller's clock, and an abort ends it with no effect", async () => {
  const { runtime, faults, clock, ctx } = await setUp();
  faults.delay("create", 5000, { times: 2 });
  const other = testContext(clock);
  const calls = [runtime.create(spec("b"), ctx), runtime.create(spec("c"), other)].map(outcome);
  await clock.advance(4999);
  expect(runtime.specOf("b")).toBeUndefined();
  other.abort({ code: "mine" });
  await clock.advance(1);
  expect(await Promise.all(calls)).toEqual(["ok", "mine"]);
  expect([runtime.specOf("c"), clock.pending]).toEqual([undefined, 0]);
  expect(getEventListeners(ctx.signal, "abort")).toHaveLength(1);
});

test("an engine that goes down breaks calls and streams, and is as it was when it is up again", async () => {
  const { runtime, faults, ctx } = await setUp();
  const before = await runtime.find("a", ctx);
  faults.delay("remove", 1000);
  const unread = await runtime.changes(ctx);
  const waits = [
    runtime.remove("a", ctx),
    runtime.exec("a", { argv: ["sleep"] }, ctx),
    collect(await runtime.changes(ctx)),
    collect(await runtime.logs("a", { from: "now", follow: true }, ctx)),
  ].map(outcome);
  await settle();
  faults.fail("info", { code: "Timeout" });
  faults.down();
  waits.push(outcome(runtime.info(ctx)));
  faults.up();
  waits.push(outcome(collect(unread)));
  expect(await Promise.all(waits)).toEqual(Array(6).fill("EngineUnavailable"));
  expect(await runtime.find("a", ctx)).toEqual(before);
  expect(await outcome(runtime.info(ctx))).toBe("Timeout");
});

test("no program is seen to end while its container is paused", async () => {
  let end;
  const { runtime, ctx } = await setUp({ job: () => new Promise((resolve) => (end = resolve)) });
  await runtime.create({ ...spec("b"), command: ["job"] }, ctx);
  await runtime.start("b", ctx);
  await runtime.pause("b", ctx);
  end(3);
  await settle();
  expect((await runtime.find("b", ctx)).state).toBe("paused");
  await runtime.unpause("b", ctx);
  await settle();
  expect(await runtime.find("b", ctx)).toMatchObject({ state: "exited", exitCode: 3 });
});

test.each([
  ["the method strat", (faults) => faults.fail("strat")],
  ["the method toString", (faults) => faults.delay("toString", 1)],
  ["the code Oops", (faults) => faults.fail("info", { code: "Oops" })],
  ["the moment later", (faults) => faults.fail("info", { when: "later" })],
  ["the count 0", (faults) => faults.fail("info", { times: 0 })],
  ["the count 1.5", (faults) => faults.delay("info", 1, { times: 1.5 })],
  ["the delay NaN", (faults) => faults.delay("info", NaN)],
])("a fault with %s is refused and not kept", async (words, inject) => {
  const { runtime, faults, ctx } = await setUp();
  expect(() => inject(faults)).toThrow(`a fault cannot have ${words}`);
  expect(await outcome(runtime.info(ctx))).toBe("ok");
});
