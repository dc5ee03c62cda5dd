import { expect, test, vi } from "vitest";
import { fakePlane } from "../../../test/support/fake-plane.js";
import { warnOfHost } from "./doctor.js";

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
