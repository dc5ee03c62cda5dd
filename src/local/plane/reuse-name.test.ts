import { Readable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { FakeClock, testContext } from "../../../test/support/context.js";
import { cluster } from "../../../test/support/controller.js";
import { keyOf } from "../../base/objects.js";
import { awaitNames, followDisconnects, noteDeletion } from "./reuse-name.js";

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

const said = (name) =>
  `I0101 1 cluster_cache.go:464] "Cluster has been deleted, disconnecting" controller="clustercache" Cluster="${name}"\n`;

test.each([
  [said("ns/c"), true],
  [said("ns/c2"), false],
  ['"Connected" Cluster="ns/c"\n', false],
  [undefined, false],
])("with two controllers disconnected and %j from the third, the name is free: %s", async (third, free) => {
  const logs = async (part) => {
    const text = part === "control-plane-kubeadm" ? third : said("ns/c");
    if (text === undefined) throw new Error("no such container");
    return Readable.from([Buffer.from(text)]);
  };
  const isDisconnected = await followDisconnects(
    { runtime: { logs }, nameOf: (part) => part },
    cluster(),
    testContext(),
  );
  await setImmediate();
  expect(isDisconnected()).toBe(free);
});
