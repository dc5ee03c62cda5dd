import { expect, test } from "vitest";
import { checkOptions } from "./options.js";
import { reuseMark } from "./reuse.js";
import { checkSpec, readInput } from "./spec.js";

test.each([
  ["5c96c0fd7dc9db3b", {}],
  ["700cf07ff77c5bdc", { version: "1.32.2", workers: 2, controlPlanes: 3, cni: "none" }],
  [
    "25dae394a2a16598",
    {
      ports: ["8080:30080"],
      registry: true,
      images: ["a:1"],
      storage: false,
      mounts: ["/tmp:/t:ro"],
      timeouts: { ready: "1m" },
    },
  ],
  [
    "4fbd632f6c804970",
    { groups: [{ name: "g", simulated: true, cpu: 2, labels: { a: "b" } }], coreVersion: "1.14.2" },
  ],
  [
    "b12a2722de6f2811",
    {
      featureGates: { A: true },
      apiServerFlags: { v: 4 },
      podRanges: ["10.1.0.0/16"],
      nodeImage: "mine:v1.33.4",
    },
  ],
])(
  "release 0.1.0 marked a cluster with %s for the options %j, and it is still reused",
  async (mark, options) => {
    const input = await readInput(checkOptions({ name: "kept", ...options }, "test"));
    expect(await reuseMark(input, await checkSpec(input, {}))).toBe(mark);
  },
);
