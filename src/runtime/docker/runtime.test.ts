import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { extract } from "tar-stream";
import { expect, test } from "vitest";
import { FakeClock, scratch, testContext, until } from "../../../test/support/context.js";
import { testServer } from "../../../test/support/http.js";
import { unreachable } from "../unreachable.js";
import { fromResponse } from "./errors.js";
import { DockerRuntime } from "./runtime.js";

// What a real engine cannot be made to say on demand. The contract suite has the rest.

const at = (socket) => new DockerRuntime({ runtime: "docker", socket, origin: "--socket" });

async function engine(version, answer = () => [404, { message: "no such thing" }]) {
  const socket = join(scratch(), "engine.sock");
  const requests = [];
  await testServer((request, response) => {
    requests.push(`${request.method} ${decodeURIComponent(request.url)}`);
    const [status, ...bodies] = request.url === "/version" && version ? [200, version] : answer(request);
    if (status) response.writeHead(status).end(bodies.map((body) => JSON.stringify(body)).join("\r\n"));
  }, socket);
  return { runtime: at(socket), requests };
}

test.each([
  [{ MinAPIVersion: "1.44", ApiVersion: "1.52" }, "v1.52"],
  [{ MinAPIVersion: "1.24", ApiVersion: "1.41" }, "v1.41"],
  [{ MinAPIVersion: "1.44", ApiVersion: "1.60" }, "v1.52"],
])("with an engine that speaks %j we speak %s", async (version, expected) => {
  const { runtime, requests } = await engine(version);
  await runtime.find("a", testContext());
  expect(requests).toEqual(["GET /version", `GET /${expected}/containers/a/json`]);
});

test("with no version in common, the error gives both ranges", async () => {
  const { runtime } = await engine({ MinAPIVersion: "1.12", ApiVersion: "1.40" });
  await expect(runtime.info(testContext())).rejects.toThrow(
    "speaks API versions 1.12 to 1.40, and capd 1.41 to 1.52",
  );
  for (const other of [await engine("hello"), await engine()]) {
    await expect(other.runtime.find("a", testContext())).rejects.toThrow(
      "does not speak the Docker Engine API",
    );
  }
});

test("Podman behind Docker's socket is named", async () => {
  const { runtime } = await engine({ ApiVersion: "1.41", Components: [{ Name: "Podman Engine" }] });
  await expect(runtime.info(testContext())).rejects.toMatchObject({
    runtime: "podman",
    remedy: expect.stringContaining("--runtime podman"),
  });
});

test("a pull asks for one tag, and an error in its stream is a failure", async () => {
  const answer = ({ method }) =>
    method === "POST"
      ? [200, { status: "Pulling" }, { error: "no space left" }]
      : [404, { message: "No such image" }];
  const { runtime, requests } = await engine({ ApiVersion: "1.45" }, answer);
  await expect(runtime.ensureImage("localhost:5000/app", testContext())).rejects.toMatchObject({
    code: "ImageUnavailable",
    message: "the image localhost:5000/app is not on the engine and cannot be pulled: no space left",
  });
  expect(requests.at(-1)).toBe("POST /v1.45/images/create?fromImage=localhost:5000/app:latest");
});

test("a pinned tag is pulled by its digest, and then given to that image", async () => {
  const answer = ({ method }) => (method === "POST" ? [200] : [404, { message: "No such image" }]);
  const { runtime, requests } = await engine({ ApiVersion: "1.45" }, answer);
  await runtime.ensureImage("kindest/node:v1.37.0", testContext());
  const pinned =
    "docker.io/kindest/node@sha256:a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5";
  expect(requests.slice(-2)).toEqual([
    `POST /v1.45/images/create?fromImage=${pinned}`,
    `POST /v1.45/images/${pinned}/tag?repo=docker.io/kindest/node&tag=v1.37.0`,
  ]);
});

test.each(["a/../../containers/x", "a b", "a?x=1", ""])("%j is not taken for an image", async (image) => {
  const { runtime, requests } = await engine({ ApiVersion: "1.45" });
  await expect(runtime.ensureImage(image, testContext())).rejects.toThrow("is not an image reference");
  expect(requests).toEqual([]);
});

test("a container joins a network by its name or its id, and a short name is not taken for an id", async () => {
  const Id = "db".padEnd(64, "0");
  const container = {
    Id,
    Name: "/a",
    State: { Status: "running" },
    Config: {},
    HostConfig: {},
    NetworkSettings: {},
  };
  const { runtime, requests } = await engine({ ApiVersion: "1.45" }, ({ url }) => [
    200,
    url.includes("/networks/") ? { Name: "n" } : container,
  ]);
  for (const reference of ["a", Id, Id.slice(0, 12)])
    await runtime.joinNetwork(reference, "n", testContext());
  await expect(runtime.joinNetwork("db", "n", testContext())).rejects.toMatchObject({ code: "NotFound" });
  expect(requests.filter((request) => request === "POST /v1.45/networks/n/connect")).toHaveLength(3);
});

