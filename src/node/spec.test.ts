import { expect, test } from "vitest";
import { nodePlacement } from "./spec.js";

const place = (request) =>
  nodePlacement({
    name: "n",
    cluster: { id: "1", namespace: "default", name: "c" },
    extraMounts: [],
    network: { name: "net", subnets: [{ cidr: "127.18.0.0/16" }] },
    env: {},
    ...request,
  });

test("only a control-plane node publishes its API and gets KUBECONFIG, and every node forwards", () => {
  expect(place({ controlPlane: true })).toMatchObject({
    publish: [6443],
    spec: { env: { KUBECONFIG: "/etc/kubernetes/admin.conf" } },
  });
  const { publish, spec } = place({});
  expect([publish, spec.env, spec.sysctls]).toEqual([[], {}, { "net.ipv4.ip_forward": "1" }]);
});

test("proxy settings reach the node in both cases, and spare its own network", () => {
  const direct =
    "corp,127.18.0.0/16,10.1.0.0/16,10.96.0.0/12,lb.test,.own,n,localhost,127.0.0.1,::1,.svc,.svc.cluster,.svc.cluster.local";
  const internal = ["10.1.0.0/16", "10.96.0.0/12", "lb.test", ".own"];
  expect(
    place({ internal, env: { https_proxy: "http://localhost:3128", NO_PROXY: "corp" } }).spec.env,
  ).toEqual({
    HTTPS_PROXY: "http://localhost:3128",
    https_proxy: "http://localhost:3128",
    NO_PROXY: direct,
    no_proxy: direct,
  });
});

test("a user's directory keeps its SELinux labels", () => {
  const { mounts } = place({ extraMounts: [{ hostPath: "/home/me", containerPath: "/me" }] }).spec;
  expect(mounts.at(-1)).toEqual({ type: "bind", source: "/home/me", target: "/me", createSource: true });
});

test("a user's mount replaces ours at the same place, and needs absolute paths", () => {
  const { mounts } = place({ extraMounts: [{ hostPath: "/mine", containerPath: "/lib/modules" }] }).spec;
  expect(mounts.filter(({ target }) => target === "/lib/modules")).toMatchObject([{ source: "/mine" }]);
  expect(() => place({ extraMounts: [{ hostPath: "data", containerPath: "/data" }] })).toThrow(
    "spec.extraMounts[0] needs an absolute",
  );
});

test("a user's entry for the API's port replaces ours, and no label of ours can be replaced", () => {
  const [api, udp] = [
    { containerPort: 6443, hostPort: 7443 },
    { containerPort: 6443, protocol: "udp" },
  ];
  expect(place({ controlPlane: true, ports: [api] }).publish).toEqual([api]);
  expect(place({ controlPlane: true, ports: [udp] }).publish).toEqual([6443, udp]);
  const { labels } = place({ labels: { pool: "p", "io.x-k8s.kind.role": "mine" } }).spec;
  expect(labels).toMatchObject({ pool: "p", "io.x-k8s.kind.role": "worker" });
});

test("nothing of ours is written through a user's mount", async () => {
  const files = (containerPath) =>
    place({
      logins: [{ registry: "a.io", password: "p" }],
      extraMounts: [{ hostPath: "/mine", containerPath }],
    }).files();
  for (const path of ["/var/lib/kubelet/config.json", "/var/lib//kubelet/"])
    await expect(files(path)).rejects.toThrow("spec.extraMounts[0] covers /var/lib/kubelet/config.json");
  expect(await files("/var/lib/kube")).toHaveLength(1);
});

test.each([
  ["/var/run/docker.sock", "/run/docker.sock"],
  ["/var/runner/data", "/var/runner/data"],
  ["/var/run/", "/var/run/"],
])("a mount at %s is made at %s, which is not behind a link", (containerPath, target) => {
  expect(place({ extraMounts: [{ hostPath: "/a", containerPath }] }).spec.mounts.at(-1).target).toBe(target);
});
