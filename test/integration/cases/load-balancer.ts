import { expect, test } from "vitest";
import { CLUSTERS, MACHINES } from "../../../src/api/core.js";
import { DOCKER_CLUSTERS } from "../../../src/api/kinds.js";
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

  test("an endpoint that the user gave is kept, and its port is the one published", async () => {
    const stage = await Stage.open(plane);
    const controlPlaneEndpoint = { host: "localhost", port: 7443 };
    await stage.cluster({ infra: { spec: { controlPlaneEndpoint } } });
    await stage.condition(DOCKER_CLUSTERS, stage.name, "Ready", { status: "True" });
    expect((await stage.get(DOCKER_CLUSTERS, stage.name)).spec).toEqual({ controlPlaneEndpoint });
    expect((await stage.containers())[0].ports).toMatchObject([{ containerPort: 7443 }]);
  });

  test("a custom template is refused by name", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster({
      infra: { spec: { loadBalancer: { customHAProxyConfigTemplateRef: { name: "mine" } } } },
    });
    const { message } = await stage.condition(DOCKER_CLUSTERS, stage.name, "LoadBalancerAvailable", {
      reason: "InvalidConfiguration",
    });
    expect(message).toContain("customHAProxyConfigTemplateRef");
  });
}
