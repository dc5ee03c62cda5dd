import fs, { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratch, testContext } from "../support/context.js";
import { dockerStub } from "../support/docker-stub.js";
import { testServer } from "../support/http.js";
import { lapse } from "../support/locks.js";
import { scope, uninterruptible, untilAborted } from "../../src/base/context.js";
import { KubeClient } from "../../src/kube/client.js";
import { connectionTo } from "../../src/kube/kubeconfig.js";
import { openRuntime } from "../../src/runtime/discover.js";
import { readPlacements, withPlacements } from "../../src/local/kubeconfig/record.js";
import { removeWhole, writeWhole } from "../../src/base/files.js";
import { isLocked, withLock } from "../../src/base/lock.js";

const LOST = { code: "LockLost", message: expect.stringContaining("has lost its lock") };

/** Runs `resumed` under a lock that another has taken over, written under and released. */
function overtaken(path, resumed) {
  const first = async (ctx) => {
    lapse(path);
    await withLock(path, (second) => writeWhole(path, "second", second), testContext());
    await resumed(ctx);
  };
  return withLock(path, first, testContext());
}

test.each([
  ["writes", (path, ctx) => writeWhole(path, "first", ctx)],
  ["removes", (path, ctx) => removeWhole(path, ctx)],
  ["writes uninterruptibly", (path, ctx) => writeWhole(path, "first", scope(uninterruptible(ctx)))],
  [
    "writes under a further lock",
    (path, ctx) => withLock(`${path}2`, (inner) => writeWhole(path, "first", inner), ctx),
  ],
  ["does nothing more", () => undefined],
])("one who has lost the lock and then %s fails, and changes nothing", async (_, act) => {
  const directory = scratch();
  const path = join(directory, "file");
  await expect(overtaken(path, (ctx) => act(path, ctx))).rejects.toMatchObject(LOST);
  expect([readdirSync(directory), readFileSync(path, "utf8")]).toEqual([["file"], "second"]);
});

test("no engine or API server hears from one who has lost the lock", async () => {
  const { socket } = await dockerStub(["etcd"]);
  const docker = await openRuntime({ runtime: "docker", socket });
  const cri = await openRuntime({ runtime: "cri", socket });
  const { url } = await testServer((_, response) => response.end());
  using client = new KubeClient(connectionTo({ server: url }));
  const calls = [
    (ctx) => docker.remove("etcd", ctx),
    (ctx) => cri.remove("etcd", ctx),
    (ctx) => client.transport.text({ method: "DELETE", path: "/" }, ctx),
  ];
  const errors = [];
  const resumed = async (ctx) => {
    for (const call of calls) await call(uninterruptible(ctx)).catch((error) => errors.push(error));
  };
  await expect(overtaken(join(scratch(), "file"), resumed)).rejects.toMatchObject(LOST);
  expect(errors).toMatchObject([LOST, LOST, LOST]);
  expect(await docker.find("etcd", testContext())).toBeDefined();
});

test("the lock of a successor outlasts the one who lost it", async () => {
  const path = join(scratch(), "file");
  const successor = testContext();
  let second = Promise.resolve();
  const first = () =>
    new Promise((taken) => {
      lapse(path);
      second = withLock(path, (ctx) => (taken(), untilAborted(ctx)), successor);
    });
  await expect(withLock(path, first, testContext())).rejects.toMatchObject(LOST);
  expect(await isLocked(path)).toBe(true);
  successor.abort();
  await second;
  expect(existsSync(`${path}.lock`)).toBe(false);
});

test("work that only waits is ended by the loss", async () => {
  const path = join(scratch(), "file");
  const work = (ctx) => (rmSync(`${path}.lock`, { recursive: true }), untilAborted(ctx));
  await expect(withLock(path, work, testContext())).rejects.toMatchObject(LOST);
});

test("a lock that is lost while it is being taken is reported as lost", async () => {
  const path = join(scratch(), "file");
  const { utimes } = fs;
  const spy = vi
    .spyOn(fs, "utimes")
    .mockImplementation((lock, atime, mtime, done) =>
      utimes(lock, atime, mtime, () => (rmSync(lock, { recursive: true }), done(null))),
    );
  onTestFinished(() => spy.mockRestore());
  const work = vi.fn<() => Promise<void>>();
  await expect(withLock(path, work, testContext())).rejects.toMatchObject(LOST);
  expect(work).not.toHaveBeenCalled();
});

test("a lock that has lapsed and that nobody took still holds", async () => {
  const path = join(scratch(), "file");
  await withLock(path, (ctx) => (lapse(path), writeWhole(path, "first", ctx)), testContext());
  expect([readFileSync(path, "utf8"), existsSync(`${path}.lock`)]).toEqual(["first", false]);
});

test("a new holder removes the drafts of earlier ones, and no other file", async () => {
  const directory = scratch();
  const others = ["file.new", "other.0123456789abcdef.new"];
  for (const name of ["file.0123456789abcdef.new", ...others]) writeFileSync(join(directory, name), "");
  await withLock(join(directory, "file"), async () => undefined, testContext());
  expect(readdirSync(directory)).toEqual(others);
});

test.each([[[]], [[{ plane: "p", namespace: "n", cluster: "first", files: [] }]]])(
  "the record of contexts is not set to %j by one who has lost its lock",
  async (stale) => {
    const home = scratch();
    const second = [{ plane: "p", namespace: "n", cluster: "second", files: [] }];
    const first = async (_, save) => {
      lapse(join(home, "contexts.json"));
      await withPlacements(home, (_, saveSecond) => saveSecond(second), testContext());
      await save(stale);
    };
    await expect(withPlacements(home, first, testContext())).rejects.toMatchObject(LOST);
    expect(await readPlacements(home)).toEqual(second);
  },
);
