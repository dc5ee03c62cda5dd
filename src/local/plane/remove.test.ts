import fs from "node:fs";
import { writeFile } from "node:fs/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { fakePlane } from "../../../test/support/fake-plane.js";
import { CapdError } from "../../base/errors.js";
import { LABEL } from "../../base/labels.js";
import { launch } from "../../network/launch.js";
import { statePath } from "../host/home.js";
import { withPlaneLock, writeState } from "../host/state.js";
import { awaitApiServer } from "./install.js";
import { Parts } from "./parts.js";
import { removePlane } from "./remove.js";
import { ensureApiServer } from "./servers.js";

vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  return { ...real, writeFile: vi.fn<typeof writeFile>(real.writeFile) };
});
// The fake engine runs no API server.
vi.mock("./install.js");

const failure = (code) => Object.assign(new Error(`${code}: no space left on device`), { code });

/** A plane with a cluster's node, beside another plane's. From then on no file can be written. */
async function onFullDisk(code) {
  const plane = await fakePlane();
  const { session, engine, state, ctx } = plane;
  const parts = new Parts(engine.runtime, state.id);
  const apiServer = await ensureApiServer(parts, state, ctx);
  await writeState(session.home, { ...state, apiServer, used: true }, ctx);
  engine.runtime.images.set("node", {});
  for (const [name, maker] of Object.entries({ ours: state.id, theirs: "other" })) {
    const labels = { [LABEL.cluster]: name, [LABEL.plane]: maker };
    await launch(engine.runtime, { spec: { name, image: "node", network: "capd", labels } }, ctx);
  }
  vi.mocked(awaitApiServer).mockRejectedValue(new CapdError("PlaneFailed", "no answer"));
  vi.mocked(writeFile).mockRejectedValue(failure(code));
  onTestFinished(() => void vi.mocked(writeFile).mockReset());
  const left = async () => ({
    files: fs.readdirSync(session.home),
    containers: (await engine.runtime.list({}, ctx)).map(({ name }) => name),
    volumes: [...engine.runtime.volumes.keys()],
  });
  return { ...plane, parts, left };
}

/** On most file systems a directory, such as a lock, takes a block too. */
function refuseDirectories() {
  const mkdir = vi.spyOn(fs, "mkdirSync").mockImplementation(() => {
    throw failure("ENOSPC");
  });
  onTestFinished(() => mkdir.mockRestore());
  return mkdir;
}

const GONE = { files: [], containers: ["theirs"], volumes: [] };

test.each(["ENOSPC", "EDQUOT"])("a plane is removed though every write fails with %s", async (code) => {
  const { session, engine, ctx, left } = await onFullDisk(code);
  expect(await removePlane(session, engine, ctx)).toBe(true);
  expect(await left()).toEqual(GONE);
});

test("and with no room for the lock, which any other work needs", async () => {
  const { session, engine, ctx, left } = await onFullDisk("ENOSPC");
  refuseDirectories();
  await expect(withPlaneLock(session, async () => undefined, ctx)).rejects.toThrow("no space left");
  await removePlane(session, engine, ctx);
  expect(await left()).toEqual(GONE);
});

test("and with no room on the engine to start the API server", async () => {
  const { session, engine, parts, ctx, left } = await onFullDisk("ENOSPC");
  await engine.runtime.stop(parts.nameOf("etcd"), ctx);
  vi.spyOn(engine.runtime, "start").mockRejectedValue(
    new CapdError("EngineError", "mkdir /x: no space left on device"),
  );
  await removePlane(session, engine, ctx);
  expect(await left()).toEqual(GONE);
});

test("a removal with no lock gives way to a command that finds room for one", async () => {
  const { session, engine, ctx, left } = await onFullDisk("ENOSPC");
  const mkdir = refuseDirectories();
  engine.runtime.before = () => {
    mkdir.mockRestore();
    fs.mkdirSync(`${statePath(session.home)}.lock`, { recursive: true });
  };
  await expect(removePlane(session, engine, ctx)).rejects.toThrow("has lost its lock");
  expect(await left()).toMatchObject({ files: ["plane.json", "plane.json.lock"], containers: { length: 4 } });
});

test("a write that fails for another reason ends the removal", async () => {
  const { session, engine, ctx, left } = await onFullDisk("EIO");
  await expect(removePlane(session, engine, ctx)).rejects.toThrow("cannot write");
  expect((await left()).containers).toContain("ours");
});
