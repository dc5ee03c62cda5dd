import { readdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { criEngine } from "../support/cri-engine.js";
import { fakePlane } from "../support/fake-plane.js";
import { warnOfHost } from "../../src/local/operations/doctor.js";
import { connectEngine } from "../../src/local/host/engine.js";
import { removePlane } from "../../src/local/plane/remove.js";
import { withPlaneLock, writeState } from "../../src/local/host/state.js";
import { listLeftovers, prune } from "../../src/local/operations/prune.js";

async function setUp(name = "cri-o") {
  const [{ session: own, state, ctx }, cri] = [await fakePlane(), await criEngine(name)];
  const session = { ...own, engine: { runtime: "cri", socket: cri.socket } };
  /** A container that a reboot has wiped. */
  const lose = async () => {
    const { id } = await cri.runtime.create({ name: "a", image: "a:1", labels: {}, network: "capd" }, ctx);
    await cri.wipe();
    return id;
  };
  return { session, state, ctx, lose, root: cri.root, engine: await connectEngine(session, ctx) };
}

test("`prune` lists the data of a container that the engine wiped, and removes it by its id", async () => {
  const { session, ctx, lose, root } = await setUp();
  const id = await lose();
  expect(await listLeftovers(session, ctx)).toMatchObject([{ id, kind: "data" }]);
  await prune(session, [id], ctx);
  expect(readdirSync(root)).toEqual([]);
});

test("`down --all` removes that data", async () => {
  const { session, state, ctx, lose, root, engine } = await setUp();
  await withPlaneLock(session, (held) => writeState(session.home, state, held), ctx);
  await lose();
  await removePlane(session, engine, ctx);
  expect(readdirSync(root)).toEqual([]);
});

test.each([
  ["cri-o", ["capd's tests have run no cluster on an engine like cri-o 1.2.3"]],
  ["containerd", []],
])("on %s, `up` warns of the engine with %j", async (name, expected) => {
  const { session, ctx, engine } = await setUp(name);
  const warn = vi.fn<(fields: object, message: string) => void>();
  await warnOfHost(session, engine, {}, "a", { ...ctx, log: { ...ctx.log, warn } });
  const lines = warn.mock.calls.map(([, message]) => message.split("\n")[0]);
  expect(lines.filter((line) => line.includes("no cluster"))).toEqual(expected);
});
