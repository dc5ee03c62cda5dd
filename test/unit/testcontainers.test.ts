import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { getContainerRuntimeClient } from "testcontainers";
import { expect, onTestFinished, test, vi } from "vitest";
import { pinTestcontainers } from "../../e2e/support/testcontainers.js";
import { scratch } from "../support/context.js";

test("when the tests' engine does not answer, testcontainers tries no other", async () => {
  const home = scratch();
  writeFileSync(join(home, ".testcontainers.properties"), "tc.host=tcp://one.invalid:1");
  writeFileSync(join(home, "docker.sock"), "");
  const variables = { HOME: home, XDG_RUNTIME_DIR: home, DOCKER_HOST: "tcp://another.invalid:1" };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  // No connection is made, wherever it would lead.
  const tried = new Set();
  const connect = vi.spyOn(Socket.prototype, "connect").mockImplementation(function ([{ path, host }]) {
    tried.add(path ?? host);
    setImmediate(() => this.destroy(new Error("refused")));
    return Object.assign(this, { connecting: true });
  });
  onTestFinished(() => {
    connect.mockRestore();
    vi.unstubAllEnvs();
  });

  const socket = join(home, "engine.sock");
  pinTestcontainers(socket);
  await expect(getContainerRuntimeClient()).rejects.toThrow("Could not find a working container runtime");
  expect([...tried]).toEqual([socket]);
});
