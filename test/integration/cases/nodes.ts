import { expect, onTestFinished, test } from "vitest";
import { MACHINES } from "../../../src/api/core.js";
import { DOCKER_MACHINES } from "../../../src/api/kinds.js";
import { NODES } from "../../../src/kube/builtins.js";
import { until } from "../../support/context.js";
import type { HostPlane } from "../../support/host-plane.js";
import { Stage } from "../../support/stage.js";

const CONTROL_PLANE = { key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" };

export function nodeCases(plane: HostPlane) {
  const { engine, ctx } = plane;
  const nodeNamed = (name) => plane.client.get(NODES, { name }, ctx);
  const taintsOf = async (name) =>
    (await nodeNamed(name)).spec.taints.map(({ key }) => key).filter((key) => !key.endsWith("not-ready"));

  /** The plane's own API server plays the workload cluster, and the test its kubelets. */
  async function workload(annotations = {}, cidrBlocks = ["10.244.0.0/16"]) {
    const stage = await Stage.open(plane);
    await stage.kubeconfig();
    await stage.cluster({
      metadata: { annotations },
      spec: cidrBlocks.length > 0 ? { clusterNetwork: { pods: { cidrBlocks } } } : {},
    });
    return stage;
  }

  function register(name, spec = {}) {
    onTestFinished(() => plane.client.delete(NODES, { name }, ctx));
    return plane.client.create(NODES, { metadata: { name }, spec }, ctx);
  }

  test("a Node gets its providerID, and what a cloud's controller would give it", async () => {
    const stage = await workload();
    const name = await stage.machine("a", { controlPlane: true });
    await stage.ready("a");
    await register(name, {
      taints: [
        { key: "node.cloudprovider.kubernetes.io/uninitialized", value: "true", effect: "NoSchedule" },
        CONTROL_PLANE,
      ],
    });
    await until(async () => expect((await nodeNamed(name)).spec.providerID).toBe(`docker:////${name}`));
    expect(await taintsOf(name)).toEqual([CONTROL_PLANE.key]);
    const { addresses } = await engine.find(name, ctx);
    expect((await nodeNamed(name)).status.addresses).toEqual([
      { type: "InternalIP", address: addresses.ipv4 },
    ]);
    expect(engine.podNetworks.has(name)).toBe(false);
  });

  test("the pod network follows the Nodes, and is restored after a restart", async () => {
    const stage = await workload({ "capd.cluster.x-k8s.io/pod-network": "builtin" });
    const [a, b] = [await stage.machine("a", { controlPlane: true }), await stage.machine("b")];
    await stage.condition(DOCKER_MACHINES, "a", "PodNetworkReady", {
      status: "False",
      reason: "WaitingForNode",
    });
    await register(a, { podCIDRs: ["10.244.0.0/24"] });
    await register(b, { podCIDRs: ["10.244.1.0/24"] });
    await stage.ready("a", "b");
    const route = `route replace 10.244.1.0/24 via ${(await engine.find(b, ctx)).addresses.ipv4} `;
    await until(() => expect(engine.podNetworks.get(a).at(-1)).toContain(route));

    engine.podNetworks.delete(a);
    await engine.stop(a, ctx);
    await engine.start(a, ctx);
    await until(() => expect(engine.podNetworks.get(a).at(-1)).toContain(route));
    await plane.client.delete(NODES, { name: b }, ctx);
    await until(() => expect(engine.podNetworks.get(a).at(-1)).not.toContain("route replace"));
  });

  test("a Cluster that wants the pod network and has no Pod range is told so", async () => {
    const stage = await workload({ "capd.cluster.x-k8s.io/pod-network": "builtin" }, []);
    await register(await stage.machine("a", { controlPlane: true }));
    const { message } = await stage.condition(DOCKER_MACHINES, "a", "PodNetworkReady", {
      reason: "InvalidConfiguration",
    });
    expect(message).toContain("spec.clusterNetwork.pods.cidrBlocks");
  });

  test("the control plane takes Pods only while there is no worker", async () => {
    const stage = await workload({ "capd.cluster.x-k8s.io/control-plane-pods": "without-workers" });
    const name = await stage.machine("a", { controlPlane: true });
    await register(name, { taints: [CONTROL_PLANE] });
    await until(async () => expect(await taintsOf(name)).toEqual([]));
    await stage.machine("w");
    await until(async () => expect(await taintsOf(name)).toEqual([CONTROL_PLANE.key]));
    await stage.delete(MACHINES, "w");
    await until(async () => expect(await taintsOf(name)).toEqual([]));
  });
}
