import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FakeClock, scratch, testContext } from "../../test/support/context.js";
import { testServer } from "../../test/support/http.js";
import { packagePath } from "../base/package.js";
import * as exported from "./index.js";

const { createContext, findEngine } = exported;
const read = (path: string) => readFileSync(packagePath(path), "utf8");

// A name may be added to these lists, and never taken out.
const VALUES =
  "CapdError FakeRuntime PortInUse createContext findEngine hasCode pullContract runtimeContract";
const TYPES = `Addresses Capabilities Clock Container ContainerRuntime ContainerSpec Context ContextOptions ContractCase
  Engine EngineInfo EngineOptions ErrorCode ExecRequest ExecResult FakeImage FakeProgram Faults FileEntry Labels
  LogOptions Logger Login Mount Network PublishedPort PullHarness RuntimeHarness Scope Subnet`;

test("capd/runtime exports these names and no others, and its page has each", () => {
  expect(Object.keys(exported).toSorted()).toEqual(VALUES.split(" "));
  const lists = [...read("src/runtime/index.ts").matchAll(/^export (?:type )?\{([^}]*)\}/gm)];
  const names = lists.flatMap(([, list]) => list.match(/\w+(?=\s*(,|$))/g));
  expect(new Set(names)).toEqual(new Set(`${VALUES} ${TYPES}`.split(/\s+/)));
  expect(names.filter((name) => !new RegExp(`\`(new )?${name}\\b`).test(read("docs/runtime.md")))).toEqual(
    [],
  );
});

test("docs/runtime.md shows each example as it is, and no other code", () => {
  const shown = [...read("docs/runtime.md").matchAll(/^```[jt]s\n(.*?)^```$/gms)].map(([, code]) => code);
  const files = readdirSync(packagePath("examples/runtime")).map((name) => read(`examples/runtime/${name}`));
  expect(shown.toSorted()).toEqual(files.toSorted());
});

test("a context ends at its deadline, with its parent, and when disposed of", async () => {
  const clock = new FakeClock();
  const parent = createContext({ clock });
  const [short, long, dropped] = [1000, 9000, 9000].map((timeoutMs) =>
    createContext({ ...parent, timeoutMs }),
  );
  dropped[Symbol.dispose]();
  await clock.advance(1000);
  expect(short.signal.reason).toMatchObject({ code: "Timeout", message: "the deadline of 1s has passed" });
  expect([long.signal.aborted, dropped.signal.aborted]).toEqual([false, true]);
  parent.abort("over");
  expect([long.signal.reason, clock.pending]).toEqual(["over", 0]);
});

test.each([0, -1, NaN, "5s"])("a timeoutMs of %s is refused", (timeoutMs) => {
  expect(() => createContext({ timeoutMs })).toThrow(`timeoutMs is ${timeoutMs}`);
});

test("Podman behind Docker's socket gets its own adapter, unless Docker was asked for", async () => {
  const socket = join(scratch(), "docker.sock");
  const version = { ApiVersion: "1.41", Version: "5.8.0", Components: [{ Name: "Podman Engine" }] };
  await testServer(({ url }, response) => {
    response.end(
      JSON.stringify(url === "/version" ? version : { host: { security: {} }, store: {}, version }),
    );
  }, socket);
  const [env, ctx] = [{ DOCKER_HOST: `unix://${socket}` }, testContext()];
  const engine = findEngine({ env });
  expect(engine).toMatchObject({ runtime: "docker", socket, origin: "DOCKER_HOST" });
  expect((await (await engine.connect(ctx)).info(ctx)).description).toBe("Podman 5.8.0");
  await expect(findEngine({ runtime: "docker", env }).connect(ctx)).rejects.toMatchObject({
    code: "EngineIncompatible",
  });
});

test("a missing socket is named with the option that gave it", async () => {
  const socket = join(scratch(), "absent.sock");
  await expect(findEngine({ socket, env: {} }).connect(testContext())).rejects.toThrow(
    `no container engine at ${socket} (the option \`socket\`): there is no such socket`,
  );
});
