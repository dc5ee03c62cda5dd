import { expect, test } from "vitest";
import {
  CLUSTERS,
  KUBEADM_CONFIG_TEMPLATES,
  KUBEADM_CONFIGS,
  MACHINE_DEPLOYMENTS,
  MACHINE_POOLS,
  MACHINES,
} from "../../../src/api/core.js";
import { DOCKER } from "../../../src/api/kinds.js";
import { anyVersion } from "../../../src/base/objects.js";
import { until } from "../../support/context.js";
import { capacity, GROUP, helpers, SIMULATED, type Setting } from "./setting.js";

export function groupCases(setting: Setting) {
  const { plane, capd } = setting;
  const { get, ofGroup, nodesOf, viewOf, add } = helpers(setting);
  const KINDS = [
    MACHINE_DEPLOYMENTS,
    MACHINE_POOLS,
    MACHINES,
    KUBEADM_CONFIGS,
    KUBEADM_CONFIG_TEMPLATES,
    DOCKER.machineTemplates,
    DOCKER.pools,
  ];
  const objectsOf = async (group) => (await Promise.all(KINDS.map((kind) => ofGroup(kind, group)))).flat();

  test.each([
    ["deployment", "", MACHINE_DEPLOYMENTS, DOCKER.machineTemplates],
    ["pool", " --pool", MACHINE_POOLS, DOCKER.pools],
  ])(
    "P2: an empty %s says what its Node will be, and the Node is that",
    async (name, flag, kind, infraKind) => {
      await add(
        name,
        `--replicas 0 --simulated --cpu 8 --memory 32Gi --gpus 2 --spot --label team=a --label node-role.kubernetes.io/gpu= --taint gpu=yes:NoSchedule${flag}`,
      );
      const { annotations } = (await get(kind, `capd-${name}`)).metadata;
      const offer = { cpu: "8", memory: "32Gi", "nvidia.com/gpu": "2" };
      await until(async () => expect((await ofGroup(infraKind, name))[0].status.capacity).toEqual(offer));
      const labels = Object.fromEntries(
        annotations[capacity("labels")].split(",").map((pair) => pair.split("=")),
      );
      expect(labels).toMatchObject({
        team: "a",
        [GROUP]: name,
        "node-role.kubernetes.io/gpu": "",
        "cluster-api/accelerator": "capd",
      });
      expect(annotations[capacity("taints")]).toBe(`gpu=yes:NoSchedule,${SIMULATED}=true:NoSchedule`);

      expect((await capd.run(`scale --group ${name} --replicas 1 --wait 45s`)).stdout).toMatch(
        new RegExp(`${name} +${kind.kind} +1/1 +simulated, spot, cpu=8`),
      );
      await until(async () => {
        const [node] = await nodesOf(name);
        expect(node).toMatchObject({ metadata: { labels }, status: { allocatable: offer } });
        expect(node.spec.taints.map(({ key, value, effect }) => `${key}=${value}:${effect}`).join()).toBe(
          annotations[capacity("taints")],
        );
      });

      const [before] = await nodesOf(name);
      await capd.run(
        `scale --group ${name} --gpus 0 --label team- --label tier=b --taint gpu- --no-simulated-taint --wait 60s`,
      );
      await until(async () => expect(await nodesOf(name)).toHaveLength(1));
      const [after] = await nodesOf(name);
      expect(after.metadata.name).not.toBe(before.metadata.name);
      expect([
        after.metadata.labels.team,
        after.metadata.labels.tier,
        after.status.capacity["nvidia.com/gpu"],
      ]).toEqual([undefined, "b", undefined]);
      expect(after.status.capacity.cpu).toBe("8");
      expect((await get(kind, `capd-${name}`)).metadata.annotations).not.toHaveProperty([capacity("taints")]);
      expect(await ofGroup(infraKind, name)).toHaveLength(1);

      await capd.run(`scale --group ${name} --remove --wait 45s`);
      await until(async () => expect([await objectsOf(name), await nodesOf(name)]).toEqual([[], []]));
    },
  );

  test("the same shape again leaves a group's template as an earlier release wrote it", async () => {
    const flags = "--replicas 0 --simulated --cpu 2 --label tier=cheap --taint a:NoSchedule";
    await add("kept", flags);
    const group = await get(MACHINE_DEPLOYMENTS, "capd-kept");
    const configRef = { apiGroup: "bootstrap.cluster.x-k8s.io", kind: "KubeadmConfigTemplate", name: "old" };
    const template = { spec: { bootstrap: { configRef, dataSecretName: null } } };
    await plane.client.patch(MACHINE_DEPLOYMENTS, anyVersion(group), { spec: { template } }, plane.ctx);
    await capd.run(`scale --group kept ${flags} --wait 0`);
    expect((await get(MACHINE_DEPLOYMENTS, "capd-kept")).spec.template.spec.bootstrap).toEqual({ configRef });
  });

  test("P3: machines with containers get the group's size", async () => {
    await add("real", "--cpu 1500m --memory 2Gi --wait 0");
    await until(async () => {
      const [{ metadata }] = await ofGroup(MACHINES, "real");
      expect(plane.engine.specOf(metadata.name).limits).toEqual({ cpus: 1.75, memoryBytes: 2.5 * 2 ** 30 });
    });
  });

  test.each([
    ["--group big --memory 9Gi", /asks for 9Gi of memory, and the engine's host has 8192Mi\nGive a smaller/],
    ["--group big --memory 20Mi", /the group big: DockerMachineTemplate .*256Mi/],
    ["--group big --simulated --replicas 1100", /holds 1024 Nodes.*\nGive at most 1023/],
    ["--group worker --cpu 1", /only --replicas applies/],
    ["--group worker --pool", /is a MachineDeployment, not a pool/],
    ["--group worker --remove", /from its class or manifests/],
    ["--group big --remove", /has no group big\nIts groups are: worker/],
  ])("`scale %s` is refused, and leaves nothing", async (flags, message) => {
    expect(await capd.refused(`scale ${flags}`)).toMatch(message);
    expect(await objectsOf("big")).toEqual([]);
  });

  test("P4: a group that never joins is shown as deliberate, holds up no other, and shrinks", async () => {
    const { machines } = await add("lost", "--simulated --fault never-joins");
    expect((await capd.json("status")).machines.find(({ name }) => name === machines[0])).toMatchObject({
      state: "Failed",
      simulated: true,
      waitingFor: { reason: "DeliberateNoJoin", stuck: true },
    });
    expect(await add("fine", "--simulated")).toMatchObject({ desired: 1, ready: 1 });
    await capd.run("scale --group lost --replicas 0 --wait 30s");
    expect(await viewOf("lost")).toMatchObject({ desired: 0, machines: [] });
  });

  test("beside a simulated group, `status` shows it, and `--workers` still means the cluster's own", async () => {
    const { machines } = await add("sim", "--simulated");
    const { stdout } = await capd.run("status");
    expect(stdout).toMatch(new RegExp(`${machines[0]} +Ready +simulated`));
    expect(stdout).toMatch(/sim +MachineDeployment +1\/1 +simulated\nworker +MachineDeployment +0\/0\n/);

    const entry = async () => (await get(CLUSTERS, "capd")).spec.topology.workers.machineDeployments;
    await capd.run("scale --workers 1 --wait 0");
    expect(await entry()).toMatchObject([{ replicas: 1 }]);
    await capd.run("scale --group worker --replicas 0 --wait 45s");
    expect(await entry()).toMatchObject([{ replicas: 0 }]);
    expect(await capd.json("scale --workers 0 --wait 45s")).toMatchObject({
      state: "Ready",
      workers: { desired: 1, ready: 1 },
    });
    expect(await capd.refused("upgrade --version v1.38.0 --wait 0", 2)).toContain(
      "groups outside its topology",
    );
  });
}
