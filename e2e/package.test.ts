import { afterAll, beforeAll, describe } from "vitest";
import { runtimeCases } from "./package/runtime.js";
import { testingCases } from "./package/testing.js";
import { PackedProject } from "./support/packed.js";

// Packing and installing take a minute, so all cases share one project.
const project = new PackedProject();
beforeAll(() => project.install("examples/runtime", "examples/testing"), 600_000);
afterAll(() => project.remove());

describe.each([
  ["capd/runtime", runtimeCases],
  ["capd/testing", testingCases],
])("the packed %s", (_, cases) => {
  cases(project);
});
