import { expect, test } from "vitest";
import { CLUSTERS, MACHINES } from "../../../src/api/core.js";
import { DOCKER_CLUSTERS } from "../../../src/api/kinds.js";
import { CONFIG_MAPS } from "../../../src/kube/builtins.js";
import { CONFIG_PATH } from "../../../src/loadbalancer/container.js";
import { until } from "../../support/context.js";
import type { HostPlane } from "../../support/host-plane.js";
import { gate, Stage } from "../../support/stage.js";

export function loadBalancerCases(plane: HostPlane) {
  const { engine, ctx } = plane;
  const weights = (stage: Stage) => {
    const servers = engine.loaded
      .get(`${stage.name}-lb`)
      .at(-1)
      .matchAll(/server \w+-(\w+) \S+ weight (\d+)/g);
    return Object.fromEntries([...servers].map(([, name, weight]) => [name, Number(weight)]));
  };

  test("a member gets traffic from when it has joined until its Machine starts deleting", async () => {
    const stage = await Stage.open(plane);
    const joins = { a: gate(), b: gate() };
    engine.onStep = (container) => joins[container.at(-1)]?.opened;
    await stage.cluster();
    await stage.machine("w");
    await stage.machine("a", { controlPlane: true });
    // kubeadm reaches the first member through the endpoint.
    await until(() => expect(weights(stage)).toEqual({ a: 100 }));
    joins.a.open();
    await stage.ready("a");
    await stage.machine("b", { controlPlane: true });
    await until(() => expect(weights(stage)).toEqual({ a: 100, b: 0 }));
    joins.b.open();
    await until(() => expect(weights(stage)).toEqual({ a: 100, b: 100 }));

    const hook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/test";
    await stage.patch(MACHINES, "a", { metadata: { annotations: { [hook]: "" } } });
    await stage.delete(MACHINES, "a");
    await until(() => expect(weights(stage)).toEqual({ a: 0, b: 100 }));
    expect(engine.containers.get(`${stage.name}-a`).running).toBe(true);
    await stage.patch(MACHINES, "a", { metadata: { annotations: { [hook]: null } } });
    await until(() => expect(weights(stage)).toEqual({ b: 100 }));
  });

  test("one that is stopped is started, and one that is removed comes back at its address and port", async () => {
    const stage = await Stage.open(plane);
    const name = `${stage.name}-lb`;
    await stage.cluster();
    await stage.machine("a", { controlPlane: true });
    await stage.ready("a");
    await stage.condition(CLUSTERS, stage.name, "InfrastructureReady", { status: "True" });
    const { id, addresses, ports } = await engine.find(name, ctx);
    expect(ports).toMatchObject([{ containerPort: 6443, hostIP: "127.0.0.1" }]);

    await engine.stop(name, ctx);
    await until(async () => expect(await engine.find(name, ctx)).toMatchObject({ id, state: "running" }));
    await engine.remove(name, ctx);
    await until(async () =>
      expect(await engine.find(name, ctx)).toMatchObject({ state: "running", addresses, ports }),
    );
    expect(weights(stage)).toEqual({ a: 100 });
  });

  test("one that comes back under another address, on a network with no fixed ones, says that the endpoint is lost", async () => {
    const stage = await Stage.open(plane);
    const [network, name] = [stage.name, `${stage.name}-lb`];
    await engine.createNetwork({ name: network, labels: {}, subnets: [] }, ctx);
    await stage.cluster({ infra: { spec: { network } } });
    await stage.condition(DOCKER_CLUSTERS, stage.name, "Ready", { status: "True" });
    await engine.create(
      { ...engine.containers.get(name).spec, name: `${name}-other`, labels: {}, ports: [] },
      ctx,
    );
    engine.before = (method, container) =>
      method === "start" && container === name ? engine.start(`${name}-other`, ctx) : undefined;
    await engine.stop(name, ctx);
    await stage.condition(DOCKER_CLUSTERS, stage.name, "LoadBalancerAvailable", {
      reason: "AddressLost",
      message: expect.stringContaining("create it again"),
    });
  });

  test("an endpoint that the user gave is kept, and its port is the one published", async () => {
    const stage = await Stage.open(plane);
    const controlPlaneEndpoint = { host: "localhost", port: 7443 };
    await stage.cluster({ infra: { spec: { controlPlaneEndpoint } } });
    await stage.condition(DOCKER_CLUSTERS, stage.name, "Ready", { status: "True" });
    expect((await stage.get(DOCKER_CLUSTERS, stage.name)).spec).toEqual({ controlPlaneEndpoint });
    expect((await stage.containers())[0].ports).toMatchObject([{ containerPort: 7443 }]);
  });

  test("L3: a custom template follows the members and its ConfigMap, and a broken one changes nothing", async () => {
    const stage = await Stage.open(plane);
    const name = `${stage.name}-lb`;
    const fault = (text) =>
      stage.condition(DOCKER_CLUSTERS, stage.name, "LoadBalancerAvailable", {
        reason: "InvalidConfiguration",
        message: expect.stringContaining(text),
      });
    await stage.cluster({
      infra: { spec: { loadBalancer: { customHAProxyConfigTemplateRef: { name: "mine" } } } },
    });
    await fault("there is no ConfigMap mine");
    const value = `bind :{{ .FrontendControlPlanePort }}
{{- range $name, $server := .BackendServers }}
server {{ $name }} {{ JoinHostPort $server.Address "9345" }} weight {{ $server.Weight }}
{{- end }}`;
    await stage.create(CONFIG_MAPS, "mine", { data: { value } });
    await stage.machine("a", { controlPlane: true });
    await stage.machine("b", { controlPlane: true });
    await stage.ready("a", "b");
    await until(() => expect(weights(stage)).toEqual({ a: 100, b: 100 }));
    const good = engine.loaded.get(name).at(-1);
    expect(good).toMatch(/^bind :6443\nserver \S+-a [\d.]+:9345 /);

    for (const [broken, message] of [
      ["\n{{ .Missing }}", "the ConfigMap mine:2"],
      ["nonsense", "unknown keyword"],
    ]) {
      await stage.patch(CONFIG_MAPS, "mine", { data: { value: broken } });
      await fault(message);
      expect([engine.loaded.get(name).at(-1), String(await engine.getFile(name, CONFIG_PATH, ctx))]).toEqual([
        good,
        good,
      ]);
    }
    await stage.delete(MACHINES, "a");
    await stage.gone(MACHINES, "a");
    await stage.patch(CONFIG_MAPS, "mine", { data: { value } });
    await until(() => expect(weights(stage)).toEqual({ b: 100 }));
  });

  test("a port that is added keeps the address and the API's port, also when it is taken", async () => {
    const stage = await Stage.open(plane);
    const name = `${stage.name}-lb`;
    const setPorts = (ports) =>
      stage.patch(DOCKER_CLUSTERS, stage.name, { spec: { loadBalancer: { ports } } });
    await stage.cluster();
    await stage.machine("a", { controlPlane: true });
    await stage.machine("w");
    await stage.ready("a", "w");
    const { addresses, ports } = await engine.find(name, ctx);

    engine.busyPorts.add(18080);
    await setPorts([{ port: 80, hostPort: 18080 }]);
    const { message } = await stage.condition(DOCKER_CLUSTERS, stage.name, "LoadBalancerAvailable", {
      reason: "InvalidConfiguration",
    });
    expect(message).toContain("18080");
    expect(await engine.find(name, ctx)).toMatchObject({ state: "running", addresses, ports });
    await stage.machine("b", { controlPlane: true });
    await until(() => expect(weights(stage).b).toBe(100));

    await setPorts([{ port: 80, targetPort: 30080, hostPort: 18081, nodes: "Workers" }]);
    await stage.condition(DOCKER_CLUSTERS, stage.name, "LoadBalancerAvailable", { status: "True" });
    expect(await engine.find(name, ctx)).toMatchObject({
      addresses,
      ports: [...ports, { containerPort: 80, hostPort: 18081 }],
    });
    const listener = engine.loaded.get(name).at(-1).split("listen capd-port-80")[1];
    expect(listener.match(/^ +server .*/gm)).toEqual([expect.stringMatching(/-w [\d.]+:30080 weight 100/)]);
    await setPorts(null);
    await until(async () =>
      expect(await engine.find(name, ctx)).toMatchObject({ state: "running", addresses, ports }),
    );
  });

  test("L4: one that is turned off is not made, and the endpoint is left to others", async () => {
    const stage = await Stage.open(plane);
    const controlPlaneEndpoint = { host: "127.0.0.1", port: 1 };
    await stage.cluster({
      spec: { controlPlaneEndpoint },
      infra: { spec: { loadBalancer: { disabled: true } } },
    });
    const name = await stage.machine("w");
    await stage.ready("w");
    expect((await stage.provisioned(CLUSTERS, stage.name)).spec.controlPlaneEndpoint).toEqual(
      controlPlaneEndpoint,
    );
    expect((await stage.get(DOCKER_CLUSTERS, stage.name)).spec.controlPlaneEndpoint.host).toBeUndefined();
    expect((await stage.containers()).map((container) => container.name)).toEqual([name]);
    await stage.delete(CLUSTERS, stage.name);
    await stage.gone(CLUSTERS, stage.name);
    expect(await stage.containers()).toEqual([]);
  });
}
