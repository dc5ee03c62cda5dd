import { mkdirSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { scratch, testContext } from "../../../test/support/context.js";
import { testServer } from "../../../test/support/http.js";
import { fromResponse } from "../docker/errors.js";
import { toLibpod, toNetwork } from "./networks.js";
import { PodmanRuntime } from "./runtime.js";

const NEVER = "0001-01-01T00:00:00Z";
const NODE = { name: "n", image: "kindest/node:v1", labels: {}, network: "capd", access: "system" };

/** An engine that has these images, and gives back a container as it was asked for. */
async function engine({
  Version = "5.8.0",
  host = {},
  images = ["docker.io/kindest/node:v1"],
  socket = join(scratch(), "podman.sock"),
  Ulimits = [],
} = {}) {
  const created = { libpod: undefined, compatible: undefined, count: 0 };
  const answer = (path: string, body) => {
    if (path === "/version")
      return [200, { ApiVersion: "1.41", Version, Components: [{ Name: "Podman Engine" }] }];
    if (path === "/v4.0.0/libpod/info")
      return [200, { host: { security: {}, ...host }, store: {}, version: { Version } }];
    if (path.startsWith("/v1.41/images/")) return [images.includes(path.slice(14, -5)) ? 200 : 404, {}];
    if (path === "/v4.0.0/libpod/containers/create") {
      if (created.libpod) return [500, { message: 'the container name "n" is already in use by 1' }];
      if (JSON.stringify(body).includes("/lib/modules") && !created.compatible)
        return [500, { message: "statfs /lib/modules: no such file or directory" }];
      created.count++;
      return ((created.libpod = body), [201, { Id: "1" }]);
    }
    if (path.startsWith("/v4.0.0/libpod/containers/1?force"))
      return ((created.libpod = undefined), [200, []]);
    if (path === "/v1.41/containers/create?name=%3F")
      return ((created.compatible = body), [500, { message: "names must match [a-zA-Z0-9][a-zA-Z0-9_.-]*" }]);
    const { name, annotations, Networks } = created.libpod;
    const endpoints = Object.fromEntries(
      Object.keys(Networks).map((network) => [network, { IPAddress: "" }]),
    );
    const State = { Status: "created", StartedAt: NEVER };
    return [
      200,
      {
        Id: "1",
        Name: name,
        State,
        HostConfig: { Ulimits },
        Config: { Annotations: annotations },
        NetworkSettings: { Networks: endpoints },
      },
    ];
  };
  await testServer((request, response) => {
    void text(request).then((body) => {
      const [status, reply] = answer(request.url, body && JSON.parse(body));
      response.writeHead(status).end(JSON.stringify(reply));
    });
  }, socket);
  return { runtime: new PodmanRuntime({ runtime: "podman", socket, origin: "--socket" }), created, socket };
}

test("a node gets what its image needs, and reports its fixed addresses before it has run", async () => {
  const { runtime, created } = await engine();
  const addresses = { ipv4: "10.89.0.200", ipv6: "fd00::1:0" };
  const mounts = [
    { type: "volume", target: "/var" },
    { type: "bind", source: "/lib/modules", target: "/lib/modules", readOnly: true, createSource: true },
    { type: "bind", source: "/there", target: "/there" },
  ];
  const container = await runtime.create({ ...NODE, addresses, mounts }, testContext());
  expect(container).toMatchObject({ image: NODE.image, state: "created", networks: ["capd"], addresses });
  expect(created.libpod).toMatchObject({
    image: "docker.io/kindest/node:v1",
    env: { container: "podman" },
    privileged: true,
    cgroupns: { nsmode: "private" },
    resource_limits: { pids: { limit: -1 } },
    devices: [],
    Networks: { capd: { static_ips: [addresses.ipv4, addresses.ipv6] } },
    volumes: [{ Name: "", Dest: "/var", Options: ["suid", "exec", "dev"] }],
  });
  expect(created.compatible.HostConfig).toEqual({ Binds: ["/lib/modules:/1"] });
});

const limit = (type: string, soft: number, hard = soft) => ({ type, soft, hard });
const DEFAULTS = [
  { Name: "RLIMIT_NOFILE", Soft: 20_000, Hard: 20_000 },
  { Name: "RLIMIT_NPROC", Soft: 30_000, Hard: 32_768 },
  { Name: "RLIMIT_MEMLOCK", Soft: -1, Hard: -1 },
];

test.each([
  [DEFAULTS, [limit("nproc", 30_000, 32_768), limit("nofile", 1234), limit("memlock", 2 ** 53 - 1)]],
  [[], [limit("nproc", 2048), limit("nofile", 1234)]],
])(
  "a limit of open files leaves Podman 4.3 no limit to raise, with the defaults %j",
  async (Ulimits, sent) => {
    const { runtime, created } = await engine({ Version: "4.3.1", Ulimits });
    await runtime.create({ ...NODE, openFiles: 1234 }, testContext());
    expect(created.libpod.r_limits).toEqual(sent);
  },
);

test.each([
  ["4.9.3", false, 1234, [limit("nofile", 1234)]],
  ["5.0.0-dev", false, 1234, [limit("nofile", 1234)]],
  ["4.3.1", true, 1234, [limit("nofile", 1234)]],
  ["4.3.1", false, undefined, undefined],
])(
  "Podman %s (rootless: %s) sees to its other limits, with %s open files",
  async (Version, rootless, openFiles, sent) => {
    const { runtime, created } = await engine({
      Version,
      host: { security: { rootless } },
      Ulimits: DEFAULTS,
    });
    await runtime.create({ ...NODE, openFiles }, testContext());
    expect([created.count, created.libpod.r_limits]).toEqual([1, sent]);
  },
);

test("a missing socket and a directory in its place are named, and the next call finds an engine that has come", async () => {
  const socket = join(scratch(), "podman.sock");
  const runtime = new PodmanRuntime({ runtime: "podman", socket, origin: "--socket" });
  await expect(runtime.info(testContext())).rejects.toMatchObject({
    message: `no container engine at ${socket} (--socket): there is no such socket`,
    remedy: expect.stringMatching(/podman\.socket.*mounted/),
  });
  mkdirSync(socket);
  await expect(runtime.info(testContext())).rejects.toThrow("that is a directory, not a socket");
  rmdirSync(socket);
  await engine({ socket });
  expect((await runtime.info(testContext())).description).toBe("Podman 5.8.0");
});

test("on a rootless engine a node gets /dev/fuse with all three fields, and a bridge", async () => {
  const { runtime, created } = await engine({ host: { security: { rootless: true } } });
  await runtime.create(NODE, testContext());
  expect(created.libpod).toMatchObject({
    devices: [{ path: "/dev/fuse:/dev/fuse:rwm" }],
    netns: { nsmode: "bridge" },
  });
});

test.each([
  [["localhost/mine", "docker.io/library/mine:latest"], "docker.io/library/mine:latest"],
  [["localhost/mine"], "localhost/mine"],
  [[], "docker.io/library/mine:latest"],
])("with the images %j, `mine` is %s", async (images, image) => {
  const { runtime, created } = await engine({ images });
  await runtime.create({ ...NODE, image: "mine" }, testContext());
  expect(created.libpod.image).toBe(image);
});

test("an engine in a virtual machine has its own path to its socket", async () => {
  const { runtime } = await engine({
    host: { hostname: "podman-machine", remoteSocket: { path: "unix:///run/user/501/p.sock" } },
  });
  expect((await runtime.info(testContext())).socketMountPath).toBe("/run/user/501/p.sock");
});

test("Podman 3, and one with no events, are refused by name", async () => {
  await expect((await engine({ Version: "3.4.4" })).runtime.info(testContext())).rejects.toThrow(
    "is Podman 3.4.4",
  );
  await expect(
    (await engine({ host: { eventLogger: "none" } })).runtime.changes(testContext()),
  ).rejects.toMatchObject({
    remedy: expect.stringContaining("events_logger"),
  });
});

test("a range for the engine's own addresses comes back as it was given", () => {
  const subnets = [{ cidr: "10.89.0.0/24", dynamicRange: "10.89.0.0/25" }, { cidr: "fd00::/64" }];
  const network = { name: "a", labels: { b: "c" }, subnets };
  expect(toLibpod(network).subnets[0].lease_range).toEqual({ start_ip: "10.89.0.1", end_ip: "10.89.0.127" });
  expect(toNetwork(JSON.parse(JSON.stringify(toLibpod(network))))).toEqual(network);
});

test.each([
  ["cannot listen on the TCP port: listen tcp4 127.0.0.1:8080: bind: address already in use", "PortInUse"],
  ["rootlessport listen tcp 127.0.0.1:8080: bind: address already in use", "PortInUse"],
  ["IPAM error: requested ip address 10.89.0.200 is already allocated to container ID 1", "AddressInUse"],
  ["subnet 10.89.0.0/24 is already used on the host or by another config", "AddressInUse"],
  ["network name a already used: network already exists", "NameInUse"],
  ["docker.io/library/a:1: image not known", "ImageUnavailable"],
  ["can only create exec sessions on running containers: container state improper", "NotRunning"],
  ["creating container storage: no space left on device", "EngineError"],
])("status 500 with %j is %s", (message, code) => {
  expect(fromResponse(500, message).code).toBe(code);
});
