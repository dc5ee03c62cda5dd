import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { sleep } from "../../src/base/context.js";
import { resource } from "../../src/base/objects.js";
import { LEASES, NODES } from "../../src/kube/builtins.js";
import { conditionOf, isTrue } from "../../src/kube/conditions.js";
import { RUN_FOR, SIMULATED } from "../../src/simulated/names.js";
import { PODS } from "../../src/simulated/pod.js";
import { until } from "../support/context.js";
import { HostCluster } from "../support/host-cluster.js";
import { hasLabPrograms } from "../support/prerequisites.js";
import { description, runFleet } from "../support/simulated.js";

const DEPLOYMENTS = resource("apps/v1", "Deployment");
const DAEMON_SETS = resource("apps/v1", "DaemonSet");
const JOBS = resource("batch/v1", "Job");
const TAINT = { key: SIMULATED, value: "true", effect: "NoSchedule" };
const RENEW_MS = 500;
const containers = [{ name: "main", image: "app:1" }];

// The tests share a cluster and a Fleet. Each has Nodes of its own, which its Pods select by the label `group`.
describe.skipIf(!hasLabPrograms())("simulated Nodes under the real scheduler and controllers", () => {
  let cluster: HostCluster, run;
  beforeAll(async () => {
    cluster = new HostCluster({ nodeMonitorGraceSeconds: 5, podRanges: ["10.128.0.0/12", "fd00:10::/52"] });
    await cluster.start();
    run = runFleet(cluster, { renewMs: RENEW_MS });
  });
  afterAll(async () => {
    await run?.stop();
    await cluster.stop();
  });

  const create = (kind, object) => cluster.client.create(kind, object, cluster.ctx);
  const get = (kind, name, namespace = "default") =>
    cluster.client.get(kind, { name, namespace }, cluster.ctx);
  const node = (name) => get(NODES, name, "");
  const lease = (name) => get(LEASES, name, "kube-node-lease");
  const wait = (ms) => sleep(ms, cluster.ctx);
  const podsOf = async (app) =>
    (await cluster.client.list(PODS, { labelSelector: `app=${app}` }, cluster.ctx)).items;
  const writes = () => run.requests.filter((request) => !/^GET|\/leases\//.test(request));
  const eventually = (check) => until(check, 30_000, 100);

  async function join(name, group, more = {}) {
    const described = description(name, { labels: { group }, ...more });
    run.fleet.set(described);
    await eventually(() => expect(run.fleet.state(name)).toEqual({ registered: true }));
    return described;
  }

  function workload(kind, app, { namespace = "default", replicas, ...spec }) {
    const template = { metadata: { labels: { app } }, spec: { containers, ...spec } };
    return create(kind, {
      metadata: { name: app, namespace },
      spec: { replicas, selector: { matchLabels: { app } }, template },
    });
  }

  function pod(name, spec, annotations = {}) {
    const metadata = { name, namespace: "default", labels: { app: name }, annotations };
    return create(PODS, { metadata, spec: { containers, ...spec } });
  }

  const ready = (app, count) =>
    eventually(async () => {
      const pods = await podsOf(app);
      expect(pods.map((pod) => isTrue(pod, "Ready"))).toEqual(Array(count).fill(true));
      return pods;
    });

  test("a cluster is left alone until its first simulated Node, which waiting system Pods then do not take", async () => {
    await workload(DEPLOYMENTS, "coredns", { namespace: "kube-system", replicas: 2 });
    await eventually(async () => expect(await podsOf("coredns")).toHaveLength(2));
    expect(run.requests.filter((request) => request !== "GET /api/v1/nodes")).toEqual([]);

    await join("first", "first");
    await pod("ordinary", {});
    await ready("ordinary", 1);
    await eventually(async () => {
      const reasons = (await podsOf("coredns")).map((pod) => conditionOf(pod, "PodScheduled")?.message);
      // With no real Node to run on, the rollout stays at its surge of one.
      expect(reasons).toEqual(Array(3).fill(expect.stringContaining("didn't match Pod's node affinity")));
    });
    expect(await cluster.kubectl("get", "events", "-n", "kube-system")).not.toContain(
      "Successfully assigned",
    );
  });

  test("the affinity comes back when it is taken out, and a system Pod that slips through never runs", async () => {
    const patch = JSON.stringify({ spec: { template: { spec: { affinity: null } } } });
    await cluster.kubectl("patch", "deployment", "coredns", "-n", "kube-system", "-p", patch);
    await eventually(async () =>
      expect(JSON.stringify((await get(DEPLOYMENTS, "coredns", "kube-system")).spec)).toContain(SIMULATED),
    );

    const metadata = { name: "slipped", namespace: "kube-system", labels: { "pod-template-hash": "1" } };
    await create(PODS, { metadata, spec: { containers, nodeName: "first" } });
    await eventually(async () => {
      const { status } = await get(PODS, "slipped", "kube-system");
      expect(status.containerStatuses[0].state.waiting.reason).toBe("SimulatedNode");
    });
    await eventually(async () => expect(await get(PODS, "slipped", "kube-system")).toBeUndefined());
  });

  test("a system Deployment that cannot be changed holds new Nodes back, and says why", async () => {
    const policy = "admissionregistration.k8s.io/v1";
    const rule = {
      apiGroups: ["apps"],
      apiVersions: ["v1"],
      operations: ["UPDATE"],
      resources: ["deployments"],
    };
    const validations = [{ expression: "object.metadata.name != 'frozen'", message: "it is frozen" }];
    const metadata = { name: "frozen" };
    await create(
      { apiVersion: policy, kind: "ValidatingAdmissionPolicy", plural: "validatingadmissionpolicies" },
      { metadata, spec: { matchConstraints: { resourceRules: [rule] }, validations } },
    );
    await create(resource(policy, "ValidatingAdmissionPolicyBinding"), {
      metadata,
      spec: { policyName: "frozen", validationActions: ["Deny"] },
    });
    await workload(DEPLOYMENTS, "frozen", { replicas: 0 });
    await eventually(() =>
      expect(cluster.kubectl("annotate", "deployment", "frozen", "a=b", "--dry-run=server")).rejects.toThrow(
        "it is frozen",
      ),
    );
    await workload(DEPLOYMENTS, "frozen", { namespace: "kube-system", replicas: 0 });
    await eventually(() =>
      expect(writes()).toContain("PATCH /apis/apps/v1/namespaces/kube-system/deployments/frozen"),
    );

    run.fleet.set(description("held"));
    await eventually(() =>
      expect(run.fleet.state("held").error?.message).toMatch(/kube-system\/frozen.*it is frozen/),
    );
    expect(await node("held")).toBeUndefined();
    await cluster.client.delete(DEPLOYMENTS, { name: "frozen", namespace: "kube-system" }, cluster.ctx);
    await eventually(() => expect(run.fleet.state("held")).toEqual({ registered: true }));
  });

  test("a Node has its size, labels, taints and Lease, and others' edits stand", async () => {
    const described = await join("sized", "sized", { taints: [TAINT] });
    expect(run.changes.filter((name) => name === "sized")).toHaveLength(1);
    const { metadata, spec, status } = await node("sized");
    expect(metadata.labels).toMatchObject({
      "kubernetes.io/hostname": "sized",
      "kubernetes.io/arch": "arm64",
      group: "sized",
    });
    expect(spec.taints).toContainEqual(TAINT);
    expect(status.allocatable).toEqual({ cpu: "4", memory: "8Gi", pods: "110" });
    expect(status.nodeInfo.kubeletVersion).toBe("v1.33.4");

    await eventually(async () =>
      expect((await lease("sized")).metadata.ownerReferences[0].uid).toBe(metadata.uid),
    );
    const { renewTime } = (await lease("sized")).spec;
    await eventually(async () => expect((await lease("sized")).spec.renewTime > renewTime).toBe(true));
    await cluster.client.delete(LEASES, { name: "sized", namespace: "kube-node-lease" }, cluster.ctx);
    await eventually(async () => expect(await lease("sized")).toBeDefined());

    await cluster.kubectl("taint", "node", "sized", `${SIMULATED}-`);
    await cluster.kubectl("label", "node", "sized", "group=edited", "--overwrite");
    await pod("gpu", { containers: [{ ...containers[0], resources: { limits: { "nvidia.com/gpu": 1 } } }] });
    await eventually(async () =>
      expect(conditionOf(await get(PODS, "gpu"), "PodScheduled").reason).toBe("Unschedulable"),
    );
    run.fleet.set({ ...described, capacity: { ...described.capacity, "nvidia.com/gpu": "1" } });
    expect((await ready("gpu", 1))[0].spec.nodeName).toBe("sized");
    run.fleet.set(described);
    await eventually(async () => expect((await node("sized")).status.capacity).toEqual(status.capacity));
    expect((await node("sized")).metadata.labels.group).toBe("edited");
  });

  test("another's Node is not taken over, and a deleted one does not come back", async () => {
    await create(NODES, { metadata: { name: "taken" }, spec: { providerID: "other://1" } });
    run.fleet.set(description("taken"));
    await eventually(() => expect(run.fleet.state("taken").error?.message).toContain("other://1"));
    expect(run.fleet.state("taken")).toMatchObject({
      registered: false,
      error: { remedy: expect.stringContaining("Delete that Node") },
    });
    expect(run.requests.filter((request) => request.includes("/taken"))).toEqual([]);

    await cluster.kubectl("delete", "node", "taken");
    await eventually(() => expect(run.fleet.state("taken")).toEqual({ registered: true }));
    await cluster.kubectl("delete", "node", "taken");
    await eventually(() => expect(run.fleet.state("taken").error?.code).toBe("NotFound"));
    run.fleet.set(description("taken", { version: "v1.33.5" }));
    await wait(2 * RENEW_MS);
    expect(await node("taken")).toBeUndefined();
    await eventually(async () => expect(await lease("taken")).toBeUndefined());
  });

  test("a description that the server refuses is an error until it is put right", async () => {
    run.fleet.set(description("odd", { labels: { group: "not a value" } }));
    await eventually(() => expect(run.fleet.state("odd").error?.message).toContain("not a value"));
    await join("odd", "odd");
  });

  test("Pods run with their init containers and sidecars, and readiness gates are left to others", async () => {
    await join("runner", "runner");
    const initContainers = [
      { name: "init", image: "i" },
      { name: "sidecar", image: "s", restartPolicy: "Always" },
    ];
    await pod("gated", {
      nodeName: "runner",
      initContainers,
      readinessGates: [{ conditionType: "example.com/open" }],
    });
    await eventually(async () =>
      expect(await cluster.kubectl("get", "pod", "gated")).toMatch(/2\/2 +Running/),
    );
    expect(conditionOf(await get(PODS, "gated"), "Ready")).toMatchObject({
      status: "False",
      reason: "ReadinessGatesNotReady",
    });
    const open = JSON.stringify({ status: { conditions: [{ type: "example.com/open", status: "True" }] } });
    await cluster.kubectl("patch", "pod", "gated", "--subresource=status", "-p", open);
    expect((await ready("gated", 1))[0].status.qosClass).toBe("BestEffort");
  });

  test("a DaemonSet on the host's network becomes Ready on a tainted Node", async () => {
    await join("daemon", "daemon", { taints: [TAINT] });
    const spec = {
      hostNetwork: true,
      tolerations: [{ operator: "Exists" }],
      nodeSelector: { group: "daemon" },
    };
    await workload(DAEMON_SETS, "kube-proxy", { namespace: "kube-system", ...spec });
    await eventually(async () => {
      const [{ status }] = await ready("kube-proxy", 1);
      expect(status.podIPs).toHaveLength(2);
      expect(status.podIPs).toEqual(status.hostIPs);
      expect((await get(DAEMON_SETS, "kube-proxy", "kube-system")).status.numberReady).toBe(1);
    });
  });

  test("a Job finishes, and one whose Pod is deleted in mid-run counts it as failed", async () => {
    await join("batch", "batch");
    const job = (name, annotations, more) => {
      const template = {
        metadata: { labels: { app: name }, annotations },
        spec: { containers, nodeName: "batch", restartPolicy: "Never" },
      };
      return create(JOBS, { metadata: { name, namespace: "default" }, spec: { template, ...more } });
    };
    await job("short", {}, { completions: 2, parallelism: 2 });
    await job("long", { [RUN_FOR]: "1h" }, { backoffLimit: 0, podReplacementPolicy: "Failed" });
    await eventually(async () => expect(isTrue(await get(JOBS, "short"), "Complete")).toBe(true));
    await cluster.kubectl("delete", "pod", (await ready("long", 1))[0].metadata.name, "--timeout=20s");
    await eventually(async () => expect(isTrue(await get(JOBS, "long"), "Failed")).toBe(true));
  });

  test("kubectl drain empties a Node within a disruption budget", async () => {
    await join("drained", "drain");
    await workload(DEPLOYMENTS, "web", { replicas: 2, nodeSelector: { group: "drain" } });
    await ready("web", 2);
    await join("spare", "drain");
    await cluster.kubectl("create", "pdb", "web", "--selector=app=web", "--min-available=1");
    await cluster.kubectl("drain", "drained", "--timeout=40s");
    expect((await ready("web", 2)).map(({ spec }) => spec.nodeName)).toEqual(["spare", "spare"]);
  });

  test("a silent Node turns Unknown and touches no Pod, and all recovers when it speaks again", async () => {
    const described = await join("quiet", "quiet");
    await Promise.all([pod("stays", { nodeName: "quiet" }), pod("goes", { nodeName: "quiet" })]);
    await Promise.all([ready("stays", 1), ready("goes", 1)]);
    run.fleet.set({ ...described, silent: true });
    await cluster.kubectl("delete", "pod", "goes", "--wait=false");
    await eventually(async () => expect(conditionOf(await node("quiet"), "Ready").status).toBe("Unknown"));
    await eventually(async () => expect(isTrue(await get(PODS, "stays"), "Ready")).toBe(false));
    expect(await get(PODS, "goes")).toBeDefined();
    expect(isTrue(await node("first"), "Ready")).toBe(true);

    run.fleet.set(described);
    await ready("stays", 1);
    await eventually(async () => {
      const { spec, status } = await node("quiet");
      expect([spec.taints, await get(PODS, "goes")]).toEqual([undefined, undefined]);
      expect(status.conditions.map(({ status }) => status)).toEqual(["False", "False", "False", "True"]);
    });
  });

  test("a Pod waits for an address while its Node's range is full, and takes the first that comes free", async () => {
    const { providerID } = description("narrow");
    await create(NODES, {
      metadata: { name: "narrow" },
      spec: { providerID, podCIDRs: ["10.143.255.0/30"] },
    });
    await join("narrow", "narrow");
    await pod("early", { nodeName: "narrow" });
    const [{ status }] = await ready("early", 1);
    await pod("late", { nodeName: "narrow" });
    await eventually(async () =>
      expect(JSON.stringify((await get(PODS, "late")).status)).toContain("no free address"),
    );
    await cluster.kubectl("delete", "pod", "early");
    expect((await ready("late", 1))[0].status.podIP).toBe(status.podIP);
  });

  test("a removed Node stays, and its Lease is no longer renewed", async () => {
    await join("removed", "removed");
    run.fleet.remove("removed");
    await wait(RENEW_MS);
    run.requests.length = 0;
    await wait(3 * RENEW_MS);
    expect(run.requests.filter((request) => request.endsWith("/removed"))).toEqual([]);
    expect([run.fleet.state("removed"), (await node("removed")).kind]).toEqual([
      { registered: false },
      "Node",
    ]);
  });

  test("after a restart it writes nothing but Leases, and gives no address twice", async () => {
    const described = await join("resumed", "resumed");
    await workload(DEPLOYMENTS, "many", { replicas: 15, nodeSelector: { group: "resumed" } });
    await ready("many", 15);
    const restart = () => {
      run = runFleet(cluster, { renewMs: RENEW_MS });
      run.fleet.set(described);
    };
    await run.stop();
    restart();
    await eventually(() =>
      expect(run.requests.filter((request) => request.includes("/leases/")).length).toBeGreaterThan(3),
    );
    expect([run.fleet.state("resumed"), writes()]).toEqual([{ registered: true }, []]);

    await run.stop();
    await cluster.kubectl("scale", "deployment", "many", "--replicas=30");
    await eventually(async () =>
      expect((await podsOf("many")).filter(({ spec }) => spec.nodeName)).toHaveLength(30),
    );
    restart();
    const addresses = (await ready("many", 30)).flatMap(({ status }) => status.podIPs.map(({ ip }) => ip));
    expect(new Set(addresses).size).toBe(60);
    const prefixes = (await node("resumed")).spec.podCIDRs.map((range) => range.replace(/0?\/\d+$/, ""));
    expect(addresses.filter((ip, index) => !ip.startsWith(prefixes[index % 2]))).toEqual([]);
  });
});
