import { expect, test } from "vitest";
import { hastyClock, testContext } from "../../test/support/context.js";
import { CapdError } from "../base/errors.js";
import { fromResponse } from "../runtime/docker/errors.js";
import { FakeRuntime } from "../runtime/fake/runtime.js";
import { chooseAddresses } from "./addresses.js";
import { launch } from "./launch.js";
import { ensureNetwork, releaseNetwork } from "./networks.js";

/** What the container "a" gets for 6443. */
const PORT = 27_318;

function engine() {
  const runtime = new FakeRuntime();
  const ctx = testContext(hastyClock);
  runtime.images.set("image", {});
  const start = (name, network = "net", placement = {}) =>
    launch(
      runtime,
      { spec: { name, image: "image", labels: {}, network }, publish: [6443], ...placement },
      ctx,
    );
  return {
    runtime,
    ctx,
    start,
    networks: async () => (await runtime.listNetworks({}, ctx)).map(({ name }) => name),
  };
}

test("fixed addresses fill the part that the engine leaves alone, then run out", () => {
  const network = { name: "net", subnets: [{ cidr: "127.1.0.0/28", dynamicRange: "127.1.0.0/29" }] };
  const taken = [];
  for (let seed = 0; seed < 7; seed++) taken.push(chooseAddresses(network, { seed, taken }));
  expect(new Set(taken.map(({ ipv4 }) => ipv4))).toEqual(
    new Set([8, 9, 10, 11, 12, 13, 14].map((host) => `127.1.0.${host}`)),
  );
  expect(() => chooseAddresses(network, { seed: 7, taken })).toThrow("no free address");
});

test("a network that many make at once is made once, dual-stack, with nothing left beside it", async () => {
  const { runtime, ctx, networks } = engine();
  const made = await Promise.all([1, 2, 3].map(() => ensureNetwork(runtime, "net", ctx)));
  expect(made).toEqual([made[0], made[0], made[0]]);
  expect(made[0].subnets).toEqual([
    { cidr: expect.stringMatching(/\.0\.0\/16$/), dynamicRange: expect.stringMatching(/\.0\.0\/17$/) },
    { cidr: expect.stringMatching(/^fd.*::\/64$/) },
  ]);
  expect(await networks()).toEqual(["net"]);
});

test("the probe of an attempt that was cut off goes with the next", async () => {
  const { runtime, ctx, networks } = engine();
  const remove = runtime.removeNetwork.bind(runtime);
  runtime.removeNetwork = () => Promise.reject(new CapdError("EngineUnavailable", "gone"));
  await expect(ensureNetwork(runtime, "net", ctx)).rejects.toThrow("gone");
  runtime.removeNetwork = remove;
  await ensureNetwork(runtime, "net", ctx);
  expect(await networks()).toEqual(["net"]);
});

test("an engine without IPv6 gets a network for IPv4 alone", async () => {
  const { runtime, start } = engine();
  const create = runtime.createNetwork.bind(runtime);
  runtime.createNetwork = (network, ctx) =>
    network.subnets.length > 1
      ? Promise.reject(new CapdError("EngineError", "no ip6tables"))
      : create(network, ctx);
  expect(Object.keys((await start("a")).addresses)).toEqual(["ipv4"]);
});

const IPV6_OFF =
  "netavark: add ip addr to bridge: failed to add ipv6 address, is ipv6 enabled in the kernel?: Netlink error: Permission denied (os error 13)";

/** Like Podman, it takes a dual-stack network and fails at each start on it. */
function engineWithoutIpv6(message = IPV6_OFF) {
  const made = engine();
  made.runtime.before = (method, name) =>
    method === "start" && made.runtime.containers.get(name).spec.addresses.ipv6
      ? Promise.reject(fromResponse(500, message))
      : undefined;
  return made;
}

