import { expect, test, vi } from "vitest";
import { locateEngine } from "./discover.js";

// Root may open any file, so the sockets and their permissions are made up.
const sockets = vi.hoisted(() => new Map());
vi.mock("node:fs", async (original) => ({
  ...(await original()),
  existsSync: (path) => sockets.has(path),
  realpathSync: (path) => path,
  accessSync(path) {
    if (!sockets.get(path)) throw new Error("EACCES");
  },
}));

const [ROOTS, DOCKER, PODMAN] = ["/var/run/docker.sock", "/own/docker.sock", "/own/podman/podman.sock"];

test.each([
  [{ [ROOTS]: true, [PODMAN]: true }, ROOTS, "docker"],
  [{ [ROOTS]: false, [PODMAN]: true }, PODMAN, "podman"],
  [{ [ROOTS]: false, [DOCKER]: true, [PODMAN]: true }, DOCKER, "docker"],
  [{ "/run/podman/podman.sock": false }, "/run/podman/podman.sock", "podman"],
  [{}, ROOTS, "docker"],
])(
  "of the usual sockets, the first that the user may open wins, or else the first: %j",
  (found, socket, runtime) => {
    sockets.clear();
    for (const [path, permitted] of Object.entries(found)) sockets.set(path, permitted);
    expect(locateEngine({}, { HOME: "/absent", XDG_RUNTIME_DIR: "/own" })).toMatchObject({ socket, runtime });
  },
);
