import { expect, test } from "vitest";
import { createRequest } from "./create-request.js";
import { toEngine } from "./engine.js";

const client = { hostname: "laptop", socket: "/home/u/docker.sock" };
const engine = (info = {}) =>
  toEngine(
    { Name: "laptop", OperatingSystem: "Debian", Driver: "overlay2", Architecture: "aarch64", ...info },
    client,
  );
const hostConfig = (spec, info) =>
  createRequest({ name: "n", image: "i", labels: {}, network: "net", ...spec }, engine(info)).HostConfig;

test("a node gets a terminal, privileges and a cgroup namespace of its own, and no init", () => {
  const request = createRequest(
    { name: "n", image: "i", labels: {}, network: "net", access: "system", restart: true },
    engine(),
  );
  expect(request).toMatchObject({
    Tty: true,
    HostConfig: {
      Privileged: true,
      CgroupnsMode: "private",
      Init: false,
      Devices: [],
      RestartPolicy: { Name: "unless-stopped" },
    },
  });
  expect(hostConfig({}).Privileged).toBeUndefined();
});

test("a node is fitted to a rootless engine, to shifted user ids and to btrfs", () => {
  const node = { access: "system" };
  expect(
    hostConfig(node, { SecurityOptions: ["name=seccomp,profile=builtin", "name=rootless"] }).Devices,
  ).toEqual([{ PathOnHost: "/dev/fuse", PathInContainer: "/dev/fuse", CgroupPermissions: "rwm" }]);
  expect(hostConfig(node, { SecurityOptions: ["name=userns"] }).UsernsMode).toBe("host");
  expect(hostConfig(node, { Driver: "btrfs" }).Binds).toEqual(["/dev/mapper:/dev/mapper:ro"]);
});

const on = (name) => ({ DriverStatus: [["Backing Filesystem", name]] });

test.each([
  [on("extfs"), false],
  [on("btrfs"), true],
  [on("xfs"), true],
  [{ Driver: "overlayfs", DriverStatus: [["driver-type", "io.containerd.snapshotter.v1"]] }, true],
  [{ Driver: "btrfs", SecurityOptions: ["name=rootless"] }, false],
])("on the engine %j a node gets /dev/mapper: %s", (info, gets) => {
  expect(hostConfig({ access: "system" }, info).Binds).toEqual(gets ? ["/dev/mapper:/dev/mapper:ro"] : []);
});

test.each([
  ["iptables", false],
  ["nftables", true],
  ["nftables+firewalld", true],
])("the firewall back end %s is nftables: %s", (Driver, nftables) => {
  expect(engine({ FirewallBackend: { Driver } })).toMatchObject({ nftables });
});

test("what uses the engine's socket has no SELinux label, and no privileges either", () => {
  const { SecurityOpt, Privileged } = hostConfig({ access: "host-files" });
  expect([SecurityOpt, Privileged]).toEqual([["label=disable"], undefined]);
});

test("a colon in a path stays part of the path", () => {
  const bind = (source) => ({ type: "bind", source, target: "/in", createSource: true });
  expect(hostConfig({ mounts: [bind("/plain"), bind("/a:/b:z")] })).toMatchObject({
    Binds: ["/plain:/in:rw"],
    Mounts: [{ Type: "bind", Source: "/a:/b:z", Target: "/in" }],
  });
});

const lima = (Address) => ({
  Name: "lima-docker",
  SecurityOptions: ["name=rootless"],
  Containerd: { Address },
});

test.each([
  [{}, client.socket],
  [{ Name: "colima" }, "/var/run/docker.sock"],
  [{ OperatingSystem: "Docker Desktop" }, "/var/run/docker.sock"],
  [{ SecurityOptions: ["name=rootless"] }, client.socket],
  [lima("/run/user/501/docker/containerd/containerd.sock"), "/run/user/501/docker.sock"],
  [lima("/run/user/501/containerd/containerd.sock"), "/run/user/501/docker.sock"],
  [lima(undefined), client.socket],
])("on the engine %j its socket is mounted from %s", (info, path) => {
  expect(engine(info)).toMatchObject({ socketMountPath: path, architecture: "arm64" });
});

test("only a bind that asks for it is relabelled, and only under SELinux", () => {
  const bind = { type: "bind", source: "/a", target: "/b", createSource: true };
  const spec = { mounts: [bind, { ...bind, relabel: true }] };
  expect(hostConfig(spec, { SecurityOptions: ["name=selinux"] }).Binds).toEqual(["/a:/b:rw", "/a:/b:rw,Z"]);
  expect(hostConfig(spec).Binds).toEqual(["/a:/b:rw", "/a:/b:rw"]);
});

test("the cgroup controllers are read by the names that Docker gives them", () => {
  const info = { CgroupVersion: "2", CPUShares: true, MemoryLimit: true, PidsLimit: false };
  expect(engine(info).cgroups).toEqual({ version: 2, controllers: ["cpu", "memory"] });
});
