import { describe, vi } from "vitest";
import { withFakeNodes } from "../support/fake-nodes.js";
import { hasLabPrograms } from "../support/prerequisites.js";
import { configurationCases } from "./application/configuration.js";
import { dayCases } from "./application/day.js";
import { libraryCases } from "./application/library.js";
import { snapshotCases } from "./application/snapshots.js";

vi.mock("../../src/runtime/discover.js", async (original) => ({
  ...(await original()),
  openRuntime: vi.fn<() => unknown>(),
}));
vi.mock("../../src/local/plane/ensure.js", async (original) => ({
  ...(await original()),
  ensurePlane: vi.fn<() => unknown>(),
}));
// It would be a process of its own, which cannot reach the fake engine.
vi.mock("../../src/testing/tell-reaper.js");

describe.skipIf(!hasLabPrograms())("on real API servers and controllers, with fake nodes", () => {
  const world = withFakeNodes();
  describe.each([
    ["a developer's day", dayCases],
    ["configuration files", configurationCases],
    ["snapshots", snapshotCases],
    ["the test library", libraryCases],
  ])("%s", (_, cases) => {
    cases(world);
  });
});
