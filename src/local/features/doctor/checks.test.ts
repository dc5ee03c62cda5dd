import { expect, test } from "vitest";
import { examine } from "./checks.js";
import { parseRoutes } from "./host.js";

const GIB = 2 ** 30;
const HEALTHY = {
  engine: {
    memoryBytes: 16 * GIB,
    rootless: false,
    cgroups: { version: 2, controllers: ["cpu", "memory", "pids"] },
  },
  host: {
    inotifyInstances: 128,
    inotifyWatches: 65_536,
    openFiles: 2 ** 20,
    freeMemoryBytes: 8 * GIB,
    freeDiskBytes: 50 * GIB,
  },
  demand: { plane: true, controlPlanes: 1, workers: 2, otherNodes: 0 },
  network: { name: "capd", subnets: [{ cidr: "172.18.0.0/16" }, { cidr: "fd00::/64" }] },
  routes: [
    { cidr: "0.0.0.0/0", device: "wlan0" },
    { cidr: "128.0.0.0/1", device: "tun0" },
    { cidr: "172.18.0.0/16", device: "br-1" },
  ],
};
const changed = (part, fields) => ({ ...HEALTHY, [part]: { ...HEALTHY[part], ...fields } });
const routed = (cidr) => ({ ...HEALTHY, routes: [...HEALTHY.routes, { cidr, device: "tun0" }] });
const faults = (situation) => examine(situation).filter(({ status }) => status !== "ok");

test("a healthy host passes every check, and what is not known is not judged", () => {
  expect(examine(HEALTHY).map(({ check, status }) => `${check} ${status}`)).toEqual(
    ["cgroups", "inotify", "files", "memory", "disk", "subnets"].map((check) => `${check} ok`),
  );
  expect(
    examine({ ...HEALTHY, host: {}, engine: { memoryBytes: 4 * GIB } }).map(({ check }) => check),
  ).toEqual(["memory", "subnets"]);
});

test.each([
  ["dns", "warning", changed("engine", { nftables: true }), "nftables", "firewall-backend"],
  [
    "cgroups",
    "failure",
    changed("engine", { rootless: true, cgroups: { version: 2, controllers: ["pids"] } }),
    "cpu, memory",
    "Delegate=yes",
  ],
  [
    "cgroups",
    "warning",
    changed("engine", { cgroups: { version: 1, controllers: ["cpu", "pids"] } }),
    "needs memory",
    "cgroup_enable",
  ],
  [
    "inotify",
    "warning",
    changed("demand", { otherNodes: 3 }),
    "6 nodes may need 192",
    "max_user_instances=512 fs.inotify.max_user_watches=524288",
  ],
  [
    "inotify",
    "warning",
    changed("host", { inotifyWatches: 8192, inotifyInstances: 1024 }),
    "8192 watches",
    "max_user_instances=1024 ",
  ],
  ["files", "warning", changed("host", { openFiles: 1024 }), "1024 open files", "LimitNOFILE"],
  ["memory", "warning", changed("host", { freeMemoryBytes: 2 * GIB }), "would take 2.4 GiB", "fewer nodes"],
  ["disk", "warning", changed("host", { freeDiskBytes: 0 }), "0.0 GiB of disk", "capd prune"],
  [
    "subnets",
    "warning",
    routed("172.16.0.0/12"),
    "overlaps 172.16.0.0/12, which this machine reaches through tun0",
    "address pools",
  ],
  ["subnets", "warning", routed("172.18.0.0/16"), "through tun0", "address pools"],
  [
    "subnets",
    "warning",
    changed("network", { subnets: [{ cidr: "10.96.3.0/24" }] }),
    "overlaps 10.96.0.0/16",
    "address pools",
  ],
  ["subnets", "warning", routed("10.0.0.0/8"), "Pods cannot reach all of 10.0.0.0/8", "spec.clusterNetwork"],
  [
    "subnets",
    "warning",
    changed("ranges", { pods: ["172.16.0.0/12"] }),
    "172.16.0.0/12 overlaps 172.18.0.0/16",
    "outside",
  ],
  [
    "subnets",
    "warning",
    changed("ranges", { services: ["fd01::/108", "172.18.4.0/24"] }),
    "172.18.4.0/24 overlaps",
    "outside",
  ],
])("%s gives a %s with its fix (%#)", (check, status, situation, message, fix) => {
  expect(faults(situation)).toEqual([
    { check, status, message: expect.stringContaining(message), fix: expect.stringContaining(fix) },
  ]);
});

test("a route into a default range is no matter to a cluster that has another", () => {
  expect(faults({ ...routed("10.244.0.0/16"), ranges: { pods: ["10.200.0.0/16"] } })).toEqual([]);
});

test("the kernel's table of routes is read", () => {
  const table = `Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT
eth0\t00000000\t0102A8C0\t0003\t0\t0\t100\t00000000\t0\t0\t0
tun0\t000010AC\t00000000\t0001\t0\t0\t0\t0000F0FF\t0\t0\t0
`;
  expect(parseRoutes(table)).toEqual([
    { device: "eth0", cidr: "0.0.0.0/0" },
    { device: "tun0", cidr: "172.16.0.0/12" },
  ]);
});
