import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch, testContext } from "../../../test/support/context.js";
import { criAt as at, serveCri as engine } from "../../../test/support/cri-engine.js";

// What a real engine cannot be made to say on demand. The contract suite has the rest.

const SPEC = { name: "a", image: "a:1", labels: {}, network: "capd" };

const USUAL = {
  Version: () => ({ runtimeName: "containerd", runtimeVersion: "v2.1.0" }),
  Status: () => ({}),
  ImageFsInfo: () => ({ imageFilesystems: [{ fsId: { mountpoint: "/var/lib/containerd/overlayfs" } }] }),
  ImageStatus: () => ({ image: { id: "1" } }),
  ListPodSandbox: () => ({}),
  ListContainers: () => ({}),
};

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

test("a pull names the image as a signature policy needs it", async () => {
  const pulled = [];
  const runtime = await engine({
    ImageStatus: () => ({}),
    PullImage: ({ image }) => void pulled.push(image),
  });
  await runtime.ensureImage("a:1", testContext());
  const image = "docker.io/library/a:1";
  expect(pulled).toEqual([{ image, userSpecifiedImage: image }]);
});

test("an image's id has one form, and only a malformed name makes an error count as absence", async () => {
  const idBy = async (ImageStatus) => (await engine({ ImageStatus })).imageId("a:1", testContext());
  for (const id of ["sha256:ab", "ab"]) expect(await idBy(() => ({ image: { id } }))).toBe("sha256:ab");
  expect(await idBy(() => Promise.reject(new Error("invalid reference format")))).toBeUndefined();
  await expect(idBy(() => Promise.reject(new Error("input/output error")))).rejects.toThrow("input/output");
});

test.each([
  ["containerd", undefined],
  ["cri-o", true],
])("%s is reported as untested: %s", async (runtimeName, untested) => {
  const runtime = await engine({ ...USUAL, Version: () => ({ runtimeName }) });
  expect((await runtime.info(testContext())).untested).toBe(untested);
});
