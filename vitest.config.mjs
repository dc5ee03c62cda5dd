import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// These tiers compare an engine's contents before and after, so they run one file at a time.
const heavy = { fileParallelism: false, testTimeout: 120_000, hookTimeout: 180_000 };
const benchesOnNodes = ["bench/peers.bench.ts", "bench/upgrade.bench.ts"];

export default defineConfig({
  // Node 20 has no `using`.
  oxc: { target: "es2023" },
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          include: ["src/**/*.test.ts", "test/unit/*.test.ts"],
          testTimeout: 20_000,
          // Starting a process and loading the dependencies takes longer than most files' tests.
          isolate: false,
          setupFiles: ["test/support/fresh-modules.ts"],
          maxWorkers: Math.max(3, availableParallelism()),
        },
      },
      {
        extends: true,
        test: {
          name: "integration",
          include: ["test/integration/*.test.ts"],
          ...heavy,
          // Each file has servers of its own, and often waits for them. With three at once, a test can time out on two cores.
          fileParallelism: true,
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
        },
      },
      {
        extends: true,
        test: {
          name: "e2e",
          include: ["e2e/*.test.ts"],
          ...heavy,
          testTimeout: 600_000,
          sequence: { groupOrder: 2 },
        },
      },
      {
        extends: true,
        test: {
          name: "nodes",
          include: ["e2e/nodes/*.test.ts"],
          ...heavy,
          testTimeout: 600_000,
          sequence: { groupOrder: 2 },
        },
      },
      {
        extends: true,
        test: {
          name: "long",
          include: ["e2e/long/*.test.ts"],
          ...heavy,
          testTimeout: 900_000,
          hookTimeout: 900_000,
          sequence: { groupOrder: 3 },
        },
      },
      {
        extends: true,
        test: {
          name: "bench",
          include: ["bench/*.bench.ts"],
          exclude: benchesOnNodes,
          ...heavy,
          testTimeout: 7_200_000,
          sequence: { groupOrder: 5 },
        },
      },
      {
        extends: true,
        test: {
          name: "peers",
          include: benchesOnNodes,
          ...heavy,
          testTimeout: 14_400_000,
          sequence: { groupOrder: 6 },
        },
      },
      {
        extends: true,
        test: {
          name: "soak",
          include: ["e2e/soak/*.test.ts"],
          ...heavy,
          testTimeout: 7_200_000,
          sequence: { groupOrder: 4 },
        },
      },
    ],
  },
});
