import { expect, test, vi } from "vitest";
import { testContext } from "../../../test/support/context.js";
import { FakeEngine } from "../../../test/support/fake-images.js";
import { OURS } from "../../api/names.js";
import { LABEL } from "../../base/labels.js";
import { digest } from "../../base/text.js";
import { shareAddOnImages } from "./add-on-images.js";

const ADD_ONS = [
  "registry.k8s.io/coredns/coredns",
  "docker.io/kindest/local-path-helper",
  "registry.k8s.io/kube-proxy",
];

/** Each node has the images of its version, and of a Pod of the user's. */
async function clusterOfNodes() {
  const [runtime, ctx, containers] = [new FakeEngine(), testContext(), []];
  await runtime.createNetwork({ name: "nodes", labels: {}, subnets: [] }, ctx);
  const inventory = { list: () => containers, get: (name) => containers.find((each) => each.name === name) };
  const env = { runtime, inventory, machines: { list: () => [] } };
  const infraCluster = { metadata: { annotations: { [OURS.id]: "1" } } };
  const join = async (name, role, version) => {
    runtime.images.set(`node:${version}`, runtime.node);
    await runtime.create(
      { name, network: "nodes", image: `node:${version}`, labels: { [LABEL.id]: "1", [LABEL.role]: role } },
      ctx,
    );
    await runtime.start(name, ctx);
    const container = { ...(await runtime.find(name, ctx)), addresses: { ipv4: "10.0.0.1" } };
    containers.push(container);
    for (const image of [...ADD_ONS, `docker.io/shop/${name}`].map((each) => `${each}:${version}`))
      runtime.containerd.imagesOf(name).set(image, { id: `sha256:${digest(image, 64)}` });
    await shareAddOnImages({ env, cluster: { metadata: {} }, infraCluster, container }, ctx);
  };
  const given = (name) => (runtime.imports.get(name) ?? []).map((image) => image.split("/").at(-1));
  return { runtime, containers, join, given };
}

test("nodes of one version are given nothing", async () => {
  const { runtime, join } = await clusterOfNodes();
  await join("first", "control-plane", "old");
  await join("worker", "worker", "old");
  expect(runtime.imports).toEqual(new Map());
});

test("through an upgrade and after it, each node has the images of the Pods that come to it", async () => {
  const { containers, join, given } = await clusterOfNodes();
  await join("first", "control-plane", "old");
  await join("worker", "worker", "old");
  await join("second", "control-plane", "new");
  expect(given("second")).toEqual(["coredns:old", "local-path-helper:old", "kube-proxy:old"]);
  expect([given("first"), given("worker")]).toEqual([[], ["kube-proxy:new"]]);

  containers.splice(0, 2);
  await join("later", "worker", "new");
  expect(given("later")).toEqual(["coredns:old", "local-path-helper:old"]);
});

test("a node that cannot be given them goes on to its bootstrap", async () => {
  const { runtime, join, given } = await clusterOfNodes();
  await join("first", "control-plane", "old");
  vi.spyOn(runtime.containerd, "export").mockReturnValue(1);
  await join("second", "control-plane", "new");
  expect(given("second")).toEqual([]);
});
