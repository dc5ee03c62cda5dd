import { createHash } from "node:crypto";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../test/support/context.js";
import { locateEngine } from "./discover.js";

function homeWithContext(name, host) {
  const HOME = scratch();
  const meta = join(HOME, ".docker/contexts/meta", createHash("sha256").update(name).digest("hex"));
  mkdirSync(meta, { recursive: true });
  writeFileSync(join(meta, "meta.json"), JSON.stringify({ Endpoints: { docker: { Host: host } } }));
  writeFileSync(join(HOME, ".docker/config.json"), JSON.stringify({ currentContext: name }));
  return HOME;
}

test("the flag comes first, then our variable, Docker's, its context and Podman's", () => {
  const env = {
    CAPD_SOCKET: "/2",
    DOCKER_HOST: "unix:///3",
    HOME: homeWithContext("colima", "unix:///4"),
    CONTAINER_HOST: "unix:///5",
  };
  expect(locateEngine({ socket: "/1" }, env).socket).toBe("/1");
  expect(locateEngine({}, env).socket).toBe("/2");
  expect(locateEngine({}, { ...env, CAPD_SOCKET: "" }).socket).toBe("/3");
  const rest = { ...env, CAPD_SOCKET: "", DOCKER_HOST: "" };
  expect(locateEngine({}, rest)).toEqual({
    runtime: "docker",
    guessed: true,
    socket: "/4",
    origin: 'the Docker context "colima"',
    userLogins: expect.any(Function),
  });
  expect(locateEngine({}, { ...rest, DOCKER_CONTEXT: "default" }).socket).toBe("/5");
});

test("a runtime that is named takes its own settings, and no other's", () => {
  const env = {
    DOCKER_HOST: "unix:///d",
    CONTAINER_HOST: "unix:///p",
    CONTAINER_RUNTIME_ENDPOINT: "unix:///c",
  };
  const found = ["docker", "podman", "cri"].map((runtime) => locateEngine({ runtime }, env));
  expect(found.map(({ socket, guessed }) => [socket, guessed])).toEqual([
    ["/d", false],
    ["/p", false],
    ["/c", false],
  ]);
  expect(locateEngine({}, { ...env, CAPD_RUNTIME: "cri" }).socket).toBe("/c");
});

test("with none named, the socket suggests one", () => {
  const XDG_RUNTIME_DIR = scratch();
  const [real, link] = [join(XDG_RUNTIME_DIR, "podman/podman.sock"), join(XDG_RUNTIME_DIR, "link")];
  mkdirSync(join(XDG_RUNTIME_DIR, "podman"));
  writeFileSync(real, "");
  symlinkSync(real, link);
  const runtimeAt = (socket) => locateEngine({ socket }, {}).runtime;
  expect([link, "/run/x/containerd.sock", "/x/other"].map(runtimeAt)).toEqual(["podman", "cri", "docker"]);
  expect(locateEngine({ runtime: "podman" }, { XDG_RUNTIME_DIR }).socket).toBe(real);
});

test("the engine that was used before needs no flag, and yields to a setting of its own runtime", () => {
  const known = { runtime: "cri", socket: "/known", origin: "the plane" };
  const env = { HOME: scratch(), DOCKER_HOST: "unix:///d" };
  expect(locateEngine({}, env, known)).toMatchObject({ runtime: "cri", socket: "/known" });
  expect(locateEngine({ socket: "/known" }, env, known).runtime).toBe("cri");
  expect(locateEngine({ runtime: "docker" }, env, known).socket).toBe("/d");
  expect(locateEngine({}, env, { ...known, runtime: "docker" }).socket).toBe("/d");
});

test("TLS comes from Docker's variables, or from the context", () => {
  const DOCKER_HOST = "tcp://box:2376";
  const tlsOf = (env) => locateEngine({}, { HOME: "/home", ...env }).tls;
  expect(tlsOf({ DOCKER_HOST })).toBeUndefined();
  expect(tlsOf({ DOCKER_HOST, DOCKER_TLS_VERIFY: "1" })).toEqual({
    directory: "/home/.docker",
    verify: true,
  });
  expect(tlsOf({ DOCKER_HOST, DOCKER_TLS: "1", DOCKER_CERT_PATH: "/c" })).toEqual({
    directory: "/c",
    verify: false,
  });
  expect(tlsOf({ DOCKER_HOST: "ssh://box", DOCKER_TLS_VERIFY: "1" })).toBeUndefined();

  const HOME = homeWithContext("far", DOCKER_HOST);
  const directory = join(
    HOME,
    ".docker/contexts/tls",
    createHash("sha256").update("far").digest("hex"),
    "docker",
  );
  mkdirSync(directory, { recursive: true });
  expect(tlsOf({ HOME })).toEqual({ directory, verify: true });
});

test.each([
  [{ DOCKER_HOST: "npipe:////./pipe/docker" }, "DOCKER_HOST names an engine over npipe://"],
  [{ DOCKER_HOST: "tcp://" }, "DOCKER_HOST is not a valid tcp:// address"],
  [{ DOCKER_HOST: "ssh://me:hunter2@box" }, /^DOCKER_HOST holds a password$/],
  [{ CONTAINER_HOST: "ssh://box/run/podman.sock" }, "podman is not reached that way"],
  [{ CAPD_RUNTIME: "cri", CAPD_SOCKET: "tcp://box" }, "cri is not reached that way"],
  [{ CAPD_RUNTIME: "lxd" }, 'the runtime "lxd" is not supported'],
  [{ DOCKER_CONTEXT: "gone" }, "cannot read the current Docker context"],
])("%j is refused by name, and not passed over", (env, message) => {
  expect(() => locateEngine({}, { HOME: scratch(), ...env })).toThrow(message);
});
