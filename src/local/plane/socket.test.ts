import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../../test/support/context.js";
import { LABEL } from "../../base/labels.js";
import { hasStaleSocket } from "./socket.js";

test.each([
  ["the manager, from before the socket", {}, undefined, true],
  ["the manager, from after it", { startedAt: "2026-01-01T12:00:00.5Z" }, undefined, false],
  ["a manager that has ended", { state: "exited" }, undefined, false],
  ["another part", { labels: { [LABEL.part]: "etcd" } }, undefined, false],
  ["a manager in a virtual machine", {}, "/run/podman/podman.sock", false],
])("%s", async (_, changes, mountPath, stale) => {
  const socket = join(scratch(), "engine.sock");
  writeFileSync(socket, "");
  utimesSync(socket, new Date(), new Date("2026-01-01T12:00:00Z"));
  const engine = { location: { socket }, info: { socketMountPath: mountPath ?? socket } };
  const manager = {
    labels: { [LABEL.part]: "infrastructure-docker" },
    state: "running",
    startedAt: "2026-01-01T11:00:00Z",
  };
  expect(await hasStaleSocket(engine, { ...manager, ...changes })).toBe(stale);
});
