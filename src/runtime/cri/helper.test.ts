import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { scratch, testContext } from "../../../test/support/context.js";
import { testServer } from "../../../test/support/http.js";
import { Helper } from "./helper.js";
import { LogReader } from "./logs.js";

/** The helper's program in a real process, which gets its arguments as an exec would. */
function setUp() {
  const [directory, commands] = [scratch(), []];
  const exec = ([, ...args]) =>
    new Promise((resolve) => {
      commands.push(args.join(" "));
      execFile(process.execPath, args, { encoding: "buffer", maxBuffer: 2 ** 24 }, (error, stdout, stderr) =>
        resolve({ exitCode: error?.code ?? 0, stdout, stderr }),
      );
    });
  const at = (name) => join(directory, name);
  return { helper: new Helper(exec, at("key")), at, commands, ctx: testContext() };
}

test("files of any size go in and come out unchanged, with their modes", async () => {
  const { helper, at, ctx } = setUp();
  const large = randomBytes(2 ** 22 + 1);
  await helper.write(
    [
      {
        path: at("a b/large"),
        content: Readable.from([large.subarray(0, 7), large.subarray(7)]),
        mode: 0o600,
      },
      { path: at("a b/empty"), content: "", mode: 0o755 },
    ],
    ctx,
  );
  expect((await helper.read(at("a b/large"), ctx)).equals(large)).toBe(true);
  expect(await helper.read(at("a b/empty"), ctx)).toHaveLength(0);
  expect(["large", "empty"].map((name) => statSync(at(`a b/${name}`)).mode & 0o777)).toEqual([0o600, 0o755]);
  expect([await helper.read(at("absent"), ctx), await helper.read(at("a b"), ctx)]).toEqual([
    undefined,
    undefined,
  ]);
  const list = { do: "list", path: at("a b") } as const;
  expect(await helper.run([{ do: "remove", path: at("a b/large") }, list], ctx)).toEqual([null, ["/empty"]]);
});

test("a file is rewritten in place, and no command line tells what it holds or that it is the same", async () => {
  const { helper, at, ctx, commands } = setUp();
  writeFileSync(at("file"), "a longer text than the next");
  const { ino } = statSync(at("file"));
  for (const _ of [1, 2]) await helper.write([{ path: at("file"), content: "swordfish", mode: 0o600 }], ctx);
  expect([readFileSync(at("file"), "utf8"), statSync(at("file")).ino]).toEqual(["swordfish", ino]);
  expect(new Set(commands).size).toBe(3);
  for (const secret of ["swordfish", btoa("swordfish"), readFileSync(at("key"), "base64")])
    expect(commands.join()).not.toContain(secret);
});

test("a failure gives the system's reason", async () => {
  const { helper, at, ctx } = setUp();
  await expect(helper.write([{ path: at("key/below"), content: "", mode: 0o600 }], ctx)).rejects.toThrow(
    /files on the engine's host: E(EXIST|NOTDIR)/,
  );
});

test("a port is free unless something listens there in that protocol", async () => {
  const { helper, ctx } = setUp();
  const hostPort = (await testServer(() => {})).server.address().port;
  const probes = ["tcp", "udp"].map((protocol) => ({
    do: "isFree",
    hostIP: "127.0.0.1",
    hostPort,
    protocol,
  }));
  expect(await helper.run(probes, ctx)).toEqual([false, true]);
});

test("a log is read the same wherever it is cut", () => {
  const time = "2026-01-02T03:04:05.678Z";
  const log = Buffer.concat([
    Buffer.from(`${time} stdout F one\r\n${time} stderr F \n${time} stdout P tw`),
    Buffer.from([0xc3, 0x0a]),
    Buffer.from(`${time} stdout F `),
    Buffer.from([0xb6, 0x0a]),
  ]);
  for (let cut = 0; cut <= log.length; cut++) {
    const reader = new LogReader();
    expect(String(Buffer.concat([reader.take(log.subarray(0, cut)), reader.take(log.subarray(cut))]))).toBe(
      "one\r\n\ntwö\n",
    );
  }
});
