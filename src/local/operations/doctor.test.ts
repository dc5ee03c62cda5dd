import { expect, test, vi } from "vitest";
import { fakePlane } from "../../../test/support/fake-plane.js";
import { CapdError } from "../../base/errors.js";
import { warnOfHost, warnOfUnshared } from "./doctor.js";

test.each([
  [{ controlPlanes: 0, workers: 9 }, ["9 nodes"]],
  [{ controlPlanes: 0, workers: 0 }, []],
])("a cluster that grows by %j is warned only of the room for that", async (size, expected) => {
  const { session, engine, ctx } = await fakePlane();
  const info = { ...engine.info, memoryBytes: 2 ** 20, local: false, untested: true };
  const warn = vi.fn<(fields: object, message: string) => void>();
  const warning = { ...ctx, log: { ...ctx.log, warn } };
  await warnOfHost(session, { ...engine, info }, size, "a", warning, { growing: true });
  expect(warn.mock.calls.map(([, message]) => message)).toEqual(
    expected.map((text) => expect.stringContaining(text)),
  );
});

test.each([
  [false, ["the engine does not see /srv/data"]],
  [true, []],
  [undefined, []],
])("where the engine's being local is %s, an unshared path gives %j", async (local, expected) => {
  const { engine, ctx } = await fakePlane();
  const refusal = new CapdError("EngineError", "bind source path does not exist: /srv/data");
  const runtime = {
    ensureImage: async () => {},
    create: () => Promise.reject(refusal),
    remove: async () => {},
  };
  const warn = vi.fn<(fields: object, message: string) => void>();
  const warning = { ...ctx, log: { ...ctx.log, warn } };
  await warnOfUnshared({ ...engine, runtime, info: { ...engine.info, local } }, ["/srv/data"], warning);
  expect(warn.mock.calls.map(([, message]) => message.split(",")[0])).toEqual(expected);
});
