import { expect, test } from "vitest";
import { CLUSTERS, MACHINES } from "../../../src/api/core.js";
import { DOCKER_CLUSTERS, DOCKER_MACHINES } from "../../../src/api/kinds.js";
import { CapdError } from "../../../src/base/errors.js";
import type { HostPlane } from "../../support/host-plane.js";
import { gate, Stage } from "../../support/stage.js";

const KINDS = {
  Cluster: CLUSTERS,
  DockerCluster: DOCKER_CLUSTERS,
  Machine: MACHINES,
  DockerMachine: DOCKER_MACHINES,
};

function orders(items: string[]): string[][] {
  if (items.length === 0) return [[]];
  return items.flatMap((first) =>
    orders(items.filter((item) => item !== first)).map((rest) => [first, ...rest]),
  );
}

export function deletionCases(plane: HostPlane) {
  const { engine } = plane;

  test("in whatever order its objects are deleted, all of a cluster goes", async () => {
    const one = async (order: string[]) => {
      const stage = await Stage.open(plane);
      await stage.cluster();
      await stage.machine(stage.name, { controlPlane: true });
      await stage.ready(stage.name);
      for (const kind of order) await stage.delete(KINDS[kind], stage.name);
      for (const kind of order) await stage.gone(KINDS[kind], stage.name);
      return stage.containers();
    };
    const all = orders(Object.keys(KINDS));
    for (let from = 0; from < all.length; from += 8) {
      expect((await Promise.all(all.slice(from, from + 8).map(one))).flat()).toEqual([]);
    }
  });

  test("a removal that fails keeps the finalizer, shows the engine's reason, and is tried again", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster();
    const name = await stage.machine("m");
    await stage.ready("m");
    engine.before = (method, container) => {
      if (method === "remove" && container === name)
        throw new CapdError("EngineError", "device or resource busy");
    };
    await stage.delete(DOCKER_MACHINES, "m");
    await stage.condition(DOCKER_MACHINES, "m", "ContainerProvisioned", {
      reason: "Deleting",
      message: "device or resource busy",
    });
    engine.before = () => {};
    await stage.gone(DOCKER_MACHINES, "m");
    expect(engine.containers.has(name)).toBe(false);
  });

  test("a machine that is deleted while its container is being created leaves none", async () => {
    const stage = await Stage.open(plane);
    const [entered, created] = [gate(), gate()];
    engine.before = (method, name) =>
      method === "create" && name === `${stage.name}-m` ? (entered.open(), created.opened) : undefined;
    await stage.cluster();
    const name = await stage.machine("m");
    await entered.opened;
    await stage.delete(DOCKER_MACHINES, "m");
    await stage.condition(DOCKER_MACHINES, "m", "ContainerProvisioned", { reason: "Deleting" });
    created.open();
    await stage.gone(DOCKER_MACHINES, "m");
    expect(engine.containers.has(name)).toBe(false);
  });
}
