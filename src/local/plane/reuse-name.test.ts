import { expect, test, vi } from "vitest";
import { FakeClock, testContext } from "../../../test/support/context.js";
import { cluster } from "../../../test/support/controller.js";
import { keyOf } from "../../base/objects.js";
import { awaitNames, noteDeletion } from "./reuse-name.js";

test.each([
  ["c", "ns", 0, 5500],
  ["c", "ns", 2000, 3500],
  ["c", "ns", 6000, 0],
  ["c", undefined, 0, 0],
  ["d", "ns", 0, 0],
])("%s in %s, %d ms after ns/c was deleted, waits %d ms", async (name, namespace, sinceMs, waitMs) => {
  const [clock, events] = [new FakeClock(), new Map()];
  const ctx = testContext(clock);
  const client = {
    get: async (_, metadata) => events.get(keyOf(metadata)),
    delete: async (_, metadata) => events.delete(keyOf(metadata)),
    create: async (_, event) => events.set(keyOf(event.metadata), event),
  };
  await noteDeletion(client, cluster(), ctx);
  await clock.advance(sinceMs);
  const [began, ended] = [clock.now(), vi.fn<(at: number) => void>()];
  void awaitNames(client, [{ name, namespace }], ctx).then(() => ended(clock.now()));
  await clock.advance(60_000);
  expect(ended).toHaveBeenCalledWith(began + waitMs);
});
