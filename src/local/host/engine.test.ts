import { expect, test } from "vitest";
import { THIS_HOST } from "../../runtime/remote/host.js";
import { checkPlatform, checkRootless, recordOf, withMountPath } from "./engine.js";

const ALL = ["cpuset", "cpu", "io", "memory", "pids"];

test.each([
  [{ version: 1, controllers: ALL }, /its host has cgroup v1$/, "unified_cgroup_hierarchy"],
  [{ version: 2, controllers: ["memory", "pids"] }, /it has not been delegated cpu$/, "Delegate=yes"],
])("a rootless engine with %j is refused, and one that runs as root is not", (cgroups, message, remedy) => {
  expect(() => checkRootless({ rootless: true, cgroups })).toThrow(
    expect.objectContaining({
      message: expect.stringMatching(message),
      remedy: expect.stringContaining(remedy),
    }),
  );
  expect(() => checkRootless({ rootless: false, cgroups })).not.toThrow();
});

test("a rootless engine with a delegated cgroup v2 passes", () => {
  expect(() => checkRootless({ rootless: true, cgroups: { version: 2, controllers: ALL } })).not.toThrow();
});

test("Windows is told of WSL 2, and macOS of nothing", () => {
  expect(() => checkPlatform("win32")).toThrow(
    expect.objectContaining({ remedy: expect.stringContaining("WSL 2") }),
  );
  expect(checkPlatform("darwin")).toBeUndefined();
});

test("a socket's path that the user sets is recorded, and the adapter's own is not", () => {
  const engine = { info: { socketMountPath: "/guessed.sock" }, location: {}, host: THIS_HOST };
  expect(recordOf(withMountPath(engine, "unix:///run/a.sock")).socketMountPath).toBe("/run/a.sock");
  expect(recordOf(withMountPath(engine, "")).socketMountPath).toBeUndefined();
  expect(withMountPath({ ...engine, location: { runtime: "cri" } }, "/a").info).toBe(engine.info);
  expect(() => withMountPath(engine, "docker.sock")).toThrow("not an absolute path");
});
