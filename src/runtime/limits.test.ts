import { expect, test } from "vitest";
import { testContext } from "../../test/support/context.js";
import { METHODS } from "./cri/client.js";
import { Layout } from "./cri/layout.js";
import { mainConfig } from "./cri/requests.js";
import { createRequest as dockerRequest } from "./docker/create-request.js";
import { FakeRuntime } from "./fake/runtime.js";
import { cgroupLimits } from "./limits.js";
import { createRequest as podmanRequest } from "./podman/create-request.js";

const PLAIN = { name: "n", image: "i", labels: {}, network: "net" };
const BYTES = 8 * 2 ** 30;
const LIMITED = { ...PLAIN, limits: { cpus: 1.5, memoryBytes: BYTES } };
const wire = (value) => JSON.parse(JSON.stringify(value));

test.each([
  [{}, {}],
  [{ cpus: 0.29 }, { cpu: { quota: 29_000, period: 100_000 } }],
  [{ cpus: 0.001 }, { cpu: { quota: 1000, period: 100_000 } }],
  [{ memoryBytes: BYTES }, { memory: { limit: BYTES, swap: BYTES } }],
])("the limits %j are %j", (limits, expected) => {
  expect(cgroupLimits({ name: "n", limits })).toEqual(expected);
});

test.each([
  ...[0, -1, NaN, Infinity].map((cpus) => ({ cpus })),
  ...[0, -1, NaN, 512, BYTES + 0.5].map((memoryBytes) => ({ memoryBytes })),
])("the limits %o are refused", (limits) => {
  expect(() => cgroupLimits({ name: "n", limits })).toThrow("the container n cannot be limited to");
});

test("Docker is asked for a quota and no swap, and for nothing by default", () => {
  const asked = { CpuQuota: 150_000, CpuPeriod: 100_000, Memory: BYTES, MemorySwap: BYTES };
  const plain = wire(dockerRequest(PLAIN, {}).HostConfig);
  expect(wire(dockerRequest(LIMITED, {}).HostConfig)).toEqual({ ...plain, ...asked });
  expect(Object.keys(plain).filter((key) => key in asked)).toEqual([]);
});

test("Podman is asked for the same, and a node keeps its unlimited processes", () => {
  const asked = { cpu: { quota: 150_000, period: 100_000 }, memory: { limit: BYTES, swap: BYTES } };
  const of = (spec) => podmanRequest(spec, "i", {}).resource_limits;
  expect(of(LIMITED)).toEqual(asked);
  expect(of({ ...LIMITED, access: "system" })).toEqual({ ...asked, pids: { limit: -1 } });
  expect(of(PLAIN)).toBeUndefined();
});

test("CRI is asked for the same, in fields that reach the wire", () => {
  const { requestSerialize, requestDeserialize } = Object.fromEntries(METHODS).CreateContainer;
  const of = (spec) => {
    const record = { ...spec, id: "1" };
    const config = mainConfig(record, new Layout("/r", record), { attempt: 0, env: {}, staged: [] });
    return requestDeserialize(requestSerialize({ config })).config.linux.resources;
  };
  expect(of(LIMITED)).toEqual({
    cpuQuota: 150_000,
    cpuPeriod: 100_000,
    memoryLimitInBytes: BYTES,
    memorySwapLimitInBytes: BYTES,
  });
  expect(of(PLAIN)).toBeNull();
});

test("the fake tells a test what it was asked for", async () => {
  const runtime = new FakeRuntime();
  runtime.images.set("i", {});
  await runtime.create(LIMITED, testContext());
  expect([runtime.specOf("n"), runtime.specOf("other")]).toEqual([LIMITED, undefined]);
});
