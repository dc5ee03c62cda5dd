import assert from "node:assert/strict";
import { sleep } from "../../base/context.js";
import { like, refused, same, until } from "./assertions.js";
import type { Topic } from "./case.js";
import { DEAF, type Fixture } from "./fixture.js";

export const lifecycle: Topic<Fixture> = {
  async "a container is created, runs, stops and goes, and each step may be repeated"(fixture) {
    const { runtime, ctx, create, image, id } = fixture;
    const { name, ...created } = await create("a", { command: DEAF, labels: { note: 'a=b, "c"\n$d' } });
    like(created, { state: "created", image, labels: { note: 'a=b, "c"\n$d' } });
    same([name, created.startedAt], [`${id}-a`, undefined]);
    for (const [step, state] of [
      ["start", "running"],
      ["stop", "exited"],
      ["remove", undefined],
    ] as const) {
      await runtime[step](name, ctx);
      await runtime[step](name, ctx);
      assert.equal((await runtime.find(name, ctx))?.state, state);
    }
    await refused(runtime.start(name, ctx), "NotFound");
  },

  async "find and remove take whole names only, and list takes every label"({ runtime, ctx, create, id }) {
    const a = await create("a", { labels: { colour: "red" } });
    const ab = await create("ab", { labels: { colour: "blue" } });
    await create("c");
    for (const part of [id, a.id.slice(0, 12)]) {
      assert.equal(await runtime.find(part, ctx), undefined);
      await runtime.remove(part, ctx);
    }
    const names = async (colour: string | true): Promise<string[]> =>
      (await runtime.list({ contract: id, colour }, ctx)).map(({ name }) => name).toSorted();
    same(await names(true), [a.name, ab.name]);
    same(await names("red"), [a.name]);
  },

  async "changes name a container at each step of its life"({ runtime, ctx, create, id, watch }) {
    const seen = await watch(`${id}-a`);
    const { name } = await create("a");
    await until(() => assert.equal(seen().state, "created"), ctx);
    await runtime.start(name, ctx);
    await until(() => assert.equal(seen().state, "running"), ctx);
    await runtime.remove(name, ctx);
    await until(() => assert.equal(seen().state, "gone"), ctx);
  },

  async "a container that ends is started again if it asks for that, unless it was stopped"(fixture) {
    const { runtime, ctx, run, get, lacks } = fixture;
    const spec = { restart: true, command: ["sleep", "1"] };
    if (await lacks("restartPolicy", () => run("a", spec))) return;
    const name = await run("a", spec);
    const { startedAt } = await get(name);
    await until(async () => assert.notEqual((await get(name)).startedAt, startedAt), ctx);
    await runtime.stop(name, ctx);
    await sleep(1500, ctx);
    assert.equal((await get(name)).state, "exited");
  },

  async "a container is paused and unpaused within one boot, and each step may be repeated"(fixture) {
    const { runtime, ctx, run, get, watch, lacks } = fixture;
    const name = await run("a");
    if (await lacks("pause", () => runtime.pause(name, ctx))) {
      await lacks("pause", () => runtime.unpause(name, ctx));
      return;
    }
    const before = await get(name);
    const seen = await watch(name);
    await runtime.pause(name, ctx);
    await runtime.pause(name, ctx);
    same(await get(name), { ...before, state: "paused" });
    await until(() => assert.equal(seen().state, "paused"), ctx);
    await refused(runtime.exec(name, { argv: ["echo"] }, ctx), "NotRunning");
    await runtime.unpause(name, ctx);
    await runtime.unpause(name, ctx);
    same(await get(name), before);
    await until(() => assert.equal(seen().state, "running"), ctx);
    assert.equal((await runtime.exec(name, { argv: ["echo"] }, ctx)).exitCode, 0);
  },

  async "a paused container can be stopped and removed, and a stopped one cannot be paused"(fixture) {
    const { runtime, ctx, create, get, lacks } = fixture;
    const { name } = await create("a");
    if (await lacks("pause", () => runtime.pause(name, ctx))) return;
    for (const [state, ending] of [
      ["created", "stop"],
      ["exited", "remove"],
    ] as const) {
      await refused(runtime.pause(name, ctx), "NotRunning");
      await runtime.unpause(name, ctx);
      assert.equal((await get(name)).state, state);
      await runtime.start(name, ctx);
      await runtime.pause(name, ctx);
      await runtime[ending](name, ctx);
    }
    assert.equal(await runtime.find(name, ctx), undefined);
    await refused(runtime.pause(name, ctx), "NotFound");
    await refused(runtime.unpause(name, ctx), "NotFound");
  },
};
