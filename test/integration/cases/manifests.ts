import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLUSTERS, CONTROL_PLANES, MACHINE_DEPLOYMENTS } from "../../../src/api/core.js";
import { DOCKER_CLUSTERS } from "../../../src/api/kinds.js";
import { CapdError } from "../../../src/base/errors.js";
import { NAMESPACES } from "../../../src/kube/builtins.js";
import { resize } from "../../../src/local/features/groups/resize.js";
import { readObjects } from "../../../src/local/spec/manifests.js";
import { waitForClusters } from "../../../src/local/wait/clusters.js";
import { scratch, until } from "../../support/context.js";
import { VERSION } from "../../support/fake-images.js";
import type { HostPlane } from "../../support/host-plane.js";
import { Stage } from "../../support/stage.js";
import { upstreamExample } from "../../support/upstream.js";
import { store } from "../../support/store.js";

export function manifestCases(plane: HostPlane) {
  const { engine, ctx } = plane;
  const quiet = { phase() {}, clusters() {} };
  const example = (namespace: string) =>
    upstreamExample("simple-cluster.yaml", VERSION).replaceAll(
      "namespace: default",
      `namespace: ${namespace}`,
    );
  const apply = (text: string) => store(plane, {}, readObjects([{ source: "in.yaml", text }], {}, {}));

  test("upstream's example is applied, can be resized, and a time-out says what it waits for", async () => {
    const stage = await Stage.open(plane);
    const clusters = await apply(example(stage.namespace));
    expect(clusters[0].metadata.annotations).toMatchObject({
      "capd.cluster.x-k8s.io/pod-network": "builtin",
    });
    await resize(plane.client, clusters[0], { workers: 2, controlPlanes: 3 }, ctx);
    expect((await stage.get(MACHINE_DEPLOYMENTS, "worker-md-0")).spec.replicas).toBe(2);
    expect((await stage.get(CONTROL_PLANES, "controlplane")).spec.replicas).toBe(3);

    await until(() => expect([...engine.steps.keys()].join()).toContain("my-cluster-controlplane-"));
    const waiting = waitForClusters(plane, { clusters, until: "ready", timeoutMs: 1500 }, quiet, ctx);
    await expect(waiting).rejects.toMatchObject({
      code: "Timeout",
      message: expect.stringMatching(/DockerMachine\/controlplane-\w+: PodNetworkReady \(WaitingForNode\)/),
      remedy: expect.stringContaining("capd status my-cluster"),
    });
    await stage.delete(CLUSTERS, "my-cluster");
    await expect(
      waitForClusters(plane, { clusters, until: "gone", timeoutMs: 60_000 }, quiet, ctx),
    ).resolves.toEqual([]);
  });

  test("a failed bootstrap ends the wait long before its time-out, with the output", async () => {
    const stage = await Stage.open(plane);
    engine.onStep = async (_, script) =>
      script.startsWith("kubeadm") ? { code: 1, output: "[ERROR Port-6443]: in use" } : undefined;
    const clusters = await store(plane, { name: stage.name, namespace: stage.namespace });
    await expect(
      waitForClusters(plane, { clusters, until: "ready", timeoutMs: 3_600_000 }, quiet, ctx),
    ).rejects.toMatchObject({
      code: "ClusterFailed",
      message: expect.stringMatching(
        /BootstrapCompleted \(Failed\)[^]*\(kubeadm init --config \S+\) exited with code 1[^]*Port-6443/,
      ),
    });
    await stage.delete(CLUSTERS, stage.name);
  });

  test("a container that never starts ends the wait with the engine's error, and the next wait has it tried again", async () => {
    const stage = await Stage.open(plane);
    let [broken, tries] = [true, 0];
    engine.before = (method, container) => {
      if (broken && method === "start" && container === `${stage.name}-lb`)
        throw new CapdError("EngineError", `task ${++tries}: error setting rlimit type 6`);
    };
    const clusters = await store(plane, { name: stage.name, namespace: stage.namespace });
    const wait = (timeoutMs) => waitForClusters(plane, { clusters, until: "ready", timeoutMs }, quiet, ctx);
    await expect(wait(3_600_000)).rejects.toMatchObject({
      code: "ClusterFailed",
      message: expect.stringMatching(/LoadBalancerAvailable \(KeepsFailing\)\n.*error setting rlimit/),
    });
    broken = false;
    await expect(wait(8000)).rejects.toMatchObject({ code: "Timeout" });
    expect(await engine.find(`${stage.name}-lb`, ctx)).toMatchObject({ state: "running" });
    await stage.delete(CLUSTERS, stage.name);
  });

  test("running up again changes only the numbers that are given, and never the version", async () => {
    const stage = await Stage.open(plane);
    const again = (input) => store(plane, { name: stage.name, namespace: stage.namespace, ...input });
    await again({ workers: 2 });
    await again({ controlPlanes: 3 });
    await again({});
    const { topology } = (await stage.get(CLUSTERS, stage.name)).spec;
    expect([topology.controlPlane.replicas, topology.workers.machineDeployments[0].replicas]).toEqual([3, 2]);
    await expect(again({ version: "v1.32.2" })).rejects.toThrow(`exists, with Kubernetes ${VERSION}`);
    await expect(again({ cni: "none" })).rejects.toThrow("another pod network (builtin)");
    await stage.delete(CLUSTERS, stage.name);
  });

  test("a cluster keeps its version where a manifest leaves that to the default", async () => {
    const stage = await Stage.open(plane);
    const files = [join(scratch(), "cluster.yaml")];
    writeFileSync(files[0], example(stage.namespace).replaceAll(VERSION, "${KUBERNETES_VERSION}"));
    await store(plane, { files, version: "v1.33.4" });
    await store(plane, { files });
    expect((await stage.get(CONTROL_PLANES, "controlplane")).spec.version).toBe("v1.33.4");
    await stage.delete(CLUSTERS, "my-cluster");
  });

  test("a version in a manifest may lack its v", async () => {
    const stage = await Stage.open(plane);
    await apply(example(stage.namespace).replaceAll(VERSION, VERSION.slice(1)));
    expect((await stage.get(CONTROL_PLANES, "controlplane")).spec.version).toBe(VERSION);
    expect((await stage.get(MACHINE_DEPLOYMENTS, "worker-md-0")).spec.template.spec.version).toBe(VERSION);
    await stage.delete(CLUSTERS, "my-cluster");
  });

  test("if any object is refused, each is named with its line, and nothing is created", async () => {
    const stage = await Stage.open(plane);
    const text = example(stage.namespace)
      .replace("extraMounts:", "extraMount:")
      .replace("replicas: 1", "replicas: 2");
    const { message } = await apply(text).catch((error) => error);
    expect(message).toMatch(/^in\.yaml:\d+: KubeadmControlPlane controlplane: .*even number/m);
    expect(message).toMatch(
      /^in\.yaml:\d+: DockerMachineTemplate controlplane: .*extraMount: field not declared/m,
    );
    expect([await stage.list(CLUSTERS), await stage.list(DOCKER_CLUSTERS)]).toEqual([[], []]);

    await expect(apply(text.replaceAll(stage.namespace, "made-in-vain"))).rejects.toThrow("extraMount");
    await until(
      async () => expect(await plane.client.get(NAMESPACES, { name: "made-in-vain" }, ctx)).toBeUndefined(),
      60_000,
    );
    await expect(
      apply(text.replace("kind: DockerCluster\nmetadata", "kind: DokerCluster\nmetadata")),
    ).rejects.toThrow(/in\.yaml:\d+: the management plane serves no DokerCluster/);
  });
}
