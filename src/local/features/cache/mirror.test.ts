import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { scratch, until } from "../../../../test/support/context.js";
import { testServer } from "../../../../test/support/http.js";
import { askServer } from "../../host/download.js";
import { serve } from "./mirror.js";
import { Store } from "./store.js";

const digestOf = (text: string) => `sha256:${createHash("sha256").update(text).digest("hex")}`;
const [FIRST, SECOND] = ['{"mediaType":"first"}', '{"manifests":[]}'];

/** A registry whose layers are on another server, as those of the public ones are. */
async function setUp({ limit = 1000, login } = {}) {
  const state = {
    status: 200,
    manifest: FIRST,
    layers: new Map(),
    asked: [],
    logins: [],
    hosts: new Set(),
    pause: undefined,
  };
  const storage = await testServer(({ url, headers }, response) => {
    const layer = state.layers.get(url.slice(1));
    state.logins.push(headers.authorization);
    response.writeHead(200, { "content-length": layer.length }).write(layer.slice(0, 2));
    void Promise.resolve(state.pause).then(() => response.end(layer.slice(2)));
  });
  const registry = await testServer(({ method, url, headers }, response) => {
    state.asked.push(`${method} ${url.split("/").at(-2)}`);
    if (state.status === 0) response.destroy();
    else if (headers.authorization !== login)
      response.writeHead(401, { "www-authenticate": "Basic realm=a" }).end();
    else if (url.includes("/blobs/"))
      response.writeHead(307, { location: `${storage.url}/${url.split("/").at(-1)}` }).end();
    else
      response
        .writeHead(state.status, { "docker-content-digest": digestOf(state.manifest) })
        .end(state.manifest);
  });
  const store = new Store(scratch(), () => limit);
  await store.open();
  const ask = (url, method, headers) => {
    state.hosts.add(url.origin);
    return askServer(
      new URL(url.pathname, registry.url),
      {},
      { method, headers, signal: AbortSignal.timeout(5000) },
    );
  };
  const mirror = await testServer(
    (request, response) => void serve({ store, ask, warn() {} }, request, response),
  );
  const get = (path: string, options = {}, ns = "docker.io") =>
    fetch(`${mirror.url}/v2/team/app/${path}?ns=${ns}`, options);
  const layer = async (text: string, options?) => {
    if (!state.layers.has(digestOf(text))) state.layers.set(digestOf(text), text);
    return (await get(`blobs/${digestOf(text)}`, options)).text();
  };
  return { state, store, get, layer };
}

test("a tag follows the registry, and stands while that is out of order", async () => {
  const { state, get } = await setUp();
  const tag = async (ns?) => {
    const response = await get("manifests/latest", {}, ns);
    return [response.status, response.headers.get("content-type"), await response.text()];
  };
  expect([await tag(), await tag()]).toEqual([
    [200, "first", FIRST],
    [200, "first", FIRST],
  ]);
  expect([state.asked, [...state.hosts]]).toEqual([
    ["HEAD manifests", "GET manifests", "HEAD manifests"],
    ["https://registry-1.docker.io"],
  ]);
  state.manifest = SECOND;
  for (state.status of [200, 0, 429, 503])
    expect(await tag()).toEqual([200, "application/vnd.oci.image.index.v1+json", SECOND]);
  expect(await (await get(`manifests/${digestOf(FIRST)}`)).text()).toBe(FIRST);
  expect((await tag("other.test"))[0]).toBe(502);
  state.status = 404;
  expect((await tag())[0]).toBe(404);
});

test("a login goes to the registry alone, and is asked for again for a manifest that is cached", async () => {
  const { state, get, layer } = await setUp({ login: "Basic a" });
  const options = { headers: { authorization: "Basic a" } };
  expect([(await get("manifests/1", options)).status, await layer("private", options), state.logins]).toEqual(
    [200, "private", [undefined]],
  );
  for (const reference of ["1", digestOf(FIRST)]) {
    const { status, headers } = await get(`manifests/${reference}`);
    expect([status, headers.get("www-authenticate")]).toEqual([401, "Basic realm=a"]);
  }
});

test("nodes that pull at once share one download, and each gets its headers before the end", async () => {
  const { state, get, layer } = await setUp();
  let resume;
  state.pause = new Promise((resolve) => (resume = resolve));
  state.layers.set(digestOf("one layer"), "one layer");
  const responses = [
    await get(`blobs/${digestOf("one layer")}`),
    await get(`blobs/${digestOf("one layer")}`),
  ];
  resume();
  expect(await Promise.all(responses.map((response) => response.text()))).toEqual(["one layer", "one layer"]);
  expect([await layer("one layer"), state.asked]).toEqual(["one layer", ["GET blobs"]]);
});

test("a layer with another digest is neither served whole nor kept", async () => {
  const { state, store, layer } = await setUp();
  state.layers.set(digestOf("right"), "wrong");
  await expect(layer("right")).rejects.toThrow(/terminated|fetch failed/);
  expect(await store.shrink()).toEqual({ bytes: 0, files: 0 });
});

test("beyond its limit, what was used longest ago goes, and a layer above the limit is still served", async () => {
  const { state, store, layer } = await setUp({ limit: 10 });
  for (const text of ["aaaa", "bbbb", "aaaa", "cccc"]) {
    await layer(text);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  state.status = 0;
  expect([await layer("aaaa"), await layer("bbbb"), await layer("cccc")]).toEqual(["aaaa", "", "cccc"]);
  state.status = 200;
  expect(await layer("d".repeat(11))).toHaveLength(11);
  await until(async () => expect(await store.shrink(Infinity)).toEqual({ bytes: 0, files: 0 }));
});

test.each([
  ["blobs/latest", {}, "docker.io", 404],
  ["tags/list", {}, "docker.io", 404],
  ["manifests/1", {}, "a@b/c", 404],
  ["manifests/1", {}, "", 404],
  ["manifests/1", { method: "PUT" }, "docker.io", 405],
])(
  "%s %j for the registry %j is answered with %i, and goes no further",
  async (path, options, ns, status) => {
    const { state, get } = await setUp();
    expect([(await get(path, options, ns)).status, state.asked]).toEqual([status, []]);
  },
);
