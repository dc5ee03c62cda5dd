import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { format } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratch, testContext, until } from "../../../test/support/context.js";
import { testServer } from "../../../test/support/http.js";
import { DockerRuntime } from "./runtime.js";

// Where dockerode, left to itself, would do otherwise.

const SECRET = "hunter2";
const CONTAINER = {
  Id: "1",
  Name: "/a",
  State: { Status: "created", StartedAt: "0001-01-01T00:00:00Z", FinishedAt: "0001-01-01T00:00:00Z" },
  Config: { Env: [`TOKEN=${SECRET}`], Tty: true },
  HostConfig: {},
  NetworkSettings: {},
};

/** `answer` gets every request but that for the version. */
async function engine(answer) {
  const socket = join(scratch(), "engine.sock");
  const requests = [];
  const { server } = await testServer((request, response) => {
    if (request.url === "/version") return response.end('{"ApiVersion":"1.45"}');
    requests.push(request);
    return answer(request, response);
  }, socket);
  const runtime = new DockerRuntime({ runtime: "docker", socket, origin: "--socket" });
  return { runtime, requests, server, ctx: testContext() };
}

test("a container's environment and a registry's login reach the engine, but no URL and no debug log", async () => {
  const debug = createRequire(import.meta.resolve("docker-modem"))("debug");
  const log = vi.spyOn(debug, "log").mockImplementation(() => undefined);
  debug.enable("*");
  onTestFinished(() => {
    debug.disable();
    log.mockRestore();
  });
  const bodies = [];
  const { runtime, requests, ctx } = await engine(async (request, response) => {
    bodies.push(await text(request));
    const absent = request.method === "GET" && request.url.includes("/images/");
    response.writeHead(absent ? 404 : 200).end(JSON.stringify(CONTAINER));
  });

  await runtime.create({ name: "a", image: "i", labels: {}, network: "n", env: { TOKEN: SECRET } }, ctx);
  await runtime.ensureImage("a.test/i", ctx, undefined, [{ registry: "a.test", password: SECRET }]);

  const auth = requests.at(-1).headers["x-registry-auth"];
  expect(JSON.parse(Buffer.from(auth, "base64url").toString())).toMatchObject({ password: SECRET });
  expect(JSON.parse(bodies[1])).toMatchObject({ Env: [`TOKEN=${SECRET}`] });
  expect(requests.map(({ url }) => url)).toEqual([
    "/v1.45/info",
    "/v1.45/containers/create?name=a",
    "/v1.45/containers/1/json",
    "/v1.45/images/a.test/i/json",
    "/v1.45/images/create?fromImage=a.test%2Fi%3Alatest",
  ]);
  const logged = log.mock.calls.map((call) => format(...call)).join("\n");
  expect(logged).toContain("/images/create");
  for (const secret of [SECRET, auth]) expect(logged).not.toContain(secret);
});

test.each([
  { DOCKER_HOST: "tcp://[nonsense" },
  { DOCKER_HOST: "tcp://127.0.0.1:2376", DOCKER_CERT_PATH: "/absent" },
])("with another engine chosen, %j has no say", async (variables) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { runtime, ctx } = await engine((_, response) => response.end("[]"));
  expect(await runtime.listNetworks({}, ctx)).toEqual([]);
  expect(process.env).toMatchObject(variables);
});

test("a redirect is an error, and is not followed", async () => {
  const asked = [];
  const { url: location } = await testServer(({ url }, response) => response.end(String(asked.push(url))));
  const { runtime, ctx } = await engine((_, response) => response.writeHead(301, { location }).end());
  await expect(runtime.find("a", ctx)).rejects.toMatchObject({ code: "EngineError", message: "status 301" });
  await fetch(`${location}/later`);
  expect(asked).toEqual(["/later"]);
});

test("a name cannot lead to another route", async () => {
  const { runtime, requests, ctx } = await engine((_, response) => response.writeHead(404).end());
  for (const method of ["find", "findNetwork", "removeVolume"]) await runtime[method]("../a?b", ctx);
  expect(requests.map(({ url }) => url)).toEqual([
    "/v1.45/containers/..%2Fa%3Fb/json",
    "/v1.45/networks/..%2Fa%3Fb",
    "/v1.45/volumes/..%2Fa%3Fb",
  ]);
});

test("an answer that is cut short is a failure", async () => {
  const { runtime, ctx } = await engine((_, response) => response.write("{", () => response.destroy()));
  await expect(runtime.find("a", ctx)).rejects.toMatchObject({ code: "EngineUnavailable" });
});

test("a log that happens to be JSON stays bytes", async () => {
  const { runtime, ctx } = await engine(({ url }, response) =>
    response.end(url.includes("/logs") ? '{ "a": 1 }\n' : JSON.stringify(CONTAINER)),
  );
  expect(await text(await runtime.logs("a", { from: "boot" }, ctx))).toBe('{ "a": 1 }\n');
});

test.each(["imageId", "exportImage", "findNetwork"])(
  "an abort ends %s, and its connection",
  async (method) => {
    const { runtime, requests, ctx } = await engine(() => undefined);
    const failure = runtime[method]("a", ctx).catch((error) => error);
    await until(() => expect(requests).toHaveLength(1));
    ctx.abort("enough");
    expect(await failure).toBe("enough");
    await until(() => expect(requests[0].socket.destroyed).toBe(true));
  },
);

test("an abort ends the wait for a process, and its connection", async () => {
  const { runtime, server, ctx } = await engine((_, response) => response.end('{"Id":"1"}'));
  const failure = runtime
    .exec("a", { argv: ["cat"], stdin: Buffer.from("input") }, ctx)
    .catch((error) => error);
  const [, socket] = await once(server, "upgrade");
  socket.write("HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n");
  await once(socket.resume(), "end");
  ctx.abort("enough");
  expect(await failure).toBe("enough");
  socket.write("late");
  expect(await once(socket, "error")).toMatchObject([{ code: "EPIPE" }]);
});

test("a proxy that does not upgrade the connection is named", async () => {
  const { runtime, ctx } = await engine((_, response) => response.end('{"Id":"1"}'));
  await expect(runtime.exec("a", { argv: ["true"] }, ctx)).rejects.toThrow("refused to upgrade");
});

test("an upload succeeds though the engine answers before its end, and no connection is kept", async () => {
  const { runtime, requests, ctx } = await engine((request, response) => {
    if (request.method !== "PUT") return response.end(JSON.stringify(CONTAINER));
    // As Go's server does.
    if (request.headers.connection === "close") return response.end(() => request.socket.destroy());
    request.resume();
    return response.end();
  });
  await runtime.putFiles("a", [{ path: "/large", content: Buffer.alloc(8 << 20), mode: 0o644 }], ctx);
  expect(requests.at(-1).headers.connection).toBe("keep-alive");
  await until(() => expect(requests.map(({ socket }) => socket.destroyed)).not.toContain(false));
});

test("an archive that the engine refuses is closed", async () => {
  const { runtime, ctx } = await engine((_, response) =>
    response.writeHead(500, { "content-length": 2 }).write("no"),
  );
  const endless = new Readable({ read: () => void setImmediate(() => endless.push("x")) });
  await expect(runtime.importImages(endless, ctx)).rejects.toThrow("cannot load the archive: no");
  await until(() => expect(endless.destroyed).toBe(true));
});
