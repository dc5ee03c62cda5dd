import { describe, expect, onTestFinished, test } from "vitest";
import { MACHINES } from "../../../src/api/core.js";
import { DOCKER_MACHINES } from "../../../src/api/kinds.js";
import { OURS } from "../../../src/api/names.js";
import { sleep } from "../../../src/base/context.js";
import { NODES } from "../../../src/kube/builtins.js";
import { conditionOf } from "../../../src/kube/conditions.js";
import { until } from "../../support/context.js";
import type { HostPlane } from "../../support/host-plane.js";
import { Stage } from "../../support/stage.js";

const GPU = "nvidia.com/gpu";
const HOOK = "pre-drain.delete.hook.machine.cluster.x-k8s.io/test";
const seconds = (from: string, to: string) => (Date.parse(to) - Date.parse(from)) / 1000;

export function faultCases(plane: HostPlane) {
  const { engine, ctx } = plane;

  /** The plane's own API server plays the cluster, and each `join` adds a Ready Node. */
  async function setUp(simulated: boolean) {
    const stage = await Stage.open(plane);
    engine.onStep = async (name, script) => {
      if (script !== "join") return;
      const ready = { type: "Ready", status: "True", lastTransitionTime: new Date().toISOString() };
      const node = {
        metadata: { name },
        spec: { providerID: `docker:////${name}` },
        status: { conditions: [ready] },
      };
      await plane.client.create(NODES, node, ctx);
    };
    onTestFinished(async () => {
      for (const { metadata } of (await plane.client.list(NODES, {}, ctx)).items)
        await plane.client.delete(NODES, metadata, ctx);
    });
    await stage.kubeconfig();
    await stage.cluster();
    const machine = (name, spec) => stage.machine(name, { infra: { spec: { simulated, ...spec } } });
    const state = (name, type, expected) => stage.condition(DOCKER_MACHINES, name, type, expected);
    const annotate = (name, annotations) => stage.patch(DOCKER_MACHINES, name, { metadata: { annotations } });
    return { stage, machine, state, annotate, node: (name) => plane.client.get(NODES, { name }, ctx) };
  }

  describe.each([
    ["with a container", false],
    ["simulated", true],
  ])("of a machine %s", (_, simulated) => {
    test("slow provisioning and slow deletion take their time, and say so", async () => {
      const { stage, machine, state } = await setUp(simulated);
      await machine("m", { faults: { slowProvisioning: { delay: "5s" }, slowDeletion: { delay: "3s" } } });
      await state("m", "ContainerProvisioned", {
        reason: "DeliberateDelay",
        message: expect.stringContaining("5s"),
      });
      await stage.ready("m");
      const made = await stage.get(DOCKER_MACHINES, "m");
      const { lastTransitionTime } = conditionOf(made, "ContainerProvisioned");
      expect(seconds(made.metadata.creationTimestamp, lastTransitionTime)).toBeGreaterThanOrEqual(5);

      await stage.delete(MACHINES, "m");
      await state("m", "ContainerProvisioned", { message: expect.stringContaining("faults.slowDeletion") });
      const { deletionTimestamp } = (await stage.get(DOCKER_MACHINES, "m")).metadata;
      await stage.gone(DOCKER_MACHINES, "m");
      expect(seconds(deletionTimestamp, new Date().toISOString())).toBeGreaterThanOrEqual(3);
    });

    test("out of capacity: the group has just so many, and the next is made when one goes", async () => {
      const { stage, machine } = await setUp(simulated);
      const faults = { outOfCapacity: { above: 2 } };
      await Promise.all(["a", "b", "c", "d"].map((name) => machine(name, { faults })));
      const settled = (made, waiting) =>
        until(async () => {
          const all = await stage.list(DOCKER_MACHINES);
          const held = all.filter(
            (m) => conditionOf(m, "ContainerProvisioned")?.reason === "DeliberateOutOfCapacity",
          );
          const placed = all.filter((m) => m.spec.providerID);
          expect([placed.length, held.length]).toEqual([made, waiting]);
          return placed[0].metadata.name;
        });
      await stage.delete(MACHINES, await settled(2, 2));
      await settled(2, 1);
    });

    test.each([
      ["neverJoins", "DeliberateNoJoin"],
      ["failedBootstrap", "DeliberateFailure"],
    ])(
      "P4: with %s it has a providerID and no Node, deletes at once, and leaves others alone",
      async (fault, reason) => {
        const { stage, machine, state, node } = await setUp(simulated);
        const name = await machine("m", { faults: { [fault]: {} } });
        await machine("other", {});
        await state("m", "BootstrapCompleted", {
          status: "False",
          reason,
          message: expect.stringContaining(`faults.${fault}`),
        });
        await stage.ready("other");
        expect((await stage.provisioned(MACHINES, "m")).spec.providerID).toMatch(new RegExp(`:////${name}$`));
        expect([await node(name), engine.steps.get(name)]).toEqual([undefined, undefined]);
        await stage.delete(MACHINES, "m");
        await stage.gone(MACHINES, "m");
        expect(await engine.find(name, ctx)).toBeUndefined();
      },
    );

    test("a late GPU: the Node is Ready and labelled first", async () => {
      const { stage, machine, node } = await setUp(simulated);
      const name = await machine("m", { resources: { [GPU]: 1 }, faults: { lateGPU: { delay: "4s" } } });
      await stage.ready("m");
      const early = await until(async () => {
        const seen = await node(name);
        expect(seen.metadata.labels["cluster-api/accelerator"]).toBe("capd");
        return seen;
      });
      expect(early.status.allocatable?.[GPU]).toBeUndefined();
      await until(async () => expect((await node(name)).status.allocatable[GPU]).toBe("1"));
      const { lastTransitionTime } = conditionOf(early, "Ready");
      expect(seconds(lastTransitionTime, new Date().toISOString())).toBeGreaterThanOrEqual(4);
    });

    test("an interruption gives notice, and takes the machine at its deadline though its drain is held and the manager restarts", async () => {
      const { stage, machine, state, annotate, node } = await setUp(simulated);
      const name = await machine("m", { interruptible: true });
      await stage.machine("cp", { controlPlane: true });
      await stage.ready("m", "cp");
      await until(
        async () =>
          expect((await node(name)).metadata.labels).toHaveProperty(["cluster.x-k8s.io/interruptible"]),
        60_000,
      );
      await stage.patch(MACHINES, "m", { metadata: { annotations: { [HOOK]: "test" } } });
      const deadline = new Date(Date.now() + 8000).toISOString();
      await annotate("m", { [OURS.interruptAt]: deadline });
      await state("m", "DeliberateFault", {
        status: "True",
        reason: "Interrupted",
        message: expect.stringContaining(deadline),
      });
      await until(async () =>
        expect((await stage.get(MACHINES, "m")).metadata.deletionTimestamp).toBeDefined(),
      );
      expect((await node(name)).spec.taints).toContainEqual({
        key: OURS.interrupted,
        value: "true",
        effect: "NoSchedule",
      });
      await plane.restartManager();

      const { lastTransitionTime } = await state("m", "ContainerProvisioned", { reason: "ContainerMissing" });
      expect(seconds(deadline, lastTransitionTime)).toBeGreaterThan(-1);
      expect(await engine.find(name, ctx)).toBeUndefined();
      await stage.patch(MACHINES, "m", { metadata: { annotations: { [HOOK]: null } } });
      await stage.gone(MACHINES, "m");
    });
  });

  test("a seed strikes the same machines of a group in each run, whatever their names", async () => {
    const outcomes = async (seed, prefix) => {
      const { stage, machine } = await setUp(true);
      const names = Array.from({ length: 8 }, (_, index) => `${prefix}${index}`);
      await Promise.all(
        names.map((name) => machine(name, { faults: { seed, neverJoins: { percent: 50 } } })),
      );
      return until(async () => {
        const reasons = (await stage.list(DOCKER_MACHINES))
          .map(
            (m) => `${m.metadata.annotations[OURS.ordinal]} ${conditionOf(m, "BootstrapCompleted").reason}`,
          )
          .toSorted();
        expect(reasons).toEqual(
          names.map((_, index) => expect.stringMatching(`^${index + 1} (Completed|DeliberateNoJoin)$`)),
        );
        return reasons;
      });
    };
    const first = await outcomes("one", "a");
    expect(new Set(first.map((line) => line.slice(2))).size).toBe(2);
    expect(await outcomes("one", "b")).toEqual(first);
    expect(await outcomes("two", "a")).not.toEqual(first);
  });

  test("a container is stopped, frozen and cut off, from each to any other, and healed with no second bootstrap", async () => {
    const { stage, machine, state, annotate } = await setUp(false);
    const name = await machine("m", {});
    await stage.ready("m");
    engine.bootMs = 200;
    onTestFinished(() => void (engine.bootMs = 0));
    const effects = {
      stop: ["Stopped", "exited"],
      freeze: ["Frozen", "paused", false],
      cut: ["CutOff", "running", true],
      heal: ["Healed", "running", false],
    };
    for (const fault of "stop freeze cut stop cut freeze stop heal freeze heal cut heal".split(" ")) {
      const [reason, containerState, cutOff] = effects[fault];
      await annotate("m", { [OURS.fault]: fault === "heal" ? null : fault });
      await state("m", "DeliberateFault", { reason, status: fault === "heal" ? "False" : "True" });
      const seen = {
        fault,
        state: (await engine.find(name, ctx)).state,
        cutOff: fault === "stop" ? undefined : engine.cutOff.has(name),
      };
      expect(seen).toEqual({ fault, state: containerState, cutOff });
    }
    await stage.ready("m");
    expect([engine.steps.get(name), engine.early]).toEqual([["files", "join"], []]);
    // S1 holds again: a container that its user stops is left so.
    await engine.stop(name, ctx);
    await state("m", "ContainerProvisioned", { reason: "ContainerStopped" });
    await sleep(300, ctx);
    expect((await engine.find(name, ctx)).state).toBe("exited");
  });

  test("a frozen machine can be deleted, and a control plane cannot be simulated", async () => {
    const { stage, machine, state, annotate } = await setUp(false);
    const name = await machine("m", {});
    await stage.ready("m");
    await annotate("m", { [OURS.fault]: "freeze" });
    await state("m", "DeliberateFault", { reason: "Frozen" });
    await stage.delete(MACHINES, "m");
    await stage.gone(MACHINES, "m");
    expect(await engine.find(name, ctx)).toBeUndefined();

    await stage.machine("cp", { controlPlane: true, infra: { spec: { simulated: true } } });
    await state("cp", "ContainerProvisioned", {
      reason: "InvalidConfiguration",
      message: expect.stringContaining("cannot be simulated"),
    });
  });
}
