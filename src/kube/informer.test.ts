import { expect, test } from "vitest";
import { FakeClock, testContext, until } from "../../test/support/context.js";
import { testServer } from "../../test/support/http.js";
import { NODES } from "./builtins.js";
import { KubeClient } from "./client.js";
import { Informer, WATCH_GRACE_SECONDS, WATCH_SECONDS } from "./informer.js";

const node = (name, resourceVersion) => ({ metadata: { name, resourceVersion } });

/** Just enough of a server to stage the faults of a watch. */
async function watched(items) {
  const state = { items, version: "10", failing: false, watches: [], changes: [] };
  const { url } = await testServer((request, response) => {
    const query = new URL(request.url, url).searchParams;
    if (state.failing) return response.writeHead(500).end(JSON.stringify({ message: "etcd is down" }));
    if (!query.has("watch"))
      return response.end(
        JSON.stringify({ items: state.items, metadata: { resourceVersion: state.version } }),
      );
    response.flushHeaders();
    const send = (type, object) => response.write(`${JSON.stringify({ type, object })}\n`);
    return state.watches.push({ from: query.get("resourceVersion"), send, end: () => response.end() });
  });
  const clock = new FakeClock();
  const informer = new Informer(new KubeClient({ server: url, options: () => ({}) }), NODES);
  informer.onChange(({ object, after }) =>
    state.changes.push(`${object.metadata.name}@${after?.metadata.resourceVersion ?? "gone"}`),
  );
  await informer.start(testContext(clock));
  const watch = (index) =>
    until(async () => {
      await clock.advance(100);
      expect(state.watches[index]).toBeDefined();
      return state.watches[index];
    });
  await watch(0);
  return { state, clock, informer, watch };
}

test("a watch that the server ends is taken up at the last version, a bookmark's included", async () => {
  const { state, watch } = await watched([node("a", "1")]);
  state.watches[0].send("MODIFIED", node("a", "11"));
  state.watches[0].send("BOOKMARK", node(undefined, "15"));
  state.watches[0].end();
  expect((await watch(1)).from).toBe("15");
  expect(state.changes).toEqual(["a@1", "a@11"]);
});

test("a watch that goes silent is replaced at its deadline, and the missed change arrives", async () => {
  const { state, clock, watch } = await watched([node("a", "1")]);
  Object.assign(state, { items: [node("a", "12")], version: "12" });
  await clock.advance((WATCH_SECONDS + WATCH_GRACE_SECONDS) * 1000);
  expect((await watch(1)).from).toBe("12");
  expect(state.changes).toEqual(["a@1", "a@12"]);
});

test("after 410 it lists again, what was deleted in the gap goes, and the error is never stored", async () => {
  const { state, informer, watch } = await watched([node("a", "1"), node("b", "2")]);
  Object.assign(state, { items: [node("b", "2")], version: "99" });
  state.watches[0].send("ERROR", { kind: "Status", code: 410, metadata: {} });
  expect((await watch(1)).from).toBe("99");
  expect(state.changes).toEqual(["a@1", "b@2", "a@gone"]);
  expect(informer.list()).toEqual([{ ...node("b", "2"), apiVersion: "v1", kind: "Node" }]);
});

test("it outlives a server that fails, and says so meanwhile", async () => {
  const { state, clock, informer, watch } = await watched([]);
  state.failing = true;
  state.watches[0].end();
  await until(async () => (await clock.advance(100), expect(informer.error?.message).toBe("etcd is down")));
  Object.assign(state, { failing: false, items: [node("a", "3")] });
  await watch(1);
  expect([informer.error, state.changes]).toEqual([undefined, ["a@3"]]);
});
