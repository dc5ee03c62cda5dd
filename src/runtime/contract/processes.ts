import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { scope, type Context } from "../../base/context.js";
import { collect, lines } from "../../base/streams.js";
import { refused, same } from "./assertions.js";
import type { Topic } from "./case.js";
import type { Fixture } from "./fixture.js";

export const processes: Topic<Fixture> = {
  async "exec takes 1 MiB of input, keeps the two outputs apart and gives the true exit code"(fixture) {
    const { runtime, ctx, run } = fixture;
    const stdin = randomBytes(2 ** 20);
    const request = { argv: ["cat", "-", "/absent"], stdin };
    const { exitCode, stdout, stderr } = await runtime.exec(await run("a"), request, ctx);
    same(
      [exitCode, stdout.equals(stdin), stderr.toString()],
      [1, true, "cat: /absent: No such file or directory\n"],
    );
  },

  async "exec uses no shell, sees the container's environment, and needs it running"(fixture) {
    const { runtime, ctx, run, create } = fixture;
    const name = await run("a", { env: { GREETING: "a b=$c" } });
    const output = async (...argv: string[]): Promise<string> =>
      (await runtime.exec(name, { argv }, ctx)).stdout.toString();
    assert.equal(await output("echo", "$GREETING;", "*"), "$GREETING; *\n");
    assert.equal(await output("printenv", "GREETING"), "a b=$c\n");
    await refused(runtime.exec((await create("b")).name, { argv: ["echo"] }, ctx), "NotRunning");
  },

  async "exec ends if the process ignores its input, and fails if the input does"({ runtime, ctx, run }) {
    const name = await run("a");
    const { exitCode } = await runtime.exec(name, { argv: ["false"], stdin: Buffer.alloc(2 ** 23) }, ctx);
    assert.equal(exitCode, 1);
    const stdin = Readable.from(["half"]).map(() => Promise.reject(new Error("the source broke")));
    await assert.rejects(runtime.exec(name, { argv: ["cat"], stdin }, ctx), { message: /the source broke/ });
  },

  async "an abort ends a wait with its reason"({ runtime, ctx, run }) {
    const name = await run("a");
    const limited = (): Context => scope(ctx, { ms: 300, error: () => new Error("too long") });
    const reason = { message: /too long/ };
    await assert.rejects(runtime.exec(name, { argv: ["sleep", "600"] }, limited()), reason);
    await assert.rejects(runtime.logs(name, { from: "now", follow: true }, limited()).then(collect), reason);
  },

  async "logs hold the latest boot alone, and following them ends with the container"(fixture) {
    const { runtime, ctx, run, get, reaches } = fixture;
    const name = await run("a", { command: ["echo"], args: ['{"hello":1}'] });
    await reaches(name, "exited");
    const first = await get(name);
    // Several times, since the line may come before or after the engine has noted the start.
    for (let boot = 0; boot < 6; boot++) {
      await runtime.start(name, ctx);
      const followed = [];
      for await (const line of lines(await runtime.logs(name, { from: "boot", follow: true }, ctx)))
        followed.push(line);
      same(followed, ['{"hello":1}']);
      await reaches(name, "exited");
      const whole = await collect(await runtime.logs(name, { from: "boot" }, ctx));
      assert.equal(whole.toString(), '{"hello":1}\n');
    }
    assert.equal((await collect(await runtime.logs(name, { from: "now" }, ctx))).length, 0);
    assert.equal(first.exitCode, 0);
    assert.notEqual((await get(name)).startedAt, first.startedAt);
  },
};
