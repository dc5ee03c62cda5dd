import { expect, test } from "vitest";
import { CLUSTERS, MACHINES } from "../../../src/api/core.js";
import { DOCKER_CLUSTERS, DOCKER_MACHINES, FAMILIES } from "../../../src/api/kinds.js";
import { launch } from "../../../src/network/launch.js";
import { until } from "../../support/context.js";
import { NODE_IMAGE } from "../../support/fake-images.js";
import type { HostPlane } from "../../support/host-plane.js";
import { Stage } from "../../support/stage.js";

export function identityCases(plane: HostPlane) {
  const { engine, ctx } = plane;
  const foreign = (name, labels = {}, image = NODE_IMAGE) =>
    launch(engine, { spec: { name, image, labels, network: "capd" } }, ctx);

  test("two clusters of one name keep apart, and deleting one leaves the other", async () => {
    const stages = [await Stage.open(plane, "twin"), await Stage.open(plane, "twin")];
    await Promise.all(
      stages.map(async (stage) => (await stage.cluster(), stage.machine("a", { controlPlane: true }))),
    );
    for (const stage of stages) await stage.ready("a");
    for (const stage of stages) await stage.condition(DOCKER_CLUSTERS, "twin", "Ready", { status: "True" });
    const [first, second] = await Promise.all(stages.map((stage) => stage.containers()));
    expect(new Set([...first, ...second].map(({ addresses }) => addresses.ipv4)).size).toBe(4);

    await stages[0].delete(CLUSTERS, "twin");
    await stages[0].gone(CLUSTERS, "twin");
    expect(await stages[0].containers()).toEqual([]);
    expect(await stages[1].containers()).toEqual(second);
  });

  test("containers that hold our names are neither adopted, nor used as backends, nor removed", async () => {
    const stage = await Stage.open(plane);
    const labels = {
      "io.x-k8s.kind.cluster": stage.name,
      "io.x-k8s.kind.role": "control-plane",
      "capd.cluster.x-k8s.io/id": "old",
    };
    const strangers = [await foreign(`${stage.name}-a`, labels), await foreign(`${stage.name}-lb`)];
    await stage.cluster();
    await stage.machine("a", { controlPlane: true });
    await stage.ready("a");
    const suffix = (await stage.get(DOCKER_CLUSTERS, stage.name)).metadata.annotations[
      "capd.cluster.x-k8s.io/name-suffix"
    ];
    await until(() =>
      expect(
        engine.loaded
          .get(`${stage.name}-lb-${suffix}`)
          .at(-1)
          .match(/^ +server \S+/gm),
      ).toEqual([`  server ${stage.name}-a-${suffix}`]),
    );

    await stage.delete(CLUSTERS, stage.name);
    await stage.gone(CLUSTERS, stage.name);
    expect(await Promise.all(strangers.map(({ name }) => engine.find(name, ctx)))).toEqual(strangers);
  });

  test("unlabelled containers that hold our names get a suffix from us too", async () => {
    const stage = await Stage.open(plane);
    await foreign(`${stage.name}-lb`);
    await stage.cluster();
    await stage.condition(DOCKER_CLUSTERS, stage.name, "Ready", { status: "True" });
    const suffix = (await stage.get(DOCKER_CLUSTERS, stage.name)).metadata.annotations[
      "capd.cluster.x-k8s.io/name-suffix"
    ];
    await foreign(`${stage.name}-a-${suffix}`);
    await stage.machine("a");
    await stage.ready("a");
    expect(await stage.containers()).toHaveLength(2);
  });

  test("objects that are made again over running containers take them up, and bootstrap nothing", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster();
    const name = await stage.machine("a", { controlPlane: true });
    await stage.ready("a");
    await stage.condition(CLUSTERS, stage.name, "InfrastructureReady", { status: "True" });
    const before = await stage.containers();
    const { controlPlaneEndpoint } = (await stage.provisioned(CLUSTERS, stage.name)).spec;

    // As `clusterctl move` takes them away.
    await stage.patch(CLUSTERS, stage.name, { spec: { paused: true } });
    await stage.condition(MACHINES, "a", "Paused", { status: "True" });
    await stage.condition(CLUSTERS, stage.name, "Paused", { status: "True" });
    for (const [resource, object] of [
      [DOCKER_MACHINES, "a"],
      [MACHINES, "a"],
      [DOCKER_CLUSTERS, stage.name],
      [CLUSTERS, stage.name],
    ]) {
      await stage.delete(resource, object);
      await stage.patch(resource, object, { metadata: { finalizers: null } });
      await stage.gone(resource, object);
    }

    await stage.cluster({ spec: { controlPlaneEndpoint } });
    await stage.machine("a", { controlPlane: true });
    await stage.ready("a");
    await stage.condition(DOCKER_CLUSTERS, stage.name, "Ready", { status: "True" });
    expect(await stage.containers()).toEqual(before);
    expect(engine.steps.get(name)).toEqual(["files", "join"]);
  });

  test.each(FAMILIES)(
    "$name objects that are replaced by their first manifests keep their containers",
    async (family) => {
      const stage = await Stage.open(plane, undefined, family);
      const { spec } = await stage.cluster();
      await stage.machine("a", { controlPlane: true });
      await stage.ready("a");
      const { controlPlaneEndpoint } = (await stage.provisioned(CLUSTERS, stage.name)).spec;
      const before = await stage.containers();

      await stage.replace(CLUSTERS, stage.name, { spec });
      await stage.replace(family.clusters, stage.name);
      const machine = await stage.replace(family.machines, "a");
      expect(machine.spec.providerID).toBe(`docker:////${stage.name}-a`);
      await until(async () => {
        expect((await stage.get(CLUSTERS, stage.name)).spec.controlPlaneEndpoint).toEqual(
          controlPlaneEndpoint,
        );
        expect((await stage.get(family.clusters, stage.name)).metadata.finalizers).toHaveLength(1);
        expect((await stage.get(family.machines, "a")).metadata.finalizers).toHaveLength(1);
      });
      expect(await stage.containers()).toEqual(before);

      await stage.delete(CLUSTERS, stage.name);
      await stage.gone(CLUSTERS, stage.name);
      expect(await stage.containers()).toEqual([]);
    },
  );

  test("upstream's containers are adopted by endpoint and providerID", async () => {
    const stage = await Stage.open(plane);
    const labels = (role) => ({ "io.x-k8s.kind.cluster": stage.name, "io.x-k8s.kind.role": role });
    const node = await foreign(`${stage.name}-a`, labels("control-plane"));
    await engine.putFiles(
      node.name,
      [{ path: "/etc/kubernetes/kubelet.conf", content: "joined", mode: 0o600 }],
      ctx,
    );
    const balancer = await foreign(
      `${stage.name}-lb`,
      labels("external-load-balancer"),
      "kindest/haproxy:v20230606-42a2262b",
    );
    await stage.cluster({ infra: { spec: { controlPlaneEndpoint: { host: balancer.addresses.ipv4 } } } });
    await stage.machine("a", {
      controlPlane: true,
      infra: { spec: { providerID: `docker:////${node.name}` } },
    });
    await stage.ready("a");
    await until(() =>
      expect(engine.loaded.get(balancer.name).at(-1)).toContain(`${node.addresses.ipv4}:6443 weight 100`),
    );
    expect(engine.steps.has(node.name)).toBe(false);
    expect(await stage.containers()).toEqual([]);

    await stage.delete(CLUSTERS, stage.name);
    await stage.gone(CLUSTERS, stage.name);
    expect([engine.containers.has(node.name), engine.containers.has(balancer.name)]).toEqual([false, false]);
  });

  test("a DockerCluster that someone else manages is not written to, and its machines are still made", async () => {
    const stage = await Stage.open(plane);
    const metadata = { annotations: { "cluster.x-k8s.io/managed-by": "someone" } };
    await stage.cluster({
      infra: { metadata, spec: { controlPlaneEndpoint: { host: "localhost", port: 1 } } },
    });
    await stage.patch(
      DOCKER_CLUSTERS,
      stage.name,
      { status: { initialization: { provisioned: true } } },
      "/status",
    );
    await stage.machine("a");
    await stage.ready("a");
    const dockerCluster = await stage.get(DOCKER_CLUSTERS, stage.name);
    expect(dockerCluster.metadata.finalizers).toBeUndefined();
    expect(dockerCluster.status).toEqual({ initialization: { provisioned: true } });
    expect(await stage.containers()).toHaveLength(1);
  });
}
