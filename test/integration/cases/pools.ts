import { expect, onTestFinished, test } from "vitest";
import { CLUSTERS, MACHINE_POOLS, MACHINES } from "../../../src/api/core.js";
import { DEV, DOCKER, FAMILIES, GROUP } from "../../../src/api/kinds.js";
import { sleep } from "../../../src/base/context.js";
import { toBase64 } from "../../../src/base/text.js";
import { NODES, SECRETS } from "../../../src/kube/builtins.js";
import { until } from "../../support/context.js";
import { VERSION } from "../../support/fake-images.js";
import type { HostPlane } from "../../support/host-plane.js";
import { gate, Stage } from "../../support/stage.js";

const HOOK = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/test";

export function poolCases(plane: HostPlane) {
  const { engine, ctx } = plane;

  /** A MachinePool "p". With `reachable`, the plane's API server plays its cluster, and each `join` adds a Ready Node. */
  async function pool(family, replicas, { reachable = true, metadata = {}, spec = {} } = {}) {
    const stage = await Stage.open(plane, undefined, family);
    const held = new Map();
    engine.onStep = async (name, script) => {
      if (script !== "join") return;
      await held.get("join");
      const status = { conditions: [{ type: "Ready", status: "True" }] };
      await plane.client.create(
        NODES,
        { metadata: { name }, spec: { providerID: `docker:////${name}` }, status },
        ctx,
      );
    };
    onTestFinished(async () => {
      for (const { metadata: node } of (await plane.client.list(NODES, {}, ctx)).items)
        await plane.client.delete(NODES, node, ctx);
    });
    if (reachable) await stage.kubeconfig();
    await stage.cluster();
    if (reachable) await stage.machine("cp", { controlPlane: true });
    await stage.create(SECRETS, "data", { data: { value: toBase64("runcmd: [join]") } });
    await stage.create(family.pools, "infra");
    const infrastructureRef = { apiGroup: GROUP, kind: family.pools.kind, name: "infra" };
    const template = {
      spec: {
        clusterName: stage.name,
        version: VERSION,
        bootstrap: { dataSecretName: "data" },
        infrastructureRef,
      },
    };
    await stage.create(MACHINE_POOLS, "p", {
      metadata,
      spec: { clusterName: stage.name, replicas, template, ...spec },
    });
    const members = async () =>
      (await stage.list(family.machines)).map((m) => m.metadata.name).filter((name) => name !== "cp");
    /** Resolves to the members' names once core agrees that there are this many. */
    const settled = (size) =>
      until(async () => {
        const [infra, core, names] = [
          await stage.get(family.pools, "infra"),
          await stage.get(MACHINE_POOLS, "p"),
          await members(),
        ];
        expect(infra.status.conditions).toContainEqual(
          expect.objectContaining({ type: "Ready", status: "True" }),
        );
        expect([names.length, infra.status.replicas, core.status.replicas]).toEqual([size, size, size]);
        expect(core.spec.providerIDList ?? []).toEqual(
          names.map((name) => `docker:////${stage.name}-${name}`),
        );
        return names;
      }, 90_000);
    const resize = (size) => stage.patch(MACHINE_POOLS, "p", { spec: { replicas: size } });
    const holdJoins = () => {
      const joins = gate();
      held.set("join", joins.opened);
      return joins.open;
    };
    return { stage, members, settled, resize, holdJoins };
  }

  test("members are made side by side and spread, the marked one goes first, and the pool goes to zero", async () => {
    const { stage, settled, resize, holdJoins } = await pool(DEV, 0, {
      spec: { failureDomains: ["a", "b", "c"] },
    });
    await settled(0);
    await stage.ready("cp");
    const open = holdJoins();
    await resize(3);
    const joining = () =>
      [...engine.steps].filter(
        ([name, steps]) => name.startsWith(`${stage.name}-worker-`) && steps.includes("join"),
      );
    await until(() => expect(joining()).toHaveLength(3), 90_000);
    open();
    const names = await settled(3);
    const zones = async () =>
      (await plane.client.list(NODES, {}, ctx)).items.flatMap(
        ({ metadata }) => metadata.labels?.["topology.kubernetes.io/zone"] ?? [],
      );
    await until(async () => expect(new Set(await zones())).toEqual(new Set(["a", "b", "c"])));
    expect((await engine.find(`${stage.name}-${names[0]}`, ctx)).labels).toMatchObject({
      "dev.cluster.x-k8s.io/machine-pool": "infra",
    });

    // Unmarked, the first would be the last to go.
    await stage.patch(MACHINES, names[0], {
      metadata: { annotations: { "cluster.x-k8s.io/delete-machine": "now" } },
    });
    await resize(2);
    expect(await settled(2)).toEqual(names.slice(1));

    await engine.remove(`${stage.name}-${names[1]}`, ctx);
    await stage.gone(MACHINES, names[1]);
    expect(await settled(2)).toContain(names[2]);

    await resize(0);
    await settled(0);
    expect((await stage.containers()).map(({ name }) => name).toSorted()).toEqual([
      `${stage.name}-cp`,
      `${stage.name}-lb`,
    ]);
  });

  test("P1: old members go only as new ones turn ready, and each container outlives its Machine's hooks", async () => {
    const { stage, members, settled, holdJoins } = await pool(DOCKER, 2);
    const old = await settled(2);
    await stage.patch(MACHINES, old[0], { metadata: { annotations: { [HOOK]: "" } } });
    engine.images.set("kindest/node:v1.37.1", engine.node);
    const open = holdJoins();
    await stage.patch(MACHINE_POOLS, "p", { spec: { template: { spec: { version: "v1.37.1" } } } });
    await until(async () => expect(await stage.containers()).toHaveLength(6));
    await sleep(1000, ctx);
    expect((await stage.list(MACHINES)).filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([]);
    await stage.condition(DOCKER.pools, "infra", "ReplicasReady", { reason: "RollingOut" });

    open();
    await stage.gone(MACHINES, old[1]);
    await stage.condition(MACHINES, old[0], "Deleting", { reason: "WaitingForPreTerminateHook" });
    expect(await members()).toHaveLength(3);
    expect(engine.containers.get(`${stage.name}-${old[0]}`).running).toBe(true);
    await stage.patch(MACHINES, old[0], { metadata: { annotations: { [HOOK]: null } } });
    const names = await settled(2);
    expect(names.map((name) => engine.containers.get(`${stage.name}-${name}`).spec.image)).toEqual([
      "kindest/node:v1.37.1",
      "kindest/node:v1.37.1",
    ]);

    await stage.delete(MACHINE_POOLS, "p");
    await stage.gone(MACHINE_POOLS, "p");
    expect(await members()).toEqual([]);
    expect(await stage.containers()).toHaveLength(2);
  });

  test("a size that is managed from outside comes from the scale subresource, and is copied to the MachinePool", async () => {
    const metadata = { annotations: { "cluster.x-k8s.io/replicas-managed-by": "cloud" } };
    const { stage, members, resize } = await pool(DEV, 1, { reachable: false, metadata });
    await until(async () => expect((await stage.get(DEV.pools, "infra")).spec?.replicas).toBe(1));
    await stage.patch(DEV.pools, "infra", { spec: { replicas: 3 } }, "/scale");
    const size = async () => [(await members()).length, (await stage.get(MACHINE_POOLS, "p")).spec.replicas];
    await until(async () => expect(await size()).toEqual([3, 3]));
    await resize(1);
    await until(async () => expect(await size()).toEqual([3, 3]));
  });

  test.each(FAMILIES)(
    "D2: a $name pool whose members have no Machines yet is deleted with its cluster",
    async (family) => {
      const { stage, members } = await pool(family, 2, { reachable: false });
      const { message } = await stage.condition(family.pools, "infra", "ReplicasReady", {
        reason: "ScalingUp",
      });
      expect(message).toContain("Waiting for its Machine");
      expect((await stage.get(family.pools, "infra")).status).toMatchObject({
        replicas: 2,
        capacity: { cpu: "4" },
      });
      await stage.delete(CLUSTERS, stage.name);
      await stage.gone(CLUSTERS, stage.name);
      expect([await members(), await stage.list(family.pools), await stage.containers()]).toEqual([
        [],
        [],
        [],
      ]);
    },
  );
}
