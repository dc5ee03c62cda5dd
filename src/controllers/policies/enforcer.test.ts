import { expect, test, vi } from "vitest";
import * as given from "../../../test/support/controller.js";
import { OURS } from "../../api/names.js";
import { clusterController } from "../cluster/controller.js";

vi.mock("../../loadbalancer/container.js");

const pod = (name, ip, patch = {}) =>
  given.object("v1", "Pod", name, {
    metadata: { labels: { app: name } },
    spec: { nodeName: "c-m", containers: [{ name, ports: [{ name: "web", containerPort: 8080 }] }] },
    status: { podIPs: ip ? [{ ip }] : [] },
  })(patch);
const policy = (spec = {}) =>
  given.object("networking.k8s.io/v1", "NetworkPolicy", "p", {
    spec: { podSelector: { matchLabels: { app: "db" } }, policyTypes: ["Ingress"], ...spec },
  })();

async function run(objects, { policies = "enforced", network = "builtin", status = {}, exitCode = 0 } = {}) {
  const tables = [];
  const exec = async (_, { stdin }) => (
    tables.push(String(stdin)),
    { exitCode, stdout: Buffer.alloc(0), stderr: Buffer.from("no nftables") }
  );
  const controller = await given.runController(clusterController, {
    objects: [
      given.infraCluster(status),
      given.cluster(given.annotated({ [OURS.podNetwork]: network, [OURS.networkPolicy]: policies })),
      given.kubeconfig(),
      given.node({ spec: { providerID: "docker:////c-m", podCIDRs: ["10.0.1.0/24"] } }),
      ...objects,
    ],
    containers: [given.loadBalancer(), given.nodeContainer()],
    engine: { exec },
  });
  return {
    ...controller,
    tables,
    events: () => controller.writes.filter((write) => /^event (Not)?Enforced/.test(write)),
  };
}

test("a cluster with no policy has one more watch, and nothing runs in its nodes", async () => {
  const { tables, watches, conditions } = await run([pod("db", "10.0.1.5")]);
  expect([tables, watches("networkpolicies"), watches("pods"), conditions().NetworkPoliciesApplied]).toEqual([
    [],
    1,
    0,
    undefined,
  ]);
});

test("selectors and names become addresses and numbers, and Pods that have no address of their own are left out", async () => {
  const from = [{ podSelector: {} }, { ipBlock: { cidr: "192.168.1.7/16", except: ["192.168.1.0/24"] } }];
  const { tables, events, conditions } = await run([
    policy({ ingress: [{ from, ports: [{ port: "web" }] }] }),
    pod("db", "10.0.1.5"),
    pod("web", "10.0.2.6", { spec: { nodeName: "other" } }),
    pod("ended", "10.0.1.7", { status: { phase: "Succeeded" } }),
    pod("host", "192.0.2.2", { spec: { hostNetwork: true } }),
  ]);
  expect(tables).toEqual([
    `add table inet capd-policy
delete table inet capd-policy
table inet capd-policy {
chain ingress-0 {
  ip saddr { 10.0.1.1, 10.0.1.5, 192.0.2.2 } return
  ip saddr { 10.0.1.5, 10.0.2.6 } meta l4proto tcp th dport 8080-8080 return
  ip saddr 192.168.0.0/16 ip saddr != 192.168.1.0/24 meta l4proto tcp th dport 8080-8080 return
  drop
}
chain pods {
  type filter hook postrouting priority srcnat - 5;
  ct state established,related accept
  ip daddr { 10.0.1.5 } jump ingress-0
}
}
`,
  ]);
  expect([events(), conditions().NetworkPoliciesApplied]).toEqual([["event Enforced"], "True Applied"]);
});

test("while a Pod that is to be isolated starts, unknown addresses of its node are held", async () => {
  const running = await run([pod("db", undefined), pod("web", "10.0.1.6"), policy()]);
  const held = "ip daddr 10.0.1.0/24 ip daddr != 192.0.2.2 ip daddr != 10.0.1.1 ip daddr != 10.0.1.6 drop";
  await running.change({ status: { podIPs: [{ ip: "10.0.1.7" }] } }, "pods");
  await running.change({ status: { message: "nothing that counts" } }, "pods");
  expect(running.tables.map((table) => table.includes(held))).toEqual([true, false]);
});

test("a new manager clears the rules of policies that went meanwhile", async () => {
  const { tables } = await run([], { status: given.having({ NetworkPoliciesApplied: "True Applied" }) });
  expect(tables).toEqual(["add table inet capd-policy\ndelete table inet capd-policy\n"]);
});

test.each([
  ["is turned off", { policies: "ignored" }, ["event NotEnforced"]],
  ["is another pod network's matter", { network: "none" }, []],
  ["fails in a node", { exitCode: 1 }, ["event NotEnforced"]],
])("the Events of a policy whose enforcement %s", async (_, setting, expected) => {
  const { events, advance } = await run([pod("db", "10.0.1.5"), policy()], setting);
  await advance(120_000);
  expect(events()).toEqual(expected);
});
