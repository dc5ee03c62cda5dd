import { randomBytes } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { testContext } from "../support/context.js";
import { criEngine } from "../support/cri-engine.js";
import { isRelayed } from "../../src/runtime/cri/requests.js";

const hostIP = "127.0.0.1";

/** It answers only once the caller has ended its half. */
async function echoServer(port = 0) {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    const chunks = [];
    socket.on("data", (chunk) => chunks.push(chunk)).on("end", () => socket.end(Buffer.concat(chunks)));
  }).listen(port, hostIP);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return { server, port: server.address().port };
}

async function udpSocket(port = 0) {
  const socket = createSocket("udp4").bind(port, hostIP);
  onTestFinished(() => void socket.close());
  await once(socket, "listening");
  return socket;
}

const echo = (port, data) => buffer(connect(port, hostIP).end(data));

/** A container that is not started, whose port leads to an echo server in both protocols. */
async function setUp(name = "cri-o") {
  const [engine, ctx] = [await criEngine(name), testContext()];
  const [inside, spare] = [await echoServer(), await echoServer()];
  spare.server.close();
  const udp = await udpSocket(inside.port);
  udp.on("message", (datagram, { port }) => udp.send(datagram, port, hostIP));
  const hostPort = spare.port;
  const ports = ["tcp", "udp"].map((protocol) => ({
    containerPort: inside.port,
    protocol,
    hostIP,
    hostPort,
  }));
  const { id } = await engine.runtime.create(
    { name: "a", image: "a:1", labels: {}, network: "capd", ports },
    ctx,
  );
  const start = () => engine.runtime.start("a", ctx);
  const mappings = () => [...engine.sandboxes.values()].flatMap(({ portMappings }) => portMappings);
  return { ...engine, ctx, id, inside, hostPort, start, mappings };
}

test("on CRI-O a loopback port answers from the start on, through a stop, until the removal", async () => {
  const { runtime, ctx, hostPort, start, mappings, sandboxes } = await setUp();
  await start();
  expect(mappings()).toEqual([]);
  const data = randomBytes(2 ** 20);
  expect((await echo(hostPort, data)).equals(data)).toBe(true);
  const answers = ["one", "two"].map(async (text) => {
    const caller = await udpSocket();
    caller.send(text, hostPort, hostIP);
    return String((await once(caller, "message"))[0]);
  });
  expect(await Promise.all(answers)).toEqual(["one", "two"]);
  await runtime.stop("a", ctx);
  await start();
  expect(String(await echo(hostPort, "again"))).toBe("again");
  expect(await runtime.list({}, ctx)).toHaveLength(1);
  await runtime.remove("a", ctx);
  expect(sandboxes.size).toBe(0);
  await expect(echo(hostPort, "")).rejects.toMatchObject({ code: "ECONNREFUSED" });
});

test("a relay outlives a refused connection, and a start replaces one that has ended", async () => {
  const { hostPort, start, inside, processes, answers } = await setUp();
  await start();
  inside.server.close();
  expect(await echo(hostPort, "")).toHaveLength(0);
  await echoServer(inside.port);
  expect(String(await echo(hostPort, "a"))).toBe("a");
  await answers.StopContainer({ containerId: [...processes.values()].find(({ child }) => child).id });
  await start();
  expect(String(await echo(hostPort, "b"))).toBe("b");
});

test("a container whose sandbox has died does not clash with its own relay", async () => {
  const { hostPort, start, sandboxes, answers } = await setUp();
  await start();
  await answers.StopPodSandbox({ podSandboxId: [...sandboxes.keys()][0] });
  await start();
  expect(String(await echo(hostPort, "a"))).toBe("a");
});

test("a port that was taken since the creation fails the start, and leaves no relay", async () => {
  const { hostPort, start, sandboxes } = await setUp();
  await echoServer(hostPort);
  await expect(start()).rejects.toMatchObject({ code: "PortInUse", hostPort });
  expect(sandboxes.size).toBe(1);
});

test("the relay of a container whose sandbox was wiped goes with its files", async () => {
  const { runtime, ctx, id, start, sandboxes, wipe } = await setUp();
  await start();
  await wipe(({ metadata }) => metadata.name === "a");
  expect(await runtime.listOrphans(ctx)).toEqual([id]);
  await runtime.removeOrphan(id, ctx);
  expect(sandboxes.size).toBe(0);
});

test("containerd maps ports itself, but for those on ::1", async () => {
  const { start, sandboxes, mappings } = await setUp("containerd");
  await start();
  expect([sandboxes.size, mappings().length]).toEqual([1, 2]);
  expect(isRelayed({ mapsLoopback: true }, { hostIP: "::1" })).toBe(true);
});
