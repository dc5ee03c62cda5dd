import { expect, test } from "vitest";
import { CLUSTERS } from "../../../src/api/core.js";
import { DEV, DOCKER, GROUP } from "../../../src/api/kinds.js";
import { SECRETS } from "../../../src/kube/builtins.js";
import type { HostPlane } from "../../support/host-plane.js";
import { Stage } from "../../support/stage.js";

const old = (resource) => ({ ...resource, apiVersion: `${GROUP}/v1beta1` });

export function familyCases(plane: HostPlane) {
  const { engine, ctx } = plane;

  test("Dev kinds take their settings from backend.docker, and need none", async () => {
    const stage = await Stage.open(plane, undefined, DEV);
    engine.images.set("mine", engine.node);
    await stage.cluster();
    const name = await stage.machine("a", {
      infra: { spec: { backend: { docker: { customImage: "mine" } } } },
    });
    await stage.machine("b");
    await stage.ready("a", "b");
    expect((await engine.find(name, ctx)).image).toBe("mine");
    await stage.delete(CLUSTERS, stage.name);
    await stage.gone(CLUSTERS, stage.name);
    expect(await stage.containers()).toEqual([]);
  });

  test.each([
    ["clusters", (spec) => spec],
    ["machines", (spec) => spec],
    ["clusterTemplates", (spec) => ({ template: { spec } })],
    ["machineTemplates", (spec) => ({ template: { spec } })],
  ])("backend.inMemory is refused by name in %s", async (role, wrap) => {
    const stage = await Stage.open(plane);
    const spec = wrap({ backend: { docker: {}, inMemory: {} } });
    await expect(stage.create(DEV[role], "x", { spec })).rejects.toThrow(
      "backend.inMemory: is not supported",
    );
  });

  test("a client of v1beta1 writes and reads its own shapes", async () => {
    const stage = await Stage.open(plane);
    const failureDomains = { b: { controlPlane: true }, a: { controlPlane: false } };
    await stage.create(old(DOCKER.clusters), stage.name, {
      spec: { controlPlaneEndpoint: { host: "", port: 0 }, failureDomains },
    });
    const infrastructureRef = { apiGroup: GROUP, kind: "DockerCluster", name: stage.name };
    await stage.create(CLUSTERS, stage.name, { spec: { infrastructureRef } });
    await stage.machine("m");
    await stage.ready("m");
    expect(
      (await stage.provisioned(CLUSTERS, stage.name)).status.failureDomains.map(({ name }) => name),
    ).toEqual(["a", "b"]);
    const ready = expect.arrayContaining([expect.objectContaining({ type: "Ready", status: "True" })]);
    const status = { ready: true, conditions: ready, v1beta2: { conditions: ready } };
    expect(await stage.list(old(DOCKER.clusters))).toMatchObject([
      { spec: { failureDomains }, status: { ...status, failureDomains } },
    ]);
    expect(await stage.get(old(DOCKER.machines), "m")).toMatchObject({ status });
  });

  test("a cluster's network, mirrors and logins, and a machine's ports, reach the container", async () => {
    const stage = await Stage.open(plane);
    const login = { username: "me", password: "hunter2-secret" };
    const image = `registry.test/${stage.name}:1`;
    engine.registry.set(image, { ...engine.node, login });
    const controller = {
      "capd.cluster.x-k8s.io/plane": "test-plane",
      "capd.cluster.x-k8s.io/part": "cluster-api",
    };
    await engine.create(
      {
        name: `${stage.name}-core`,
        image: [...engine.images.keys()][0],
        labels: controller,
        network: "kind",
      },
      ctx,
    );
    const spec = {
      network: stage.name,
      imagePullSecrets: [{ name: "login" }],
      registryMirrors: [{ registry: "docker.io", endpoints: ["http://mirror:5000"] }],
    };
    await stage.cluster({ infra: { spec } });
    const { message } = await stage.condition(DOCKER.clusters, stage.name, "LoadBalancerAvailable", {
      message: expect.stringContaining("imagePullSecrets"),
    });
    expect(message).toContain("kubectl create secret docker-registry login");
    expect((await engine.find(`${stage.name}-core`, ctx)).networks).toEqual(
      expect.arrayContaining(["kind", stage.name]),
    );
    await engine.remove(`${stage.name}-core`, ctx);

    await stage.create(SECRETS, "login", {
      stringData: { ".dockerconfigjson": JSON.stringify({ auths: { "registry.test": login } }) },
    });
    const name = await stage.machine("a", {
      infra: {
        spec: { customImage: image, ports: [{ containerPort: 53, hostPort: 15353, protocol: "UDP" }] },
      },
    });
    await stage.ready("a");
    expect(await engine.find(name, ctx)).toMatchObject({
      networks: [stage.name],
      ports: [{ containerPort: 53, hostPort: 15353, hostIP: "127.0.0.1", protocol: "udp" }],
    });
    expect(String(await engine.getFile(name, "/etc/containerd/certs.d/docker.io/hosts.toml", ctx))).toContain(
      "http://mirror:5000",
    );
    expect(JSON.stringify([plane.log, await stage.events()])).not.toContain(login.password);
    await expect(stage.patch(DOCKER.clusters, stage.name, { spec: { network: "other" } })).rejects.toThrow(
      "spec.network: is immutable",
    );
  });
}
