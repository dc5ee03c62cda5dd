import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { FakeClock, testContext } from "../../test/support/context.js";
import { testServer } from "../../test/support/http.js";
import { Transport } from "./transport.js";

async function transportTo(listener) {
  const { url, server } = await testServer(listener);
  const transport = new Transport({ server: url, options: () => ({}) });
  const ctx = testContext();
  return { server, get: () => transport.json({ method: "GET", path: "/" }, ctx) };
}

test("requests share one connection, and take another if the server drops it", async () => {
  let [requests, connections] = [0, 0];
  const { server, get } = await transportTo((request, response) =>
    ++requests === 4 ? request.socket.destroy() : response.end("1"),
  );
  server.on("connection", () => connections++);
  for (let n = 0; n < 3; n++) await get();
  expect(connections).toBe(1);
  expect([await get(), connections]).toEqual([1, 2]);
});

test("a request that is throttled is sent again", async () => {
  const statuses = [429, 429, 200];
  const { get } = await transportTo((_, response) => response.writeHead(statuses.shift()).end("{}"));
  expect(await get()).toEqual({});
});

test.each([
  [409, '{"message":"modified"}', "Conflict", "modified"],
  [500, '{"message":"failed calling webhook x"}', "ApiUnavailable", "failed calling webhook x"],
  [422, "plain words", "ApiError", "plain words"],
  [200, '{"data": hunter2', "ApiUnavailable", expect.stringMatching(/its answer is not JSON$/)],
])("status %d with %s is %s", async (status, body, code, message) => {
  const { get } = await transportTo((_, response) => response.writeHead(status).end(body));
  await expect(get()).rejects.toMatchObject({ code, message });
});

/** Skips over each wait between two tries, and notes it. A request's deadline never comes. */
class SkippingClock extends FakeClock {
  readonly waits: number[] = [];

  after(ms: number, callback: () => void) {
    const cancel = super.after(ms, callback);
    if (ms <= 30_000) {
      this.waits.push(ms);
      void this.advance(ms);
    }
    return cancel;
  }
}

/** The server refuses that many requests, and answers the rest. */
async function refusing(times: number, status: number, retryAfter?: string, message = "busy") {
  const seen = { requests: 0 };
  const { url } = await testServer((_, response) =>
    ++seen.requests > times
      ? response.end("1\n")
      : response
          .writeHead(status, retryAfter === undefined ? {} : { "retry-after": retryAfter })
          .end(JSON.stringify({ message })),
  );
  const clock = new SkippingClock();
  const transport = new Transport({ server: url, options: () => ({}) });
  const call = [{ method: "GET", path: "/" }, testContext(clock)] as const;
  return {
    seen,
    waits: clock.waits,
    get: () => transport.json(...call),
    watch: () => Readable.from(transport.stream(...call)).toArray(),
  };
}

test.each([
  [429, "8", [8000, 8000]],
  [503, "2", [2000, 2000]],
  [500, "1", [1000, 1000]],
  [429, "Thu, 01 Jan 2026 00:00:03 GMT", [3000, 100]],
  [503, "0", [50, 100]],
  [429, "soon", [50, 100]],
  [429, "-1", [50, 100]],
])("after a %d with Retry-After: %s, requests and watches wait %j ms", async (status, header, waits) => {
  const [request, watch] = [await refusing(2, status, header), await refusing(2, status, header)];
  expect([await request.get(), request.waits]).toEqual([1, waits]);
  expect([await watch.watch(), watch.waits]).toEqual([[1], waits]);
});

test.each([
  [503, undefined],
  [503, "soon"],
  [403, "1"],
])("a %d with Retry-After: %s is final", async (status, header) => {
  const { get, waits } = await refusing(1, status, header);
  await expect(get()).rejects.toThrow("busy");
  expect(waits).toEqual([]);
});

test.each([
  ["8", 4],
  ["3600", 1],
  ["1", 10],
])(
  "a server that keeps asking for %s s gets %d requests, and its refusal is the error",
  async (header, count) => {
    const { get, seen } = await refusing(Infinity, 429, header);
    await expect(get()).rejects.toMatchObject({ code: "ApiUnavailable", message: "busy" });
    expect(seen.requests).toBe(count);
  },
);

test("a server that is only starting is not given the whole seconds that it asks for", async () => {
  const cache = await refusing(2, 429, "1", "storage is (re)initializing");
  expect([await cache.get(), cache.waits]).toEqual([1, [50, 100]]);
  const early = "the request has been made before all known HTTP paths have been installed, please try again";
  const paths = await refusing(1, 503, "5", early);
  await expect(paths.get()).rejects.toMatchObject({ code: "ApiUnavailable" });
  expect(paths.waits).toEqual([]);
});
