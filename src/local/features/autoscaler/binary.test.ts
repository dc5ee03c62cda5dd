import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratch, testContext, until } from "../../../../test/support/context.js";
import { superviseBinary } from "./binary.js";

const STAYS = 'echo "pid $$ $1"; exec sleep 600';

function supervise(script) {
  const [ctx, path] = [testContext(), join(scratch(), "autoscaler")];
  const build = (body, mode = 0o755) => {
    writeFileSync(`${path}.new`, `#!/bin/sh\n${body}\n`, { mode });
    renameSync(`${path}.new`, path);
  };
  let text = "";
  const note = (data) => void (text += `${data}\n`);
  build(script);
  const done = superviseBinary(
    { path, args: ["--v=4"], env: process.env, output: note, announce: note },
    ctx,
  );
  const end = () => (ctx.abort(), done);
  onTestFinished(end);
  const pids = () => [...text.matchAll(/pid (\d+) --v=4/g)].map(([, pid]) => Number(pid));
  return { build, end, pids, says: (part) => until(() => expect(text).toContain(part)) };
}

function lives(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("a new build replaces the one that runs, and none outlives the end", async () => {
  const { build, end, pids } = supervise(STAYS);
  await until(() => expect(pids()).toHaveLength(1));
  build(STAYS);
  await until(() => expect(pids()).toHaveLength(2));
  expect(pids().map(lives)).toEqual([false, true]);
  await end();
  expect(pids().map(lives)).toEqual([false, false]);
});

test("a build that ends, or cannot be run, is reported and the next one is awaited", async () => {
  const { build, pids, says } = supervise("exit 3");
  await says("ended with code 3. Waiting for the file to change.");
  build(STAYS, 0o644);
  await says("cannot be run");
  build(STAYS);
  await until(() => expect(pids()).toHaveLength(1));
});
