import { expect, test } from "vitest";
import { testContext } from "../../test/support/context.js";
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
