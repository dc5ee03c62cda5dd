import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { scope, sleep } from "../../src/base/context.js";
import { collect, lines } from "../../src/base/streams.js";
import { randomId } from "../../src/base/text.js";
import { chooseAddresses } from "../../src/network/addresses.js";
import { launch } from "../../src/network/launch.js";
import { ensureNetwork } from "../../src/network/networks.js";
import { choosePorts } from "../../src/network/ports.js";
import type { ContainerRuntime } from "../../src/runtime/types.js";
import { rootContext, until } from "./context.js";

export interface Harness {
  runtime: ContainerRuntime;
  /** An image that is on the engine and holds sh, cat, cp, echo, false, mkdir, printenv and sleep. */
  image: string;
  /** Has another program of the engine's host take this port until the test ends. By default one of ours listens. */
  occupy?: (port: number) => unknown;
}

/** As process 1 it ignores a request to stop. */
const DEAF = ["sleep", "600"];

async function listenOn(port: number) {
  const server = createServer().listen(port, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
}

const sparePort = () => 19_000 + Math.floor(Math.random() * 1000);

/** What every `ContainerRuntime` has to do. */
export function runtimeContract(open: () => Harness | Promise<Harness>) {
  async function setUp() {
    const { runtime, image, occupy = listenOn } = await open();
    const ctx = rootContext();
    const id = `contract-${randomId().slice(0, 8)}`;
    const network = await ensureNetwork(runtime, id, ctx);
    onTestFinished(async () => {
      for (const { name } of await runtime.list({ contract: id }, ctx)) await runtime.remove(name, ctx);
      await runtime.removeVolume(id, ctx);
      if (runtime.capabilities.createNetwork)
        for (const name of [id, `a-${id}`]) await runtime.removeNetwork(name, ctx);
      ctx.abort();
    });
    const create = (name: string, spec = {}) =>
      runtime.create(
        {
          name: `${id}-${name}`,
          image,
          network: id,
          command: ["sh", "-c", "trap exit TERM; sleep 600 & wait"],
          ...spec,
          labels: { contract: id, ...spec.labels },
        },
        ctx,
      );
    const run = async (name: string, spec = {}) => {
      const container = await create(name, spec);
      await runtime.start(container.name, ctx);
      return container.name;
    };
    const exited = (name: string) =>
      until(async () => expect((await runtime.find(name, ctx)).state).toBe("exited"));
    /** Whether the engine lacks this capability. If so, it has to refuse the call, and to make nothing. */
    const lacks = async (capability: string, call: () => Promise<unknown>) => {
      if (runtime.capabilities[capability]) return false;
      const before = await runtime.list({ contract: id }, ctx);
      await expect(call()).rejects.toMatchObject({ code: "Unsupported", remedy: expect.any(String) });
      expect(await runtime.list({ contract: id }, ctx)).toHaveLength(before.length);
      return true;
    };
    return { runtime, image, ctx, id, network, create, run, exited, lacks, occupy };
  }

  test("reports the engine's size and platform", async () => {
    const { runtime, ctx } = await setUp();
    const { cpus, memoryBytes, architecture, socketMountPath } = await runtime.info(ctx);
    expect(cpus).toBeGreaterThan(0);
    expect(memoryBytes).toBeGreaterThan(2 ** 28);
    expect(["amd64", "arm64", "s390x", "ppc64le"]).toContain(architecture);
    expect(socketMountPath).toMatch(/^\//);
  });

  test("a container is created, runs, stops and goes, and each step may be repeated", async () => {
    const { runtime, ctx, create, image } = await setUp();
    const { name, ...created } = await create("a", { command: DEAF, labels: { note: 'a=b, "c"\n$d' } });
    expect(created).toMatchObject({ state: "created", image, labels: { note: 'a=b, "c"\n$d' } });
    expect(created.startedAt).toBeUndefined();
    for (const [step, state] of [
      ["start", "running"],
      ["stop", "exited"],
      ["remove", undefined],
    ]) {
      await runtime[step](name, ctx);
      await runtime[step](name, ctx);
      expect((await runtime.find(name, ctx))?.state).toBe(state);
    }
    await expect(runtime.start(name, ctx)).rejects.toMatchObject({ code: "NotFound" });
  });

  test("a name in use and a missing image have codes of their own", async () => {
    const { runtime, ctx, create } = await setUp();
    await create("a");
    await expect(create("a")).rejects.toMatchObject({ code: "NameInUse" });
    const image = "localhost:1/capd/absent:1";
    await expect(create("b", { image })).rejects.toMatchObject({ code: "ImageUnavailable" });
    await expect(runtime.ensureImage(image, ctx)).rejects.toMatchObject({
      code: "ImageUnavailable",
      message: expect.stringContaining(image),
    });
  });

  test("an image that is there is not pulled, and can be exported", async () => {
    const { runtime, ctx, image, lacks } = await setUp();
    await runtime.ensureImage(image, ctx, () => expect.unreachable("it pulled"));
    if (await lacks("exportImage", () => runtime.exportImage(image, ctx))) return;
    const archive = await collect(await runtime.exportImage(image, ctx));
    expect(archive.subarray(257, 262).toString()).toBe("ustar");
    expect(archive.includes("manifest.json")).toBe(true);
  });

  test("find and remove take whole names only, and list takes every label", async () => {
    const { runtime, ctx, create, id } = await setUp();
    const a = await create("a", { labels: { colour: "red" } });
    const ab = await create("ab", { labels: { colour: "blue" } });
    await create("c");
    for (const part of [id, a.id.slice(0, 12)]) {
      expect(await runtime.find(part, ctx)).toBeUndefined();
      await runtime.remove(part, ctx);
    }
    const names = async (labels) =>
      (await runtime.list({ contract: id, ...labels }, ctx)).map(({ name }) => name).toSorted();
    expect(await names({ colour: true })).toEqual([a.name, ab.name]);
    expect(await names({ colour: "red" })).toEqual([a.name]);
  });

  test("exec takes 1 MiB of input, keeps the two outputs apart and gives the true exit code", async () => {
    const { runtime, ctx, run } = await setUp();
    const stdin = randomBytes(2 ** 20);
    const { exitCode, stdout, stderr } = await runtime.exec(
      await run("a"),
      { argv: ["cat", "-", "/absent"], stdin },
      ctx,
    );
    expect([exitCode, stdout.equals(stdin), stderr.toString()]).toEqual([
      1,
      true,
      "cat: /absent: No such file or directory\n",
    ]);
  });

  test("exec uses no shell, sees the container's environment, and needs it running", async () => {
    const { runtime, ctx, run, create } = await setUp();
    const name = await run("a", { env: { GREETING: "a b=$c" } });
    const output = async (...argv) => (await runtime.exec(name, { argv }, ctx)).stdout.toString();
    expect(await output("echo", "$GREETING;", "*")).toBe("$GREETING; *\n");
    expect(await output("printenv", "GREETING")).toBe("a b=$c\n");
    await expect(runtime.exec((await create("b")).name, { argv: ["echo"] }, ctx)).rejects.toMatchObject({
      code: "NotRunning",
    });
  });

  test("exec ends if the process ignores its input, and fails if the input does", async () => {
    const { runtime, ctx, run } = await setUp();
    const name = await run("a");
    expect((await runtime.exec(name, { argv: ["false"], stdin: Buffer.alloc(2 ** 23) }, ctx)).exitCode).toBe(
      1,
    );
    const stdin = Readable.from(["half"]).map(() => Promise.reject(new Error("the source broke")));
    await expect(runtime.exec(name, { argv: ["cat"], stdin }, ctx)).rejects.toThrow("the source broke");
  });

  test("an abort ends a wait with its reason", async () => {
    const { runtime, ctx, run } = await setUp();
    const name = await run("a");
    const limited = () => scope(ctx, { ms: 300, error: () => new Error("too long") });
    await expect(runtime.exec(name, { argv: ["sleep", "600"] }, limited())).rejects.toThrow("too long");
    await expect(runtime.logs(name, { from: "now", follow: true }, limited()).then(collect)).rejects.toThrow(
      "too long",
    );
  });

  test("files go in before and after the start, into a volume too, and come out unchanged", async () => {
    const { runtime, ctx, create } = await setUp();
    const { name } = await create("a", { mounts: [{ type: "volume", target: "/data" }] });
    const content = randomBytes(70_000);
    await runtime.putFiles(name, [{ path: "/data/new dir/é.bin", content, mode: 0o600 }], ctx);
    await runtime.start(name, ctx);
    await runtime.putFiles(name, [{ path: "/etc/later", content: "", mode: 0o644 }], ctx);
    expect(
      (await runtime.exec(name, { argv: ["cat", "/data/new dir/é.bin"] }, ctx)).stdout.equals(content),
    ).toBe(true);
    expect((await runtime.getFile(name, "/data/new dir/é.bin", ctx)).equals(content)).toBe(true);
    expect(await runtime.getFile(name, "/etc/later", ctx)).toHaveLength(0);
    expect(await runtime.getFile(name, "/etc/absent", ctx)).toBeUndefined();
    await expect(runtime.getFile(`${name}-not`, "/etc/later", ctx)).rejects.toMatchObject({
      code: "NotFound",
    });
    await expect(
      runtime.putFiles(name, [{ path: "/a/../b", content, mode: 0o600 }], ctx),
    ).rejects.toMatchObject({ code: "InvalidInput" });
  });

  test("logs hold the latest boot alone, and following them ends with the container", async () => {
    const { runtime, ctx, run, exited } = await setUp();
    const name = await run("a", { command: ["echo"], args: ['{"hello":1}'] });
    await exited(name);
    const first = await runtime.find(name, ctx);
    // Several times, since the line may come before or after the engine has noted the start.
    for (let boot = 0; boot < 6; boot++) {
      await runtime.start(name, ctx);
      const followed = [];
      for await (const line of lines(await runtime.logs(name, { from: "boot", follow: true }, ctx)))
        followed.push(line);
      expect(followed).toEqual(['{"hello":1}']);
      await exited(name);
      expect((await collect(await runtime.logs(name, { from: "boot" }, ctx))).toString()).toBe(
        '{"hello":1}\n',
      );
    }
    expect(await collect(await runtime.logs(name, { from: "now" }, ctx))).toHaveLength(0);
    expect(first.exitCode).toBe(0);
    expect((await runtime.find(name, ctx)).startedAt).not.toBe(first.startedAt);
  });

  test("changes name a container at each step of its life", async () => {
    const { runtime, ctx, create, id } = await setUp();
    const changes = await runtime.changes(ctx);
    let state = "unseen";
    void (async () => {
      for await (const name of changes)
        if (name === `${id}-a`) state = (await runtime.find(name, ctx))?.state ?? "gone";
    })().catch(() => {});
    const { name } = await create("a");
    await until(() => expect(state).toBe("created"));
    await runtime.start(name, ctx);
    await until(() => expect(state).toBe("running"));
    await runtime.remove(name, ctx);
    await until(() => expect(state).toBe("gone"));
  });

  test("ports hold in every state, and a clash has a code of its own", async () => {
    const { runtime, ctx, create, run } = await setUp();
    const ports = [{ containerPort: 80, protocol: "tcp", hostIP: "127.0.0.1", hostPort: sparePort() }];
    const { name, ...created } = await create("a", { ports });
    expect(created.ports).toEqual(ports);
    await runtime.start(name, ctx);
    expect(await runtime.find(name, ctx)).toMatchObject({ ports, addresses: { ipv4: expect.any(String) } });
    await expect(run("b", { ports })).rejects.toMatchObject({
      code: "PortInUse",
      hostPort: ports[0].hostPort,
    });
    await runtime.stop(name, ctx);
    expect((await runtime.find(name, ctx)).ports).toEqual(ports);
  });

  test("fixed addresses hold in every state, and a clash has a code of its own", async () => {
    const { runtime, ctx, create, run, network, lacks } = await setUp();
    if (await lacks("stableAddresses", () => create("a", { addresses: { ipv4: "10.0.0.2" } }))) return;
    const addresses = chooseAddresses(network, { seed: 1, taken: [] });
    const { name, ...created } = await create("a", { addresses });
    expect(created.addresses).toEqual(addresses);
    expect(await runtime.networkMembers(network.name, ctx)).toEqual([addresses]);
    await runtime.start(name, ctx);
    expect((await runtime.find(name, ctx)).addresses).toEqual(addresses);
    await expect(run("b", { addresses })).rejects.toMatchObject({ code: "AddressInUse" });
    await runtime.stop(name, ctx);
    expect((await runtime.find(name, ctx)).addresses).toEqual(addresses);
  });

  test("a container that ends is started again if it asks for that, unless it was stopped", async () => {
    const { runtime, ctx, run, lacks } = await setUp();
    const spec = { restart: true, command: ["sleep", "1"] };
    if (await lacks("restartPolicy", () => run("a", spec))) return;
    const name = await run("a", spec);
    const { startedAt } = await runtime.find(name, ctx);
    await until(async () => expect((await runtime.find(name, ctx)).startedAt).not.toBe(startedAt));
    await runtime.stop(name, ctx);
    await sleep(1500, ctx);
    expect((await runtime.find(name, ctx)).state).toBe("exited");
  });

  test("a container gets the limit of open files that it asks for", async () => {
    const { runtime, ctx, run, lacks } = await setUp();
    const spec = { openFiles: 1234 };
    if (await lacks("fileLimits", () => run("a", spec))) return;
    const { stdout } = await runtime.exec(await run("a", spec), { argv: ["cat", "/proc/1/limits"] }, ctx);
    expect(stdout.toString()).toMatch(/Max open files +1234 +1234/);
  });

  test("a container's cgroup has the limits that it asks for, and bad ones make nothing", async () => {
    const { runtime, ctx, run, create, id } = await setUp();
    for (const limits of [{ cpus: 0 }, { memoryBytes: -1 }])
      await expect(create("a", { limits })).rejects.toMatchObject({ code: "InvalidInput" });
    expect(await runtime.list({ contract: id }, ctx)).toEqual([]);
    const memoryBytes = 64 * 2 ** 20;
    const name = await run("a", { limits: { cpus: 0.5, memoryBytes } });
    const read = async (...files) => {
      const argv = ["cat", ...files.map((file) => `/sys/fs/cgroup/${file}`)];
      return (await runtime.exec(name, { argv }, ctx)).stdout.toString().trim().replace("\n", " ");
    };
    // Each pair is cgroup v2's name and v1's.
    expect(await read("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")).toBe("50000 100000");
    expect(await read("memory.max", "memory/memory.limit_in_bytes")).toBe(`${memoryBytes}`);
    // A kernel that does not count swap has neither file.
    expect(["0", ""]).toContain(await read("memory.swap.max"));
    expect([`${memoryBytes}`, ""]).toContain(await read("memory/memory.memsw.limit_in_bytes"));
  });

  test("a container is paused and unpaused within one boot, and each step may be repeated", async () => {
    const { runtime, ctx, run, lacks } = await setUp();
    const name = await run("a");
    if (await lacks("pause", () => runtime.pause(name, ctx))) {
      await lacks("pause", () => runtime.unpause(name, ctx));
      return;
    }
    const before = await runtime.find(name, ctx);
    const changes = await runtime.changes(ctx);
    let seen;
    void (async () => {
      for await (const changed of changes)
        if (changed === name) seen = (await runtime.find(name, ctx))?.state;
    })().catch(() => {});
    await runtime.pause(name, ctx);
    await runtime.pause(name, ctx);
    expect(await runtime.find(name, ctx)).toEqual({ ...before, state: "paused" });
    await until(() => expect(seen).toBe("paused"));
    await expect(runtime.exec(name, { argv: ["echo"] }, ctx)).rejects.toMatchObject({ code: "NotRunning" });
    await runtime.unpause(name, ctx);
    await runtime.unpause(name, ctx);
    expect(await runtime.find(name, ctx)).toEqual(before);
    await until(() => expect(seen).toBe("running"));
    expect((await runtime.exec(name, { argv: ["echo"] }, ctx)).exitCode).toBe(0);
  });

  test("a paused container can be stopped and removed, and a stopped one cannot be paused", async () => {
    const { runtime, ctx, create, lacks } = await setUp();
    const { name } = await create("a");
    if (await lacks("pause", () => runtime.pause(name, ctx))) return;
    for (const state of ["created", "exited"]) {
      await expect(runtime.pause(name, ctx)).rejects.toMatchObject({ code: "NotRunning" });
      await runtime.unpause(name, ctx);
      expect((await runtime.find(name, ctx)).state).toBe(state);
      await runtime.start(name, ctx);
      await runtime.pause(name, ctx);
      await runtime[state === "created" ? "stop" : "remove"](name, ctx);
    }
    expect(await runtime.find(name, ctx)).toBeUndefined();
    for (const step of ["pause", "unpause"])
      await expect(runtime[step](name, ctx)).rejects.toMatchObject({ code: "NotFound" });
  });

  test("a named volume outlives its container, until it is removed itself", async () => {
    const { runtime, ctx, run, id } = await setUp();
    const next = () => run("a", { mounts: [{ type: "volume", name: id, target: "/data" }] });
    const name = await next();
    await runtime.putFiles(name, [{ path: "/data/kept", content: "yes", mode: 0o644 }], ctx);
    await runtime.remove(name, ctx);
    expect((await runtime.getFile(await next(), "/data/kept", ctx)).toString()).toBe("yes");
    await runtime.remove(name, ctx);
    await runtime.removeVolume(id, ctx);
    expect(await runtime.getFile(await next(), "/data/kept", ctx)).toBeUndefined();
  });

  test.each(["created", "running", "exited"])(
    "a container that is %s joins a further network, and keeps its first",
    async (state) => {
      const { runtime, ctx, create, network, id, lacks } = await setUp();
      if (await lacks("createNetwork", () => runtime.joinNetwork(`${id}-a`, `a-${id}`, ctx))) return;
      // Its name sorts first, which is how Docker would choose between the two.
      const further = (await runtime.createNetwork({ name: `a-${id}`, labels: {}, subnets: [] }, ctx)).name;
      const addresses = chooseAddresses(network, { seed: 1, taken: [] });
      const ports = [{ containerPort: 53, protocol: "udp", hostIP: "127.0.0.1", hostPort: sparePort() }];
      const command = state === "exited" ? ["echo"] : ["sleep", "600"];
      const { name, networks } = await create("a", { addresses, ports, command });
      expect(networks).toEqual([id]);
      if (state !== "created") await runtime.start(name, ctx);
      await until(async () => expect((await runtime.find(name, ctx)).state).toBe(state));
      await expect(runtime.joinNetwork(name, `${id}-absent`, ctx)).rejects.toMatchObject({
        code: "NotFound",
      });
      await expect(runtime.joinNetwork(`${name}-not`, further, ctx)).rejects.toMatchObject({
        code: "NotFound",
      });

      const changes = await runtime.changes(ctx);
      let seen;
      void (async () => {
        for await (const changed of changes)
          if (changed === name) seen = (await runtime.find(name, ctx))?.networks;
      })().catch(() => {});
      await Promise.all([1, 2].map(() => runtime.joinNetwork(name, further, ctx)));
      for (const again of [further, id]) await runtime.joinNetwork(name, again, ctx);
      await until(() => expect(seen).toEqual([id, further]));
      const expected = { networks: [id, further], addresses, ports };
      expect(await runtime.find(name, ctx)).toMatchObject({ ...expected, state });
      await runtime.start(name, ctx);
      expect(await runtime.find(name, ctx)).toMatchObject(expected);
      expect(await runtime.networkMembers(further, ctx)).toHaveLength(1);
    },
  );

  test("a fixed host port serves one container for each protocol, and its clash is named", async () => {
    const { runtime, ctx, image, id } = await setUp();
    const hostPort = sparePort();
    const start = (name, protocol) => {
      const spec = {
        name: `${id}-${name}`,
        image,
        network: id,
        command: ["sleep", "600"],
        labels: { contract: id },
      };
      return launch(runtime, { spec, publish: [81, { containerPort: 80, hostPort, protocol }] }, ctx);
    };
    await start("a", "tcp");
    await start("b", "udp");
    await expect(start("c", "tcp")).rejects.toMatchObject({
      code: "PortInUse",
      retryable: true,
      message: `cannot start ${id}-c: the host port 127.0.0.1:${hostPort}/tcp is in use`,
    });
    expect(await runtime.list({ contract: id }, ctx)).toHaveLength(2);
  });

  test("E3: a port of our choice that another program has taken gives exactly one container, on another", async () => {
    const { runtime, ctx, image, id, occupy } = await setUp();
    const spec = { name: `${id}-a`, image, network: id, command: DEAF, labels: { contract: id } };
    const [{ hostPort }] = choosePorts([80], [spec.name, 1]);
    await occupy(hostPort);
    const { ports } = await launch(runtime, { spec, publish: [80] }, ctx);
    expect(ports).toEqual(choosePorts([80], [spec.name, 2]));
    expect(await runtime.list({ contract: id }, ctx)).toMatchObject([{ state: "running" }]);
  });

  test("networks are found by name and label, refuse a clash, and may be removed twice", async () => {
    const { runtime, ctx, network, id, lacks } = await setUp();
    expect(await runtime.findNetwork(id, ctx)).toEqual(network);
    if (await lacks("createNetwork", () => runtime.createNetwork(network, ctx))) return;
    await expect(runtime.createNetwork({ name: id, labels: {}, subnets: [] }, ctx)).rejects.toMatchObject({
      code: "NameInUse",
    });
    const other = { name: `${id}-other`, labels: { contract: id }, subnets: network.subnets };
    await expect(runtime.createNetwork(other, ctx)).rejects.toMatchObject({ code: "AddressInUse" });
    const made = await runtime.createNetwork({ ...other, subnets: [] }, ctx);
    expect(await runtime.listNetworks({ contract: id }, ctx)).toEqual([made]);
    await runtime.removeNetwork(other.name, ctx);
    await runtime.removeNetwork(other.name, ctx);
    expect(await runtime.findNetwork(other.name, ctx)).toBeUndefined();
  });
}
