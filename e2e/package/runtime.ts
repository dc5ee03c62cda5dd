import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runtimeContract } from "../../src/runtime/index.js";
import { testServer } from "../../test/support/http.js";
import type { PackedProject } from "../support/packed.js";
import { run, start } from "../support/user.js";

const CASES = runtimeContract(() => undefined).length;
const CONSUMER = `
import { test } from "node:test";
import { createContext, FakeRuntime, runtimeContract, type ContainerRuntime } from "capd/runtime";

type Extra = Exclude<keyof FakeRuntime, keyof ContainerRuntime>;
export const promised: Record<Extra, 1> = { images: 1, registry: 1, busyPorts: 1, faults: 1, specOf: 1 };

export async function use(): Promise<Buffer> {
  using ctx = createContext({ timeoutMs: 1000 });
  const fake = new FakeRuntime();
  const runtime: ContainerRuntime = fake;
  for (const { name, run } of runtimeContract(() => ({ runtime, image: "i" }))) test(name, run);
  // @ts-expect-error
  fake.faults.fail("strat");
  // @ts-expect-error
  await runtime.create({ name: "a" }, ctx);
  const { stdout } = await runtime.exec("a", { argv: ["true"] }, ctx);
  // @ts-expect-error
  stdout satisfies string;
  return stdout;
}
`;

const asModule = (text) => text.replaceAll(/const (.*) = require\((.*)\)/g, "import $1 from $2");

export function runtimeCases(packed: PackedProject) {
  const { directory, path: project } = packed;
  /** With nothing of our environment, which may name a real engine. */
  const options = (env = {}) => ({ cwd: project, env: { HOME: directory, NO_COLOR: "1", ...env } });
  const node = (args: string[], env?: object) => run([process.execPath, ...args], options(env));
  const write = (name: string, text: string) => packed.write(name, text);

  test("the vitest example passes, from an ES module", async () => {
    const { stdout } = await node(["node_modules/vitest/vitest.mjs", "run", "fake.test.mts"]);
    expect(stdout).toMatch(/Tests +3 passed \(3\)/);
  });

  test("the node:test example passes every case, from CommonJS", async () => {
    const { stdout } = await node(["--test", "--test-reporter=tap", "adapter.test.cjs"]);
    expect(stdout).toContain(`# pass ${CASES}\n# fail 0\n`);
  });

  test("vitest takes the cases as node:test does", async () => {
    const example = readFileSync(join(project, "adapter.test.cjs"), "utf8");
    write("adapter.test.mjs", asModule(example.replace("node:test", "vitest")));
    const { stdout } = await node(["node_modules/vitest/vitest.mjs", "run", "adapter.test.mjs"]);
    expect(stdout).toContain(`${CASES} passed (${CASES})`);
  });

  test.each([
    ["with its default settings", "adapter.jest.test.cjs", [], (text) => text],
    ["for ES modules", "adapter.jest.test.mjs", ["--experimental-vm-modules"], asModule],
  ])("Jest %s takes the cases too", async (_, name, flags, convert) => {
    const example = readFileSync(join(project, "adapter.test.cjs"), "utf8");
    write(name, convert(example.replace("node:test", "@jest/globals")));
    const { stderr } = await node([...flags, "node_modules/jest/bin/jest.js", name]);
    expect(stderr).toContain(`${CASES} passed, ${CASES} total`);
  });

  test("the adapter's example has the right types", async () => {
    write("adapter.mts", asModule(readFileSync(join(project, "adapter.test.cjs"), "utf8")));
    expect((await packed.tsc("adapter.mts")).stdout).toBe("");
  });

  test("the example that lists containers does so and ends, or else names the remedy", async () => {
    const env = { CAPD_SOCKET: join(directory, "engine.sock") };
    expect(await start([process.execPath, "list.mjs"], options(env)).done).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^EngineUnavailable: .*no such socket\nStart Docker/),
    });
    const replies = {
      "/version": { ApiVersion: "1.45" },
      "/v1.45/info": { ServerVersion: "26.1.5" },
      "/v1.45/containers/json": [{ Id: "1" }],
      "/v1.45/containers/1/json": {
        Name: "/db",
        State: { Status: "paused" },
        Config: {},
        HostConfig: {},
        NetworkSettings: {},
      },
    };
    await testServer(
      ({ url }, response) => response.end(JSON.stringify(replies[url.split("?")[0]])),
      env.CAPD_SOCKET,
    );
    expect(await node(["list.mjs"], env)).toMatchObject({ stdout: "Docker 26.1.5\ndb paused\n", stderr: "" });
  });

  test("require and import give the same classes, and only CRI loads gRPC", async () => {
    const script = `
    const capd = require("capd/runtime");
    const grpc = () => Object.keys(require.cache).some((path) => path.includes("@grpc"));
    import("capd/runtime").then(async ({ CapdError }) => {
      const seen = { same: CapdError === capd.CapdError, imported: grpc() };
      for (const runtime of ["docker", "podman", "cri"]) {
        const engine = capd.findEngine({ runtime, socket: "absent.sock" });
        seen[runtime] = [await engine.connect(capd.createContext()).catch(({ code }) => code), grpc()];
      }
      console.log(JSON.stringify(seen));
    });`;
    write("loads.cjs", script);
    expect(JSON.parse((await node(["loads.cjs"])).stdout)).toEqual({
      same: true,
      imported: false,
      docker: ["EngineUnavailable", false],
      podman: ["EngineUnavailable", false],
      cri: ["EngineUnavailable", true],
    });
  });

  test.each(["consumer.mts", "consumer.cts"])(
    "%s has the right types, and our declarations check",
    async (name) => {
      write(name, CONSUMER);
      expect((await packed.tsc(name)).stdout).toBe("");
    },
  );

  test("the vitest example has the right types", async () => {
    expect((await packed.tsc("--skipLibCheck", "fake.test.mts")).stdout).toBe("");
  });

  test("the installed command starts, and finds the parts and packages that it loads later", async () => {
    const capd = ["node_modules/.bin/capd"];
    const env = { CAPD_SOCKET: join(directory, "absent.sock") };
    expect((await node([...capd, "--help"])).stdout).toContain("Usage: capd");
    write("secret.yaml", "{ apiVersion: v1, kind: Secret, metadata: { name: a } }");
    expect(
      await start([process.execPath, ...capd, "up", "-f", "secret.yaml"], options(env)).done,
    ).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("there is no Cluster in secret.yaml, only Secret (v1)"),
    });
  });
}