test.each([
  IPV6_OFF,
  "netavark: Sysctl error: no such sysctl: net.ipv6.conf.all.forwarding",
  "netavark: set sysctl net/ipv6/conf/all/forwarding: IO error: No such file or directory (os error 2)",
])("after %j the network is made again for IPv4 alone, also by many at once", async (message) => {
  const { start, networks } = engineWithoutIpv6(message);
  for (const { state, addresses } of await Promise.all(["a", "b", "c"].map((name) => start(name))))
    expect([state, Object.keys(addresses)]).toEqual(["running", ["ipv4"]]);
  expect(await networks()).toEqual(["net"]);
});

test("a network that is another's, or has a container, keeps its IPv6, and the error has a remedy", async () => {
  const { runtime, ctx, start, networks } = engineWithoutIpv6();
  const subnets = [{ cidr: "127.1.0.0/24", dynamicRange: "127.1.0.0/25" }, { cidr: "fd00::/64" }];
  const before = [
    await runtime.createNetwork({ name: "theirs", labels: {}, subnets }, ctx),
    await ensureNetwork(runtime, "net", ctx),
  ];
  await runtime.create({ name: "stays", image: "image", labels: {}, network: "net" }, ctx);
  for (const network of before) {
    await expect(start("a", network.name)).rejects.toMatchObject({
      message: IPV6_OFF,
      remedy: expect.stringContaining("Turn on IPv6"),
    });
    expect(await runtime.findNetwork(network.name, ctx)).toEqual(network);
  }
  expect([await networks(), [...runtime.containers.keys()]]).toEqual([["theirs", "net"], ["stays"]]);
});

test.each([
  [[0, 1, 2, 3, 4], "10.89.0.0/22", "10.89.0.0/23"],
  [[1, 2, 3, 4, 5, 6, 7], "10.89.4.0/22", "10.89.4.0/23"],
  [[0, 1, 3, 4, 5, 7, 8, 9, 10, 11], "10.89.0.0/24", "10.89.0.0/25"],
  [[0, 1], "10.89.0.0/24", "10.89.0.0/25"],
])("of an engine whose free /24s are %j we take %s, and no other", async (free, cidr, dynamicRange) => {
  const { runtime, ctx, networks } = engine();
  const create = runtime.createNetwork.bind(runtime);
  runtime.createNetwork = async (network) => {
    if (network.subnets.length > 0) return create(network, ctx);
    const used = new Set((await runtime.listNetworks({}, ctx)).map(({ subnets }) => subnets[0].cidr));
    const next = free.map((third) => `10.89.${third}.0/24`).find((one) => !used.has(one));
    if (!next) throw new CapdError("EngineError", "could not find free subnet from subnet pools");
    return create({ ...network, subnets: [{ cidr: next }] }, ctx);
  };
  expect((await ensureNetwork(runtime, "net", ctx)).subnets[0]).toEqual({ cidr, dynamicRange });
  expect(await networks()).toEqual(["net"]);
});

test("on a network such as kind's, the engine chooses the address", async () => {
  const { runtime, ctx, start } = engine();
  await runtime.createNetwork({ name: "kind", labels: {}, subnets: [] }, ctx);
  expect((await start("a", "kind")).addresses).toEqual({ ipv4: "127.18.0.2" });
  expect(runtime.containers.get("a").spec.addresses).toBeUndefined();
});

test("a host port that is taken gives exactly one container, on another port", async () => {
  const { runtime, ctx, start } = engine();
  const [{ hostPort }] = (await start("a")).ports;
  await runtime.remove("a", ctx);
  runtime.busyPorts.add(hostPort);
  const { ports, state } = await start("a");
  expect([state, runtime.containers.size, ports[0].hostIP]).toEqual(["running", 1, "127.0.0.1"]);
  expect(ports[0].hostPort).not.toBe(hostPort);
});

test("a plain number gets the host port that it always got", async () => {
  const { start } = engine();
  expect((await start("a")).ports).toEqual([
    { containerPort: 6443, protocol: "tcp", hostIP: "127.0.0.1", hostPort: PORT },
  ]);
});

