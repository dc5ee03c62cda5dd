import { expect, test, vi } from "vitest";
import { testContext } from "../../../test/support/context.js";
import { fakePlane } from "../../../test/support/fake-plane.js";
import { lapse } from "../../../test/support/locks.js";
import { statePath } from "../host/home.js";
import { readState, withPlaneLock, writeState } from "../host/state.js";
import { ensurePlane } from "./ensure.js";
import { removePlane } from "./remove.js";

// They need a build and a download.
vi.mock("../providers/sources.js", async (original) => ({
  ...(await original()),
  loadProviders: async () => [],
}));

/** Suspends the holder of the plane's lock at its first call of `method`, and runs another command meanwhile. */
function suspendAt({ session, engine: { runtime } }, method, other) {
  runtime.before = async (called) => {
    if (called !== method) return;
    runtime.before = () => undefined;
    lapse(statePath(session.home));
    await other();
  };
}

test("a first `up` that is overtaken leaves the other's keys alone, and makes nothing", async () => {
  const { session, engine, state, ctx } = await fakePlane();
  vi.spyOn(engine.runtime, "ensureImage").mockImplementationOnce(async () => {
    lapse(statePath(session.home));
    await withPlaneLock(session, (held) => writeState(session.home, state, held), testContext());
  });
  await expect(ensurePlane(session, engine, { providers: [] }, ctx)).rejects.toThrow("has lost its lock");
  expect([await readState(session.home), await engine.runtime.list({}, ctx)]).toEqual([state, []]);
});

test("an `up` that is overtaken by `down --all` brings back neither a container nor the state", async () => {
  const plane = await fakePlane();
  const { session, engine, ctx } = plane;
  suspendAt(plane, "networkMembers", () => removePlane(session, engine, testContext()));
  await expect(ensurePlane(session, engine, { providers: [] }, ctx)).rejects.toThrow("has lost its lock");
  expect([await readState(session.home), await engine.runtime.list({}, ctx)]).toEqual([undefined, []]);
});

test.each([
  ["a new plane", () => undefined, "etcd:3.7.0-0 kube-apiserver:v1.37.0 kube-controller-manager:v1.37.0"],
  [
    "that of release 0.1.0",
    (state) => ({ ...state, servers: undefined }),
    "etcd:3.5.21-0 kube-apiserver:v1.33.4 kube-controller-manager:v1.33.4",
  ],
])("%s runs its own servers", async (_, stored, images) => {
  const { session, engine, state, ctx } = await fakePlane();
  if (stored(state)) await writeState(session.home, stored(state), ctx);
  const pull = vi.spyOn(engine.runtime, "ensureImage").mockResolvedValue();
  const create = vi.spyOn(engine.runtime, "create").mockRejectedValue(new Error("far enough"));
  await expect(ensurePlane(session, engine, { providers: [] }, ctx)).rejects.toThrow("far enough");
  expect(pull.mock.calls.map(([image]) => image.split("/")[1]).join(" ")).toBe(images);
  expect(create.mock.calls[0][0].image).toBe(pull.mock.calls[0][0]);
});

test("a `down --all` that is overtaken leaves the next plane alone", async () => {
  const plane = await fakePlane();
  const { session, engine, state, ctx } = plane;
  const next = { ...state, id: "next" };
  await writeState(session.home, state, ctx);
  suspendAt(plane, "removeVolume", async () => {
    await removePlane(session, engine, testContext());
    await writeState(session.home, next, ctx);
  });
  await expect(removePlane(session, engine, ctx)).rejects.toThrow("has lost its lock");
  expect(await readState(session.home)).toEqual(next);
});
