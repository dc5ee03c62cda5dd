import { readFileSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { FakeClock, scratch, testContext } from "../../../test/support/context.js";
import { testServer } from "../../../test/support/http.js";
import { locateEngine } from "../discover.js";
import { DockerApi, get } from "../docker/api.js";

/** Not `until`, which would move the fake timers. */
async function reached(condition: () => boolean, { signal }) {
  while (!condition()) await delay(10, undefined, { signal });
}

function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Puts an `ssh` on the PATH that relays to this port on loopback. Returns what counts those that run. */
function relayingSsh(port: number) {
  const directory = scratch();
  const pids = join(directory, "pids");
  const program = `#!${process.execPath}
require("node:fs").appendFileSync(${JSON.stringify(pids)}, process.pid + " ");
const socket = require("node:net").connect(${port}, "127.0.0.1").on("close", () => process.exit(0));
process.stdin.pipe(socket).pipe(process.stdout);`;
  writeFileSync(join(directory, "ssh"), program, { mode: 0o755 });
  vi.stubEnv("PATH", directory);
  onTestFinished(() => void vi.unstubAllEnvs());
  return () => readFileSync(pids, "utf8").trim().split(" ").map(Number).filter(isRunning).length;
}

/** Like Docker, it never closes an idle connection. The answer to /slow ends when the test says. */
async function engine(scheme: string) {
  const slow = [];
  const { server } = await testServer((request, response) => {
    if (!request.url.endsWith("/slow")) return response.end('{"ApiVersion":"1.45"}');
    response.write("[");
    return slow.push(() => response.end("]"));
  });
  server.keepAliveTimeout = 0;
  const sockets: Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket));
  const { port } = server.address();
  const processes = scheme === "ssh" ? relayingSsh(port) : () => 0;
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const api = new DockerApi(locateEngine({ socket: `${scheme}://127.0.0.1:${port}` }, {}));
  const ctx = testContext(new FakeClock());
  return {
    sockets,
    slow,
    ctx,
    ask: (path = "/info") => api.json(get(path), ctx),
    allClosed: () => reached(() => sockets.every(({ closed }) => closed) && processes() === 0, ctx),
  };
}

describe.each(["ssh", "tcp"])("over %s", (scheme) => {
  test("connections that lie idle are closed, and a later call opens another", async () => {
    const { sockets, ask, allClosed } = await engine(scheme);
    await Promise.all([ask(), ask()]);
    vi.advanceTimersByTime(5000);
    await allClosed();
    const opened = sockets.length;
    expect([await ask(), sockets.length]).toEqual([{ ApiVersion: "1.45" }, opened + 1]);
  });

  test("a connection is kept between calls, and for as long as an answer is silent", async () => {
    const { sockets, slow, ctx, ask } = await engine(scheme);
    await ask();
    vi.advanceTimersByTime(4000);
    const answer = ask("/slow");
    await reached(() => slow.length > 0, ctx);
    vi.advanceTimersByTime(3_600_000);
    slow[0]();
    expect([await answer, sockets.length]).toEqual([[], 1]);
  });
});

test("an idle ssh that the engine has ended is not used again", async () => {
  const { sockets, ask, allClosed } = await engine("ssh");
  await ask();
  sockets[0].end();
  await allClosed();
  expect([await ask(), sockets.length]).toEqual([{ ApiVersion: "1.45" }, 2]);
});
