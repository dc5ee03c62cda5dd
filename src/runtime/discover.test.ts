import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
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
    socket: "/4",
    origin: 'the Docker context "colima"',
    userLogins: expect.any(Function),
  });
  expect(locateEngine({}, { ...rest, DOCKER_CONTEXT: "default" }).socket).toBe("/5");
});

test("what we cannot use is refused by name, and never passed over", () => {
  expect(() => locateEngine({}, { DOCKER_HOST: "tcp://localhost:2375" })).toThrow(
    "DOCKER_HOST names an engine over tcp://",
  );
  expect(() => locateEngine({ runtime: "podman" }, {})).toThrow('the runtime "podman" is not supported');
  expect(() => locateEngine({}, { HOME: scratch(), DOCKER_CONTEXT: "gone" })).toThrow(
    "cannot read the current Docker context",
  );
});
