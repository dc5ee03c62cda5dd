import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { expect, onTestFinished, test } from "vitest";
import { scratch, testContext } from "../../../test/support/context.js";
import { METHODS } from "./client.js";
import { CriRuntime } from "./runtime.js";

// What a real engine cannot be made to say on demand. The contract suite has the rest.

const at = (socket) => new CriRuntime({ runtime: "cri", socket, origin: "--socket" });
const SPEC = { name: "a", image: "a:1", labels: {}, network: "capd" };

const USUAL = {
  Version: () => ({ runtimeName: "containerd", runtimeVersion: "v2.1.0" }),
  Status: () => ({}),
  ImageFsInfo: () => ({ imageFilesystems: [{ fsId: { mountpoint: "/var/lib/containerd/overlayfs" } }] }),
  ImageStatus: () => ({ image: { id: "1" } }),
  ListPodSandbox: () => ({}),
  ListContainers: () => ({}),
};

/** Answers these calls and no others. One that throws gives its message. */
async function engine(answers, socket = join(scratch(), "cri.sock")) {
  const server = new Server();
  const handlers = Object.entries(answers).map(([name, answer]) => [
    name,
    ({ request }, reply) => {
      try {
        reply(null, answer(request));
      } catch (error) {
        reply({ code: 2, details: error.message });
      }
    },
  ]);
  server.addService(Object.fromEntries(METHODS), Object.fromEntries(handlers));
  await promisify(server.bindAsync.bind(server))(`unix:${socket}`, ServerCredentials.createInsecure());
  onTestFinished(() => server.forceShutdown());
  return at(socket);
}

/** Resolves to the sandbox that a create asks for. */
async function sandboxAskedOf(answers) {
  let asked;
  const RunPodSandbox = ({ config }) => {
    asked = config;
    throw new Error('failed to reserve sandbox name "a_capd_a_0": name "a_capd_a_0" is reserved for "1"');
  };
  const runtime = await engine({ ...USUAL, RunPodSandbox, ...answers });
  const spec = { ...SPEC, env: { TOKEN: "swordfish" } };
  await expect(runtime.create(spec, testContext())).rejects.toMatchObject({ code: "NameInUse" });
  return asked;
}

test("E2: a missing socket and a directory in its place are named, and the next call finds an engine that has come", async () => {
  const [socket, directory] = [join(scratch(), "cri.sock"), join(scratch(), "cri.sock")];
  mkdirSync(directory);
  await expect(at(directory).info(testContext())).rejects.toThrow("that is a directory, not a socket");
  const runtime = at(socket);
  await expect(runtime.info(testContext())).rejects.toMatchObject({
    code: "EngineUnavailable",
    message: `no container engine at ${socket} (--socket): there is no such socket`,
  });
  await engine(USUAL, socket);
  expect((await runtime.info(testContext())).description).toBe("containerd v2.1.0");
});

test("E6: an engine that does not serve runtime.v1 is told from one that is down", async () => {
  await expect((await engine({})).info(testContext())).rejects.toMatchObject({
    code: "EngineIncompatible",
    remedy: expect.stringContaining("disabled_plugins"),
  });
});

test("E5: a name that the engine has reserved is a clash, and the environment is in no annotation", async () => {
  const sandbox = await sandboxAskedOf({});
  expect(sandbox.logDirectory).toMatch(/^\/var\/lib\/containerd\/capd\/container-\w+\/logs$/);
  expect(JSON.stringify(sandbox)).not.toContain("swordfish");
});

test.each([
  [{}, "/capd"],
  [{ Status: () => ({ info: { config: '{"options":{"SystemdCgroup":true}}' } }) }, "system.slice"],
  [{ Version: () => ({ runtimeName: "cri-o" }) }, ""],
])("the parent cgroup is in the form of the engine's driver: %#", async (answers, parent) => {
  expect((await sandboxAskedOf(answers)).linux.cgroupParent).toBe(parent);
});

test("a kubelet's engine is refused", async () => {
  const pod = { metadata: { name: "etcd" }, annotations: { "kubernetes.io/config.source": "file" } };
  const runtime = await engine({ ...USUAL, ListPodSandbox: () => ({ items: [pod] }) });
  await expect(runtime.create(SPEC, testContext())).rejects.toThrow("a kubelet uses the engine");
});

test("what CRI cannot do is refused by name", async () => {
  const [runtime, ctx] = [await engine(USUAL), testContext()];
  const create = (spec) => runtime.create({ ...SPEC, ...spec }, ctx);
  for (const [call, words] of [
    [() => create({ addresses: { ipv4: "10.0.0.2" } }), "fixed addresses"],
    [() => create({ restart: true }), "restart"],
    [() => create({ openFiles: 1024 }), "open files"],
    [() => runtime.pause(), "pause"],
    [() => runtime.unpause(), "unpause"],
    [() => runtime.exportImage(), "export images"],
    [() => runtime.createNetwork(), "create networks"],
    [() => runtime.joinNetwork(), "one network"],
  ]) {
    await expect(call()).rejects.toMatchObject({
      code: "Unsupported",
      message: expect.stringContaining(words),
    });
  }
});