test("a missing socket, and a directory in its place, are named with the remedy", async () => {
  const socket = join(scratch(), "docker.sock");
  const expected = (why) => ({
    code: "EngineUnavailable",
    message: `no container engine at ${socket} (--socket): ${why}`,
    remedy: expect.stringContaining("mounted"),
  });
  await expect(at(socket).info(testContext())).rejects.toMatchObject(expected("there is no such socket"));
  mkdirSync(socket);
  await expect(at(socket).info(testContext())).rejects.toMatchObject(
    expected("that is a directory, not a socket"),
  );
  const denied = unreachable(Object.assign(new Error("denied"), { code: "EACCES" }), {
    runtime: "docker",
    socket,
  });
  expect(denied).toMatchObject({
    code: "EnginePermissionDenied",
    remedy: expect.stringContaining("usermod"),
  });
});

test("an engine that takes a call and never answers is given up on", async () => {
  const clock = new FakeClock();
  const { runtime, requests } = await engine({ ApiVersion: "1.45" }, () => []);
  const failure = runtime.info(testContext(clock)).catch((error) => error);
  await until(() => expect(requests).toHaveLength(2));
  await clock.advance(120_000);
  expect(await failure).toMatchObject({
    code: "EngineUnavailable",
    message: expect.stringContaining("no answer within 2m"),
  });
});

test.each([
  [409, 'Conflict. The container name "/a" is already in use by container "1".', "NameInUse"],
  [
    500,
    'container create: creating container storage: the container name "a" is already in use by 1',
    "NameInUse",
  ],
  [500, "Bind for 127.0.0.1:20001 failed: port is already allocated", "PortInUse"],
  [
    500,
    "failed to bind host port for 127.0.0.1:20001:172.18.0.2:6443/tcp: address already in use",
    "PortInUse",
  ],
  [500, "Ports are not available: exposing port TCP 127.0.0.1:20001", "PortInUse"],
  [403, "failed to set up container networking: Address already in use", "AddressInUse"],
  [500, "no space left on device", "EngineError"],
])("status %d with %j is %s", (status, message, code) => {
  expect(fromResponse(status, message).code).toBe(code);
});

test.each([
  ["failed to bind host port for 127.0.0.1:8080:172.18.0.2:6443/tcp: address already in use", 8080],
  ["Error starting userland proxy: listen tcp6 [::1]:8080: bind: address already in use", 8080],
  ["Bind for :::8080 failed: port is already allocated", 8080],
  ["Ports are not available", undefined],
])("%j is about the host port %s", (message, hostPort) => {
  expect(fromResponse(500, message)).toMatchObject({ code: "PortInUse", hostPort });
});

test.each([
  [404, "No such image: shop:1"],
  [404, "failed to find image shop:1: shop:1: No such image"],
  [400, "invalid reference format: repository name (library/Shop) must be lowercase"],
  [400, "invalid checksum digest length"],
  [500, "normalizing image: normalizing name for compat API: repository name must be lowercase"],
])("status %i with %j means that the engine lacks the image", async (status, message) => {
  const { runtime } = await engine({ ApiVersion: "1.45" }, () => [status, { message }]);
  expect(await runtime.imageId("shop:1", testContext())).toBeUndefined();
});

test.each([
  [500, "database is locked"],
  [503, "upstream is starting"],
  [403, "authorization denied by plugin"],
])("status %i with %j says nothing of the image, and nothing is pulled", async (status, message) => {
  const { runtime, requests } = await engine({ ApiVersion: "1.45" }, () => [status, { message }]);
  for (const method of ["imageId", "ensureImage"])
    await expect(runtime[method]("shop:1", testContext())).rejects.toMatchObject({
      code: "EngineError",
      message,
    });
  expect(requests.filter((request) => request.startsWith("POST"))).toEqual([]);
});

test("a load that fails says why, also with no deprecated field", async () => {
  const { runtime } = await engine({ ApiVersion: "1.52" }, () => [
    200,
    { errorDetail: { message: "bad tar" } },
  ]);
  await expect(runtime.importImages(Readable.from([]), testContext())).rejects.toThrow(
    "the archive: bad tar",
  );
});

test("an engine that takes the connection has 30 seconds to wake", async () => {
  const clock = new FakeClock();
  const { runtime, requests } = await engine(undefined, () => []);
  const failure = runtime.info(testContext(clock)).catch((error) => error);
  await until(() => expect(requests).toEqual(["GET /version"]));
  await clock.advance(30_000);
  expect((await failure).message).toContain("no answer within 30s");
  expect((await failure).remedy).toContain("may still be starting");
});

test.each([
  [200, ["/ etc/a", "/var/run secrets/b"]],
  [404, ["/ etc/a", "/var/run secrets/b", "/ var/run/secrets/b"]],
])(
  "no archive's entry crosses the link /var/run, where the engine answers %i for it",
  async (status, expected) => {
    const socket = join(scratch(), "engine.sock");
    const entries = [];
    await testServer((request, response) => {
      const directory = new URL(request.url, "http://engine").searchParams.get("path");
      const archive = request.pipe(extract());
      archive.on(
        "entry",
        ({ name }, content, next) => (entries.push(`${directory} ${name}`), content.on("end", next).resume()),
      );
      archive.on("finish", () =>
        response.writeHead(directory === "/var/run" ? status : 200).end('{"ApiVersion":"1.52"}'),
      );
    }, socket);
    const files = ["/etc/a", "/var/run/secrets/b"].map((path) => ({ path, content: "x", mode: 0o644 }));
    await at(socket).putFiles("a", files, testContext());
    expect(entries).toEqual(expected);
  },
);
