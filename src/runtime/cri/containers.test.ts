import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { testContext, until } from "../../../test/support/context.js";
import { criEngine } from "../../../test/support/cri-engine.js";

async function setUp(name) {
  const [engine, ctx] = [await criEngine(name), testContext()];
  const spec = { name: "a", image: "a:1", labels: {}, network: "capd", command: ["init"] };
  const create = (more = {}) => engine.runtime.create({ ...spec, ...more }, ctx);
  return { ...engine, ctx, create };
}

describe.each(["containerd", "cri-o"])("on %s", (name) => {
  test("an exec in a node gives its outputs apart and unchanged, and leaves no file", async () => {
    const { runtime, ctx, create, root } = await setUp(name);
    const { id } = await create({ access: "system" });
    await runtime.start("a", ctx);
    const script = "echo a; echo b >&2; exit 3";
    expect(await runtime.exec("a", { argv: ["sh", "-c", script] }, ctx)).toEqual({
      exitCode: 3,
      stdout: Buffer.from("a\n"),
      stderr: Buffer.from("b\n"),
    });
    const stdin = randomBytes(70_000);
    expect((await runtime.exec("a", { argv: ["cat"], stdin }, ctx)).stdout.equals(stdin)).toBe(true);
    expect((await runtime.exec("a", { argv: ["capd-absent"], stdin }, ctx)).exitCode).toBe(127);
    expect(readdirSync(`${root}/container-${id}/shared`)).toEqual(["files"]);
  });

  test("a removal leaves nothing, and no process for the engine to wait for", async () => {
    const { runtime, ctx, create, root, sandboxes, awaited } = await setUp(name);
    await create();
    await runtime.start("a", ctx);
    await runtime.remove("a", ctx);
    await runtime.removeVolume("data", ctx);
    expect([awaited, sandboxes.size, readdirSync(root)]).toEqual([[], 0, []]);
  });
});

test("behind a terminal, an exec runs no built-in of the shell and may open its outputs by name", async () => {
  const { runtime, ctx, create } = await setUp("cri-o");
  await create({ access: "system" });
  await runtime.start("a", ctx);
  const output = async (...argv) => String((await runtime.exec("a", { argv }, ctx)).stdout);
  expect(await output("echo", String.raw`a\tb`)).toBe("a\\tb\n");
  expect(await output("sh", "-c", "echo a; echo b >/dev/stdout")).toBe("a\nb\n");
});

test("output that the engine will not pass on has a code and a remedy", async () => {
  const { runtime, ctx, create } = await setUp("containerd");
  await create();
  await runtime.start("a", ctx);
  await expect(runtime.exec("a", { argv: ["head", "-c", "17M", "/dev/zero"] }, ctx)).rejects.toMatchObject({
    code: "OutputTooLarge",
    remedy: expect.stringContaining("16 MiB"),
  });
});

test("a start that is overtaken by another leaves that boot's files alone, and the next boot has none", async () => {
  const { runtime, ctx, create, root, answers, processes } = await setUp("containerd");
  const { id } = await create({ mounts: [{ type: "tmpfs", target: "/run" }] });
  const files = ["mount-0/socket", "logs/boot.log"].map((path) => `${root}/container-${id}/${path}`);
  const { ExecSync } = answers;
  answers.ExecSync = async (request) => {
    answers.ExecSync = ExecSync;
    await runtime.start("a", ctx);
    for (const file of files) writeFileSync(file, "");
    return ExecSync(request);
  };
  await runtime.start("a", ctx);
  expect(files.filter(existsSync)).toEqual(files);
  expect([...processes.values()].map(({ metadata }) => metadata.name)).toEqual(["helper", "main"]);
  await runtime.stop("a", ctx);
  await runtime.start("a", ctx);
  expect(files.filter(existsSync)).toEqual([]);
});

test("a start that finds another under way makes no second boot", async () => {
  const { runtime, ctx, create, answers, processes } = await setUp("containerd");
  await create();
  const { StartContainer, ListContainers } = answers;
  let second: Promise<void> | undefined;
  let looks = 0;
  answers.StartContainer = async (request) => {
    answers.StartContainer = StartContainer;
    answers.ListContainers = () => (looks++, ListContainers());
    second = runtime.start("a", ctx);
    await until(() => expect(looks).toBeGreaterThan(0));
    StartContainer(request);
  };
  await runtime.start("a", ctx);
  await second;
  const boots = [...processes.values()].filter(({ metadata }) => metadata.name === "main");
  expect(boots).toMatchObject([{ metadata: { attempt: 0 }, state: "CONTAINER_RUNNING" }]);
});

test("the files of a container whose sandbox was wiped are found and removed, and no others", async () => {
  const { runtime, ctx, create, root, wipe } = await setUp("cri-o");
  expect(await runtime.listOrphans(ctx)).toEqual([]);
  const lost = await create({ mounts: [{ type: "volume", name: "data", target: "/data" }] });
  await wipe();
  const live = await create();
  mkdirSync(`${root}/container-coming/logs`, { recursive: true });
  expect(await runtime.listOrphans(ctx)).toEqual([lost.id]);
  for (const id of [live.id, `${lost.id}/..`])
    await expect(runtime.removeOrphan(id, ctx)).rejects.toMatchObject({ code: "InvalidInput" });
  await runtime.removeOrphan(lost.id, ctx);
  expect(new Set(readdirSync(root))).toEqual(
    new Set([`container-${live.id}`, "container-coming", "volume-data"]),
  );
});
