import { expect, test } from "vitest";
import { FakeClock, testContext } from "../../../test/support/context.js";
import { sleep } from "../../base/context.js";
import { launch } from "../../network/launch.js";
import { FakeRuntime } from "../../runtime/fake/runtime.js";
import { Inventory } from "../../runtime/inventory.js";
import { Operations } from "../operations.js";
import { restartTask } from "./tasks.js";

/** A stopped load balancer that lives this long after each start, and a minute of attempts to restart it. */
async function restarted(livesMs) {
  const clock = new FakeClock();
  const ctx = testContext(clock);
  const runtime = new FakeRuntime();
  runtime.images.set("haproxy", {
    async entrypoint(process) {
      process.log("[ALERT] Cannot raise FD limit\n");
      await sleep(livesMs, { ...process.ctx, clock });
      return 1;
    },
  });
  await launch(runtime, { spec: { name: "lb", image: "haproxy", network: "n", labels: { ours: "1" } } }, ctx);
  await runtime.stop("lb", ctx);
  const inventory = new Inventory(runtime, "ours");
  await inventory.start(ctx);
  const task = () => restartTask({ runtime, inventory }, inventory.get("lb"));
  const operations = new Operations(() => {});
  const progress = operations.run("a", task(), ctx);
  await clock.advance(50_000);
  return { progress, done: operations.result("a", task()), container: inventory.get("lb") };
}

test("a load balancer that stays up is restarted", async () => {
  const { done, container } = await restarted(600_000);
  expect([done, container.state]).toEqual([{ value: undefined }, "running"]);
});

test("one that ends after every start keeps failing, with its log", async () => {
  const { progress, done } = await restarted(500);
  expect([done, progress.repeating]).toEqual([undefined, true]);
  expect(progress.error.message).toMatch(/lb ends after it starts[^]*Cannot raise FD limit/);
});
