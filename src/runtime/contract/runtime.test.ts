import { describe, expect, test, vi } from "vitest";
import { testContext, until } from "../../../test/support/context.js";
import { casesThatFail } from "../../../test/support/ignoring-adapters.js";
import { actsAsDocker } from "../../../test/support/refused-specs.js";
import { isPrivileged } from "../../../test/support/runtime-contract.js";
import { ignoring } from "../../base/errors.js";
import { FakeRuntime } from "../fake/runtime.js";
import { runtimeContract } from "./runtime.js";

// The suite's own behaviour. That the fake passes it is tested beside the fake.

/** The case whose name has these words, on a fake of its own. */
function caseOf(words: string, close?: () => unknown) {
  const runtime = new FakeRuntime();
  runtime.images.set("tools", {});
  const harness = { runtime, image: "tools", occupy: (port) => runtime.busyPorts.add(port), close };
  const [found] = runtimeContract(() => harness).filter(({ name }) => name.includes(words));
  const leftovers = async () => [
    ...runtime.containers.keys(),
    ...runtime.volumes.keys(),
    ...(await runtime.listNetworks({}, testContext())),
  ];
  return { runtime, run: found.run, leftovers };
}

const NAMES = runtimeContract(() => undefined).map(({ name }) => name);
const changed =
  (change) =>
  (call) =>
  async (...args) =>
    change(await call(...args));
const swallows =
  (code) =>
  (call) =>
  (...args) =>
    call(...args).catch(ignoring(code));
const idle = () => () => Promise.resolve();

test.each([
  ["engine's size", "info", changed((info) => ({ ...info, architecture: "x64" }))],
  ["a name in use", "create", swallows("NameInUse")],
  ["is not pulled", "ensureImage", () => async (_, __, onPull) => onPull()],
  ["runs, stops and goes", "stop", idle],
  ["runs, stops and goes", "start", swallows("NotFound")],
  [
    "whole names",
    "list",
    (call) =>
      ({ contract }, ctx) =>
        call({ contract }, ctx),
  ],
  [
    "started again",
    "create",
    (call) => (spec, ctx) => call(spec, ctx).catch(() => Promise.reject({ code: "Unsupported" })),
  ],
  ["within one boot", "unpause", idle],
  ["cannot be paused", "pause", swallows("NotRunning")],
  ["1 MiB", "exec", changed((result) => ({ ...result, exitCode: 0 }))],
  [
    "ignores its input",
    "exec",
    (call) =>
      (name, { argv }, ctx) =>
        call(name, { argv }, ctx),
  ],
  [
    "an abort ends",
    "logs",
    (call) =>
      (name, { from }, ctx) =>
        call(name, { from }, ctx),
  ],
  ["latest boot", "logs", (call) => (name, options, ctx) => call(name, { ...options, from: "boot" }, ctx)],
  ["come out unchanged", "getFile", changed((file) => file?.subarray(1))],
  [
    "cgroup",
    "create",
    (call) => (spec, ctx) => call({ ...spec, limits: { ...spec.limits, cpus: spec.limits.cpus * 2 } }, ctx),
  ],
  ["ports hold", "start", swallows("PortInUse")],
  ["each protocol", "start", swallows("PortInUse")],
  ["another program has taken", "start", swallows("PortInUse")],
  ["refuse a clash", "createNetwork", swallows("AddressInUse")],
  ["fixed addresses", "start", swallows("AddressInUse")],
  ["running joins", "joinNetwork", swallows("NotFound")],
])("the case with %j catches a broken %s, and still leaves nothing", async (words, method, spoil) => {
  const { runtime, run, leftovers } = caseOf(words);
  runtime[method] = spoil(runtime[method].bind(runtime));
  await expect(run()).rejects.toMatchObject({ name: "AssertionError" });
  expect(await leftovers()).toEqual([]);
});

function openFake() {
  const runtime = new FakeRuntime();
  runtime.images.set("tools", {});
  return { runtime, image: "tools" };
}

test.each(casesThatFail(openFake).filter(({ field }) => field !== "createSource"))(
  "an adapter that ignores $field fails it",
  ({ field, run }) =>
    expect(run()).rejects.toMatchObject({ name: field === "protocol" ? "CapdError" : "AssertionError" }),
);

describe("the fake", () => {
  actsAsDocker(openFake);
});

test("no two cases have one name", () => {
  expect([...new Set(NAMES)]).toEqual(NAMES);
});

test.each(NAMES)("%j leaves nothing, and says so if it is privileged", async (name) => {
  const { runtime, run, leftovers } = caseOf(name);
  const create = vi.spyOn(runtime, "create");
  await run();
  expect(create.mock.calls.some(([spec]) => spec.access === "system")).toBe(isPrivileged(name));
  expect(await leftovers()).toEqual([]);
});

test("an abort ends a case whose adapter hangs, and the harness is closed after the clearing up", async () => {
  let atClose;
  const { runtime, run, leftovers } = caseOf("1 MiB", async () => (atClose = await leftovers()));
  const exec = vi.spyOn(runtime, "exec").mockReturnValue(new Promise(() => {}));
  const controller = new AbortController();
  const running = run({ signal: controller.signal });
  await until(() => expect(exec).toHaveBeenCalled());
  controller.abort(new Error("timed out"));
  await expect(running).rejects.toThrow("timed out");
  expect(atClose).toEqual([]);
});

test.each([
  [["removeVolume"], "removeVolume"],
  [["removeVolume", "info"], "info"],
])("with %j failing, the case fails by %s, and the harness is closed", async (methods, reported) => {
  const close = vi.fn<() => void>();
  const { runtime, run } = caseOf("engine's size", close);
  for (const method of methods) runtime.faults.fail(method);
  await expect(run()).rejects.toThrow(`an injected failure of ${reported}`);
  expect(close).toHaveBeenCalledOnce();
});
