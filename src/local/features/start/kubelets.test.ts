import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FakeClock, scratch, testContext } from "../../../../test/support/context.js";
import { FakeEngine, NODE_IMAGE } from "../../../../test/support/fake-images.js";
import { launch } from "../../../network/launch.js";
import { hasNotReported, RESTART_IF_FAILED, restartFailedKubelet } from "./kubelets.js";

const node = (name, time) => ({
  metadata: { name },
  status: { conditions: [{ type: "Ready", status: "True", lastHeartbeatTime: `2026-01-01T${time}Z` }] },
});
const nodes = [node("waiting", "09:00:00"), node("back", "10:00:04"), { metadata: { name: "new" } }];

test.each([
  ["waiting", true],
  ["back", false],
  ["new", false],
  ["load-balancer", false],
])("the kubelet of the container %s is to be restarted: %s", (name, expected) => {
  expect(hasNotReported({ name, startedAt: "2026-01-01T10:00:00.123456789Z" }, nodes)).toBe(expected);
});

test.skipIf(process.platform === "win32").each([
  ["auto-restart", "--no-block restart kubelet\n"],
  ["running", ""],
  ["dead", ""],
])("a kubelet in the state %s gets %j", (state, expected) => {
  const root = scratch();
  const systemctl = `#!/bin/sh\nif [ "$1" = show ]; then echo ${state}; else echo "$*"; fi\n`;
  writeFileSync(join(root, "systemctl"), systemctl, { mode: 0o755 });
  const env = { PATH: `${root}:${process.env.PATH}` };
  expect(execFileSync("sh", ["-c", RESTART_IF_FAILED], { env, encoding: "utf8" })).toBe(expected);
});

test.each([
  ["boots", undefined, 1],
  ["fails to boot", "Freezing execution.\n", 0],
])("nothing is run early in a node that %s", async (_, log, expected) => {
  const [engine, ctx, execs] = [new FakeEngine(), testContext(new FakeClock()), []];
  engine.bootMs = 5000;
  engine.bootLog = () => log;
  engine.node.programs.sh = () => (execs.push(ctx.clock.now()), 0);
  await launch(engine, { spec: { name: "n", image: NODE_IMAGE, labels: {}, network: "net" } }, ctx);
  const restarting = restartFailedKubelet(engine, "n", ctx);
  await ctx.clock.advance(4999);
  expect(execs).toEqual([]);
  await ctx.clock.advance(1);
  await restarting;
  expect(execs).toHaveLength(expected);
});
