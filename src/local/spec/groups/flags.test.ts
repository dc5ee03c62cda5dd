import { expect, test } from "vitest";
import { formatShape, storedShape } from "../../view/group-shape.js";
import { parseShapeFlags } from "./flags.js";
import { reshape } from "./shape.js";

const EMPTY = { settings: {}, labels: {}, taints: [] };
const after = (...calls) => calls.reduce((shape, flags) => reshape(shape, parseShapeFlags(flags)), EMPTY);

test.each([
  [
    { cpu: "0.5", memory: "2048Mi", gpus: 2 },
    { resources: { cpu: "500m", memory: "2Gi", "nvidia.com/gpu": "2" } },
  ],
  [
    { spot: true, simulated: true, simulatedTaint: false },
    { interruptible: true, simulated: true, simulatedTaint: false },
  ],
  [
    { fault: ["out-of-capacity=0", "never-joins:25%", "late-gpu=30s", "seed=a=b"] },
    {
      faults: {
        outOfCapacity: { above: 0 },
        neverJoins: { percent: 25 },
        lateGPU: { delay: "30s" },
        seed: "a=b",
      },
    },
  ],
  [
    { devices: "gpu.example.com=2", deviceAttribute: ["model=a=1", "cores=0", "serial=007", "mig=True"] },
    {
      devices: {
        driver: "gpu.example.com",
        count: 2,
        attributes: { model: "a=1", cores: 0, serial: "007", mig: "true" },
      },
    },
  ],
])("%j gives the settings %j", (flags, settings) => {
  expect(after(flags).settings).toEqual(settings);
});

test("all that is set can be taken back", () => {
  const set = {
    cpu: "1",
    memory: "1Gi",
    gpus: 1,
    devices: "gpu.example.com",
    deviceAttribute: ["a=b"],
    spot: true,
    simulated: true,
    simulatedTaint: false,
    label: ["a=b"],
    taint: ["t:NoSchedule", "t=v:NoExecute"],
    fault: ["never-joins"],
  };
  const unset = {
    cpu: "none",
    memory: "none",
    gpus: 0,
    devices: "none",
    spot: false,
    simulated: false,
    label: ["a-"],
    taint: ["t-"],
    fault: ["none"],
  };
  expect(after(set, unset)).toEqual(EMPTY);
});

test("a shape is stored alike in whatever order it was given, so that no machine is rolled for nothing", () => {
  const calls = [
    { memory: "1Gi" },
    { label: ["b=1"], taint: ["y:NoSchedule"] },
    { cpu: "1", spot: true },
    { label: ["a=1"], taint: ["x:NoSchedule"] },
  ];
  expect(formatShape(after(...calls.toReversed()))).toBe(formatShape(after(...calls)));
});

test.each([
  [{ cpu: "lots" }, "is not a size"],
  [{ devices: "2" }, "names no devices"],
  [{ devices: "gpu.example.com=129" }, "names no devices"],
  [{ devices: "gpu.example.com", deviceAttribute: ["a-b=c"] }, "is not an attribute"],
  [{ deviceAttribute: ["a=b"] }, "no devices to give attributes to"],
  [{ label: ["a"] }, "is not a label"],
  [{ label: ["a=b,c=d"] }, "is not a label"],
  [{ label: ["kubernetes.io/hostname=x"] }, "reserved for Kubernetes"],
  [{ label: ["capd.cluster.x-k8s.io/group=x"] }, "capd's to set"],
  [{ taint: ["a=b:Never"] }, "is not a taint"],
  [{ fault: ["slow-deletion"] }, "is not a fault"],
  [{ fault: ["never-joins:101%"] }, "is not a fault"],
  [{ simulatedTaint: false }, "only a simulated group"],
])("%j is refused", (flags, message) => {
  expect(() => after(flags)).toThrow(message);
});

test("a stored shape is read back, unless it is damaged or of a later format", () => {
  const read = (text) => storedShape({ metadata: { annotations: { "capd.cluster.x-k8s.io/shape": text } } });
  const shape = after({ gpus: 1 });
  expect([formatShape(shape), JSON.stringify({ ...shape, format: 2 }), "null", "{"].map(read)).toEqual([
    shape,
    undefined,
    undefined,
    undefined,
  ]);
});
