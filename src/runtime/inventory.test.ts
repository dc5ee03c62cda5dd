import { expect, test } from "vitest";
import { FakeClock, settle, testContext } from "../../test/support/context.js";
import { CapdError } from "../base/errors.js";
import { FakeRuntime } from "./fake/runtime.js";
import { Inventory } from "./inventory.js";

test("it follows labelled containers, and catches up on what happened while the engine was away", async () => {
  const clock = new FakeClock();
  const ctx = testContext(clock);
  const runtime = new FakeRuntime();
  runtime.images.set("image", {});
  const create = (name, labels = { ours: "" }) =>
    runtime.create({ name, labels, image: "image", network: "n" }, ctx);
  const inventory = new Inventory(runtime, "ours");
  const told = [];
  inventory.onChange((container) => told.push(container?.name ?? "engine"));
  await create("a");
  await inventory.start(ctx);
  await Promise.all([create("b"), create("theirs", {})]);
  await settle();
  expect(inventory.list().map(({ name }) => name)).toEqual(["a", "b"]);

  runtime.before = (method) =>
    method === "changes" ? Promise.reject(new CapdError("EngineUnavailable", "down")) : undefined;
  runtime.disconnect();
  await runtime.remove("a", ctx);
  await clock.advance(60_000);
  expect(inventory.error.message).toBe("down");
  runtime.before = () => {};
  await clock.advance(5000);
  expect([inventory.error, inventory.list().map(({ name }) => name)]).toEqual([undefined, ["b"]]);
  expect(told.slice(-2)).toEqual(["a", "engine"]);
});
