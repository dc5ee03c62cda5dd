import { expect, test } from "vitest";
import { CLUSTERS, MACHINES } from "../../../src/api/core.js";
import { DOCKER_CLUSTERS, DOCKER_MACHINES } from "../../../src/api/kinds.js";
import { sleep } from "../../../src/base/context.js";
import { CapdError } from "../../../src/base/errors.js";
import { until } from "../../support/context.js";
import type { HostPlane } from "../../support/host-plane.js";
import { gate, Stage } from "../../support/stage.js";
import { store } from "../../support/store.js";

export function machineCases(plane: HostPlane) {
  const { engine, ctx } = plane;

  test("core takes the endpoint, the failure domains, the providerID and the addresses", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster({ infra: { spec: { failureDomains: [{ name: "west", controlPlane: true }] } } });
    const name = await stage.machine("m", { controlPlane: true, spec: { failureDomain: "west" } });
    await stage.condition(MACHINES, "m", "InfrastructureReady", { status: "True" });
    await stage.condition(CLUSTERS, stage.name, "InfrastructureReady", { status: "True" });

    const [node, balancer] = [await engine.find(name, ctx), await engine.find(`${stage.name}-lb`, ctx)];
    const cluster = await stage.provisioned(CLUSTERS, stage.name);
    expect(cluster.spec.controlPlaneEndpoint).toEqual({ host: balancer.addresses.ipv4, port: 6443 });
    expect(cluster.status.failureDomains).toEqual([{ name: "west", controlPlane: true }]);
    const machine = await stage.provisioned(MACHINES, "m");
    expect(machine.spec.providerID).toBe(`docker:////${name}`);
    expect(machine.status.addresses).toEqual([
      { type: "Hostname", address: name },
      { type: "InternalIP", address: node.addresses.ipv4 },
      { type: "ExternalIP", address: node.addresses.ipv4 },
    ]);
    expect(node.labels).toMatchObject({
      "io.x-k8s.kind.cluster": stage.name,
      "io.x-k8s.kind.role": "control-plane",
      "io.x-k8s.cluster.failureDomain": "west",
      "capd.cluster.x-k8s.io/format": "1",
      "capd.cluster.x-k8s.io/plane": "test-plane",
    });
    expect((await stage.get(DOCKER_MACHINES, "m")).metadata.finalizers).toEqual([
      "dockermachine.infrastructure.cluster.x-k8s.io",
    ]);
    await until(async () =>
      expect((await stage.events()).map(({ reason }) => reason)).toContain("BootstrapCompleted"),
    );
  });

  test("with our class, workers boot while the control plane runs kubeadm on the real bootstrap data", async () => {
    const stage = await Stage.open(plane);
    const init = gate();
    engine.onStep = (_, script) => (script.startsWith("kubeadm init") ? init.opened : undefined);
    await store(plane, { name: stage.name, namespace: stage.namespace, workers: 2 });

    const controlPlane = await until(async () => {
      const [{ name }] = (await stage.containers()).filter(
        ({ labels }) => labels["io.x-k8s.kind.role"] === "control-plane",
      );
      expect(engine.steps.get(name).at(-1)).toMatch(/^kubeadm init --config \/run\/kubeadm\/kubeadm.yaml/);
      return name;
    }, 60_000);
    const staged = [...engine.containers.get(controlPlane).files.values()].map(String);
    expect(staged.find((text) => text.includes("kind: InitConfiguration"))).toContain(
      `value: docker:////${controlPlane}`,
    );
    await until(async () => {
      const reasons = (await stage.list(DOCKER_MACHINES)).flatMap(({ status }) =>
        status.conditions.map(({ reason }) => reason),
      );
      expect(reasons.filter((reason) => reason === "WaitingForControlPlaneInitialized")).toHaveLength(2);
    });
    expect(await stage.containers()).toHaveLength(4);

    await stage.delete(CLUSTERS, stage.name);
    await stage.gone(CLUSTERS, stage.name);
    expect(await stage.containers()).toEqual([]);
  });

  test("images are preloaded before the providerID is set", async () => {
    const stage = await Stage.open(plane);
    const exported = gate();
    engine.registry.set("example.test/app:1", {});
    engine.before = (method) => (method === "exportImage" ? exported.opened : undefined);
    await stage.cluster();
    const name = await stage.machine("m", { infra: { spec: { preLoadImages: ["example.test/app:1"] } } });
    await stage.condition(DOCKER_MACHINES, "m", "PreLoadedImagesReady", {
      message: "Importing the image example.test/app:1",
    });
    expect((await stage.get(DOCKER_MACHINES, "m")).spec.providerID).toBeUndefined();
    exported.open();
    await stage.ready("m");
    expect(engine.imports.get(name)).toEqual(["example.test/app:1"]);
  });

  test("a version with no image names the image and the field, and goes on once it is there", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster();
    await stage.machine("m", { spec: { version: "v1.33.99+build" } });
    const { message } = await stage.condition(DOCKER_MACHINES, "m", "ContainerProvisioned", {
      reason: "ImageUnavailable",
    });
    expect(message).toMatch(/kindest\/node:v1\.33\.99_build.*spec\.customImage/);
    engine.images.set("kindest/node:v1.33.99_build", engine.node);
    await stage.ready("m");
  });

  test("a node that fails to boot for want of inotify instances says how to raise them", async () => {
    const stage = await Stage.open(plane);
    engine.bootLog = () =>
      "Failed to create control group inotify object: Too many open files\r\nExiting PID 1...\r\n";
    await stage.cluster();
    await stage.machine("m");
    const { message } = await stage.condition(DOCKER_MACHINES, "m", "CGroupsReady", { reason: "BootFailed" });
    expect(message).toMatch(/sysctl fs\.inotify\.max_user_instances=\d+ fs\.inotify\.max_user_watches=\d+/);
  });

  test("a stopped node is reported and left alone, and is ready again without a second bootstrap", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster();
    const name = await stage.machine("m");
    await stage.ready("m");
    await engine.stop(name, ctx);
    await stage.condition(DOCKER_MACHINES, "m", "ContainerProvisioned", {
      status: "False",
      reason: "ContainerStopped",
    });
    await stage.condition(DOCKER_MACHINES, "m", "BootstrapCompleted", { status: "True" });
    expect((await engine.find(name, ctx)).state).toBe("exited");
    await engine.start(name, ctx);
    await stage.ready("m");
    expect(engine.steps.get(name)).toEqual(["files", "join"]);

    await engine.remove(name, ctx);
    await stage.condition(DOCKER_MACHINES, "m", "ContainerProvisioned", { reason: "ContainerMissing" });
    expect(await engine.find(name, ctx)).toBeUndefined();
  });

  test("an engine that goes away is reported, and everything recovers when it answers", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster();
    await stage.machine("m");
    await stage.ready("m");
    engine.before = () =>
      Promise.reject(new CapdError("EngineUnavailable", "no socket at /x", { remedy: "Mount it." }));
    engine.disconnect();
    const expected = {
      status: "Unknown",
      reason: "EngineUnavailable",
      message: "no socket at /x. Mount it.",
    };
    await stage.condition(DOCKER_MACHINES, "m", "ContainerProvisioned", expected);
    await stage.condition(DOCKER_CLUSTERS, stage.name, "LoadBalancerAvailable", expected);
    engine.before = () => {};
    await stage.ready("m");
    await stage.condition(DOCKER_CLUSTERS, stage.name, "Ready", { status: "True" });
  });

  test("while paused nothing is made or removed", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster();
    const name = await stage.machine("m");
    await stage.ready("m");
    await stage.patch(CLUSTERS, stage.name, { spec: { paused: true } });
    await stage.condition(DOCKER_MACHINES, "m", "Paused", { status: "True" });
    await stage.condition(DOCKER_CLUSTERS, stage.name, "Paused", { status: "True" });
    await stage.delete(DOCKER_MACHINES, "m");
    await engine.remove(`${stage.name}-lb`, ctx);
    await sleep(500, ctx);
    expect((await stage.containers()).map((container) => container.name)).toEqual([name]);

    await stage.patch(CLUSTERS, stage.name, { spec: { paused: false } });
    await stage.gone(DOCKER_MACHINES, "m");
    await until(async () =>
      expect((await stage.containers()).map((container) => container.name)).toEqual([`${stage.name}-lb`]),
    );
  });
}
