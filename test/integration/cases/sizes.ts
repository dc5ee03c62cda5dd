import { expect, onTestFinished, test } from "vitest";
import { DOCKER, DOCKER_MACHINE_TEMPLATES, DOCKER_MACHINES, GROUP } from "../../../src/api/kinds.js";
import { MACHINE_POOLS } from "../../../src/api/core.js";
import { formatYaml } from "../../../src/base/yaml.js";
import { NODES } from "../../../src/kube/builtins.js";
import { until } from "../../support/context.js";
import { VERSION } from "../../support/fake-images.js";
import type { HostPlane } from "../../support/host-plane.js";
import { Stage } from "../../support/stage.js";

const GPU = "nvidia.com/gpu";
const nodeInfo = { architecture: "amd64", operatingSystem: "linux" };

// The fake engine's host has 4 CPUs and 8 GiB.
export function sizeCases(plane: HostPlane) {
  const { engine, ctx } = plane;

  test.each([
    [{ resources: { cpu: 2, memory: "2048Mi", [GPU]: 1 } }, { cpu: "2", memory: "2Gi", [GPU]: "1" }],
    [{ resources: { cpu: "0.5" } }, { cpu: "500m", memory: "8388608Ki" }],
    [
      { resources: { cpu: 64 }, simulated: true },
      { cpu: "64", memory: "16777216Ki" },
    ],
    [{ resources: { cpu: 64 } }, undefined],
  ])("P2: a template of %j offers %j", async (spec, capacity) => {
    const stage = await Stage.open(plane);
    await stage.create(DOCKER_MACHINE_TEMPLATES, "t", { spec: { template: { spec } } });
    await until(async () =>
      expect((await stage.get(DOCKER_MACHINE_TEMPLATES, "t")).status).toEqual({ capacity, nodeInfo }),
    );
  });

  test("P2: an empty pool offers its size, and no longer what it has lost", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster();
    await stage.create(DOCKER.pools, "p", {
      spec: { template: { resources: { cpu: 1, memory: "1Gi", [GPU]: 2 } } },
    });
    const infrastructureRef = { apiGroup: GROUP, kind: DOCKER.pools.kind, name: "p" };
    const spec = {
      clusterName: stage.name,
      version: VERSION,
      bootstrap: { dataSecretName: "none" },
      infrastructureRef,
    };
    await stage.create(MACHINE_POOLS, "p", {
      spec: { clusterName: stage.name, replicas: 0, template: { spec } },
    });
    const offers = (capacity) =>
      until(async () => expect((await stage.get(DOCKER.pools, "p")).status.capacity).toEqual(capacity));
    await offers({ cpu: "1", memory: "1Gi", [GPU]: "2" });
    await stage.patch(DOCKER.pools, "p", { spec: { template: { resources: { [GPU]: null } } } });
    await offers({ cpu: "1", memory: "1Gi" });
  });

  test("P3: the container is limited, the kubelet reserves the rest, and the Node keeps its GPUs", async () => {
    const stage = await Stage.open(plane);
    await stage.kubeconfig();
    await stage.cluster();
    const file = {
      path: "/run/kubeadm/kubeadm-join-config.yaml",
      content: formatYaml({ kind: "JoinConfiguration" }),
    };
    const name = await stage.machine("m", {
      infra: { spec: { resources: { cpu: "1500m", memory: "2Gi", [GPU]: 2 } } },
      data: { write_files: [file] },
    });
    await stage.ready("m");
    expect(engine.specOf(name).limits).toEqual({ cpus: 1.75, memoryBytes: 2.5 * 2 ** 30 });
    expect([...engine.containers.get(name).files.values()].join()).toContain("cpu=2500m,memory=6044Mi");

    await plane.client.create(NODES, { metadata: { name } }, ctx);
    onTestFinished(() => plane.client.delete(NODES, { name }, ctx));
    const advertises = () =>
      until(async () => {
        const node = await plane.client.get(NODES, { name }, ctx);
        expect(node).toMatchObject({
          metadata: { labels: { "cluster-api/accelerator": "capd" } },
          status: { capacity: { [GPU]: "2" }, allocatable: { [GPU]: "2" } },
        });
        return node;
      });
    // As a kubelet does when it restarts.
    await until(async () =>
      plane.client.patchStatus(NODES, await advertises(), { capacity: { [GPU]: "0" } }, ctx),
    );
    await advertises();
  });

  test("P3: a size above the host's is refused with both figures, and makes no container", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster();
    const name = await stage.machine("m", { infra: { spec: { resources: { memory: "9Gi" } } } });
    await stage.condition(DOCKER_MACHINES, "m", "ContainerProvisioned", {
      reason: "InvalidConfiguration",
      message: expect.stringContaining(
        "spec.resources asks for 9Gi of memory, and the engine's host has 8192Mi",
      ),
    });
    expect(await engine.find(name, ctx)).toBeUndefined();
  });
}
