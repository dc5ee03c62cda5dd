// What is left of a cluster's start when the engine and kubeadm take no time. See docs/performance.md.
import { setTimeout } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { testContext } from "../test/support/context.js";
import { withFakeNodes } from "../test/support/fake-nodes.js";
import { hasLabPrograms } from "../test/support/prerequisites.js";
import { draw, Timeline } from "./timeline.js";
import { Times } from "./times.js";

vi.mock("../src/runtime/discover.js", async (original) => ({
  ...(await original()),
  openRuntime: vi.fn<() => unknown>(),
}));
vi.mock("../src/local/plane/ensure.js", async (original) => ({
  ...(await original()),
  ensurePlane: vi.fn<() => unknown>(),
}));

const ROUNDS = 5;
/** Controllers go on writing for a while after a step. */
const REST_MS = 3000;

describe.runIf(hasLabPrograms())("on fake nodes", () => {
  const { plane, capd } = withFakeNodes();

  test("a cluster starts, grows by one worker and by twenty, and is restored", async () => {
    const [timeline, times, runs] = [new Timeline(), new Times(), []];
    await timeline.follow(plane.client, testContext());
    async function step(name: string, line: string) {
      await setTimeout(REST_MS);
      timeline.begin();
      await times.of(name, () => capd.run(line));
    }
    // The first cluster of a plane fills its caches.
    await capd.run("up --workers 1");
    await capd.run("down");

    for (let round = 0; round < ROUNDS; round++) {
      await step("up, with one worker", "up --workers 1");
      runs.push(timeline.phases());
      await step("snapshot", "snapshot");
      await step("restore", "restore");
      for (const [count, size] of [
        [1, 2],
        [20, 22],
      ]) {
        await step(`${count} more`, `scale --workers ${size}`);
        expect(timeline.providersShares()).toHaveLength(count);
        times.add(`  capd's share of each of ${count}`, ...timeline.providersShares());
      }
      await capd.run("down");
    }
    const total = (phases) => phases.reduce((sum, [, seconds]) => sum + seconds, 0);
    console.info(
      `${String(times)}\n\nThe median start:\n${draw(runs.toSorted((a, b) => total(a) - total(b))[Math.floor(ROUNDS / 2)])}`,
    );
  });
});