test("a port of our choice gives way, to another program and to a fixed port beside it", async () => {
  const { runtime, ctx, start } = engine();
  const hostPorts = async (hostPort) =>
    (await start("a", "net", { publish: [6443, { containerPort: 80, hostPort }] })).ports.map(
      (port) => port.hostPort,
    );
  expect(await hostPorts(PORT)).toEqual([PORT + 1, PORT]);
  await runtime.remove("a", ctx);
  runtime.busyPorts.add(PORT);
  expect(await hostPorts(8080)).toEqual([expect.not.toBeOneOf([PORT]), 8080]);
});

test("a fixed port that is taken is named after one try, and leaves no container", async () => {
  const { runtime, start } = engine();
  let starts = 0;
  runtime.before = (method) => void (starts += Number(method === "start"));
  runtime.busyPorts.add(8443);
  const publish = [
    { containerPort: 80, hostPort: 8080 },
    { containerPort: 443, hostPort: 8443, hostIP: "::1" },
  ];
  await expect(start("a", "net", { publish })).rejects.toMatchObject({
    code: "PortInUse",
    retryable: true,
    message: "cannot start a: the host port [::1]:8443/tcp is in use",
    remedy: expect.stringContaining("another hostPort"),
  });
  expect([starts, runtime.containers.size]).toEqual([1, 0]);
});

test.each([
  [[0], "from 1 to 65535"],
  [[{ containerPort: 80, hostPort: 70_000 }], "from 1 to 65535"],
  [[{ containerPort: 80, hostIP: "localhost" }], "not an IP address"],
  [[{ containerPort: 80, protocol: "sctp" }], "neither tcp nor udp"],
  [[80, 81].map((containerPort) => ({ containerPort, hostPort: 8080 })), "asked for twice"],
])("%j is refused before anything is made", async (publish, reason) => {
  const { start, networks } = engine();
  await expect(start("a", "net", { publish })).rejects.toThrow(reason);
  expect(await networks()).toEqual([]);
});

test("a container whose files cannot be made is not left behind", async () => {
  const { runtime, start } = engine();
  await expect(start("a", "net", { files: () => Promise.reject(new Error("no files")) })).rejects.toThrow(
    "no files",
  );
  expect(runtime.containers.size).toBe(0);
});

test("a container that cannot start is not left behind", async () => {
  const { runtime, start } = engine();
  runtime.before = (method) =>
    method === "start" ? Promise.reject(new CapdError("EngineError", "no runc")) : undefined;
  await expect(start("a")).rejects.toThrow("no runc");
  expect(runtime.containers.size).toBe(0);
});

test("a network is released only if we made it and not even a stopped container is on it", async () => {
  const { runtime, ctx, start, networks } = engine();
  await runtime.createNetwork({ name: "theirs", labels: {}, subnets: [] }, ctx);
  await runtime.stop((await start("a")).name, ctx);
  for (const name of ["theirs", "net"]) await releaseNetwork(runtime, name, ctx);
  expect(await networks()).toEqual(["theirs", "net"]);
  await runtime.remove("a", ctx);
  await releaseNetwork(runtime, "net", ctx);
  expect(await networks()).toEqual(["theirs"]);
});

test.each([
  [["192.168.224.0/20", "192.168.240.0/20", "172.18.0.0/16"], "172.18.0.0/16"],
  [["192.168.16.0/20", "192.168.16.0/20"], "192.168.16.0/20"],
])("an engine that offers %j gives us %s, outside the usual Pod range if it can", async (offers, cidr) => {
  const { runtime, ctx } = engine();
  const create = runtime.createNetwork.bind(runtime);
  runtime.createNetwork = (network) =>
    create(network.subnets.length > 0 ? network : { ...network, subnets: [{ cidr: offers.shift() }] }, ctx);
  expect((await ensureNetwork(runtime, "net", ctx)).subnets[0].cidr).toBe(cidr);
});
