import { expect, onTestFinished, test } from "vitest";
import { randomId } from "../../src/base/text.js";
import { ensureNetwork } from "../../src/network/networks.js";
import { createContext } from "../../src/runtime/index.js";

const port = (fields) => ({
  ports: [{ containerPort: 80, protocol: "tcp", hostIP: "127.0.0.1", hostPort: 0, ...fields }],
});
const tmpfs = (...targets) => ({ mounts: targets.map((target) => ({ type: "tmpfs", target })) });

/** What Docker does with odd input, and so the fake too. */
export function actsAsDocker(open: () => { runtime; image: string }) {
  async function setUp() {
    const [{ runtime, image }, ctx, id] = [open(), createContext(), `odd-${randomId().slice(0, 8)}`];
    await ensureNetwork(runtime, id, ctx);
    const list = () => runtime.list({ odd: id }, ctx);
    onTestFinished(async () => {
      for (const { name } of await list()) await runtime.remove(name, ctx);
      await runtime.removeVolume(id, ctx);
      await runtime.removeNetwork(id, ctx);
    });
    const base = { name: id, image, network: id, labels: { odd: id }, command: ["sleep", "600"] };
    return { runtime, ctx, id, list, create: (spec) => runtime.create({ ...base, ...spec }, ctx) };
  }

  test.each([
    ["a name with a space and a slash", { name: "a b/c" }],
    ["a name that begins with a dash", { name: "-a" }],
    ["a host port of 70000", port({ hostPort: 70_000 })],
    ["a container's port of 70000", port({ containerPort: 70_000 })],
    ["a relative target", tmpfs("data")],
    ["the target /", tmpfs("/")],
    ["one target twice", { mounts: [1, 2].map(() => ({ type: "volume", target: "/a" })) }],
    ["a relative source", { mounts: [{ type: "bind", source: "data", target: "/data" }] }],
    ["a volume's name with a slash", { mounts: [{ type: "volume", name: "a/b", target: "/data" }] }],
    ["a variable with no name", { env: { "": "a" } }],
    ["an address that is none", { addresses: { ipv4: "ten" } }],
  ])("%s is refused, and makes nothing", async (_, spec) => {
    const { create, list } = await setUp();
    await expect(create(spec)).rejects.toMatchObject({ code: "EngineError" });
    expect(await list()).toEqual([]);
  });

  test("the host port 0 is a free one for each container, while it runs", async () => {
    const { runtime, ctx, id, create, list } = await setUp();
    for (const name of [`${id}-a`, `${id}-b`]) {
      expect((await create({ name, ...port() })).ports).toEqual([]);
      await runtime.start(name, ctx);
    }
    const taken = (await list()).map(({ ports: [{ hostPort }] }) => hostPort);
    expect(new Set(taken.filter((each) => each > 1024)).size).toBe(2);
  });

  test("a volume that a container has is not removed", async () => {
    const { runtime, ctx, id, create } = await setUp();
    await create({ mounts: [{ type: "volume", name: id, target: "/data" }] });
    await expect(runtime.removeVolume(id, ctx)).rejects.toMatchObject({
      code: "EngineError",
      message: expect.stringContaining("in use"),
    });
  });
}
