import { expect, onTestFinished, test } from "vitest";
import { MACHINES } from "../../../src/api/core.js";
import { DOCKER_MACHINES } from "../../../src/api/kinds.js";
import { until } from "../../support/context.js";
import { GROUP, helpers, SIMULATED, type Setting } from "./setting.js";

export function faultCases(setting: Setting) {
  const {
    plane: { engine, ctx },
    workload,
    capd,
  } = setting;
  const { get, ofGroup, add } = helpers(setting);
  const machineView = async (name) => (await capd.json("status")).machines.find((each) => each.name === name);

  async function bootstrapped(group) {
    await add(group, "--wait 0");
    return until(async () => {
      const [{ metadata }] = await ofGroup(MACHINES, group);
      expect((await get(DOCKER_MACHINES, metadata.name)).status.conditions).toContainEqual(
        expect.objectContaining({ type: "BootstrapCompleted", status: "True" }),
      );
      return metadata.name;
    });
  }

  test("each fault is in force on the container when the command returns", async () => {
    const name = await bootstrapped("f");
    for (const [action, reason, state, cut] of [
      ["stop", "Stopped", "exited", false],
      ["freeze", "Frozen", "paused", false],
      ["cut", "CutOff", "running", true],
      ["heal", "Healed", "running", false],
    ]) {
      expect((await capd.run(`fault ${action} ${name}`)).stdout).toBe(`${name}: ${reason}\n`);
      expect([(await engine.find(name, ctx)).state, engine.cutOff.has(name)]).toEqual([state, cut]);
    }
    expect(await capd.refused(`fault interrupt ${name}`)).toMatch(/not a spot machine\n.*--spot/);
    expect(await capd.refused("fault stop typo")).toContain(name);
  });

  test("a fault that the engine cannot apply is reported, and taken back", async () => {
    const name = await bootstrapped("g");
    const { capabilities } = engine;
    onTestFinished(() => void Object.assign(engine, { capabilities }));
    Object.assign(engine, { capabilities: { ...capabilities, pause: false } });
    expect(await capd.refused(`fault freeze ${name}`)).toContain("this engine cannot freeze a container");
    expect((await get(DOCKER_MACHINES, name)).metadata.annotations).not.toHaveProperty([
      "capd.cluster.x-k8s.io/fault",
    ]);
    expect(await capd.json(`fault stop ${name}`)).toEqual({ machine: name, state: "Stopped" });
  });

  test("a simulated machine shows its fault until it is healed, and is replaced after an interruption", async () => {
    const {
      machines: [name],
    } = await add("spot", "--simulated --spot");
    await capd.run(`fault cut ${name}`);
    expect(await machineView(name)).toMatchObject({
      state: "Failed",
      waitingFor: { condition: "DeliberateFault", reason: "CutOff" },
    });
    await capd.run(`fault heal ${name}`);
    expect((await machineView(name)).state).toBe("Ready");

    const { state, deadline } = await capd.json(`fault interrupt ${name} --notice 2m`);
    expect(state).toBe("Interrupted");
    expect(Math.round((Date.parse(deadline) - Date.now()) / 60_000)).toBe(2);
    await until(async () => expect(await get(MACHINES, name)).toBeUndefined());
    expect((await capd.json("scale --group spot --wait 45s")).groups[0]).toMatchObject({
      name: "spot",
      ready: 1,
    });
  });

  test("`status --watch` tells of a pending Pod, the group that grows for it, and its machine", async () => {
    await add("w", "--replicas 0 --simulated");
    const [text, json] = [capd.background("status --watch"), capd.background("status --watch -o json")];
    const shows = (pattern) => until(() => expect(text.output.stdout).toMatch(pattern));
    await shows(/^\d\d:\d\d:\d\d {2}group +w +0\/0 ready, simulated$/m);
    const spec = { nodeSelector: { [GROUP]: "w" }, tolerations: [{ key: SIMULATED, operator: "Exists" }] };
    await workload.kubectl("run", "waiter", "--image=none", `--overrides=${JSON.stringify({ spec })}`);
    await shows(/pod +default\/waiter +Pending: 0\/1 nodes are available/);
    const last = () => JSON.parse(json.output.stdout.trimEnd().split("\n").at(-1));
    await until(() => expect(last().pendingPods).toMatchObject([{ namespace: "default", name: "waiter" }]));

    await capd.run("scale --group w --replicas 1 --wait 0");
    for (const pattern of [
      /group +w +1\/1 ready/,
      /machine +capd-w-\S+ +Ready/,
      /default\/waiter +No longer pending/,
    ])
      await shows(pattern);
    await capd.run("scale --group w --remove --wait 0");
    await shows(/machine +capd-w-\S+ +Deleted/);
    expect(await text.end()).toMatchObject({ code: 0, stderr: "" });
  });
}
