import { copyFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { until } from "../test/support/context.js";
import { Demand } from "./support/demand.js";
import { engineContents, hasEngine, isLabEngine } from "./support/engine.js";
import { HostedCluster } from "./support/hosted.js";
import { User } from "./support/user.js";

/** A build of the cluster autoscaler for the lab's Kubernetes. No package holds one, so CI has none. */
const BINARY = process.env.CAPD_AUTOSCALER_BINARY;
if (!BINARY) console.warn("Skipping the tests that need CAPD_AUTOSCALER_BINARY.");

const GPU = "nvidia.com/gpu";

// The real command, engine, plane and load balancer. The control plane is processes, and the workers are simulated.
describe.skipIf(!hasEngine || !isLabEngine)("the autoscaler's loop", () => {
  const cluster = new HostedCluster("capd");
  let user: User, demand: Demand, before: string[];

  const capd = (line: string) => user.capd(...line.split(" "));
  const eventually = (check) => until(check, 180_000, 500);
  const group = async (name) => (await user.json("status")).groups.find((each) => each.name === name);
  const namesOf = async (name) => (await demand.nodesOf(name)).map(({ metadata }) => metadata.name);

  beforeAll(async () => {
    [before, user] = [await engineContents(), new User()];
    await cluster.start(user);
    demand = new Demand(cluster.servers.client);
  }, 400_000);
  afterAll(async () => {
    await user.leave().finally(() => cluster.stop());
  });

  test("simulated workers join through the load balancer, run Pods, outlast a stop, and are interrupted", async () => {
    await capd("scale --group spot --replicas 2 --simulated --spot --cpu 2 --label tier=cheap");
    await demand.add("web", 1, { limits: { cpu: 2 }, nodeSelector: { tier: "cheap" } });
    const [node] = await demand.placed("web", 1);
    const nodes = await namesOf("spot");

    await capd("stop --all");
    await capd("start --all");
    expect(await namesOf("spot")).toEqual(nodes);

    await capd(`fault interrupt ${node} --notice 5s`);
    await eventually(async () => expect(await namesOf("spot")).not.toContain(node));
    expect(await demand.placed("web", 1)).not.toEqual([node]);
    await demand.remove("web");
    await capd("scale --group spot --remove");
    await eventually(async () => expect(await namesOf("spot")).toEqual([]));
  });

  describe.runIf(BINARY).each([
    ["deployments", "d", ""],
    ["pools", "p", " --pool"],
  ])("the real autoscaler, on %s", (_, prefix, pool) => {
    const [small, gpu, scarce] = ["small", "gpu", "scarce"].map((name) => `${prefix}-${name}`);
    const nodeSelector = { kind: prefix };
    let autoscaler, binary: string;

    beforeAll(async () => {
      const add = (name, flags) =>
        capd(`scale --group ${name} --replicas 0 --simulated --label kind=${prefix} ${flags}${pool}`);
      await add(small, "--cpu 2 --memory 4Gi");
      await add(gpu, "--cpu 2 --memory 4Gi --gpus 1 --taint gpu:NoSchedule --fault late-gpu=3s");
      // It fits the Pods that are to fall back best, so the autoscaler tries it first.
      await add(scarce, "--cpu 1 --memory 1Gi --fault out-of-capacity=1");
      binary = join(user.directory, "cluster-autoscaler");
      copyFileSync(BINARY, binary);
      const flags = "--flag expander=least-waste --flag max-node-provision-time=25s --flag v=2";
      const groups = `--group ${small} --group ${gpu} --group ${scarce}`;
      autoscaler = user.start(...`autoscale ${groups} --max 3 --binary ${binary} ${flags}`.split(" "));
    });
    afterAll(async () => {
      autoscaler.child.kill("SIGINT");
      await autoscaler.done;
      await capd("autoscale --off");
    });

    test("pending Pods grow a group from zero, and a GPU Pod only the GPU group", async () => {
      await demand.add("first", 1, { limits: { cpu: "1500m" }, nodeSelector });
      expect(await demand.placed("first", 1)).toEqual(await namesOf(small));
      const [{ status }] = await demand.nodesOf(small);
      expect(status.allocatable).toEqual({ cpu: "2", memory: "4Gi", pods: "110" });

      const tolerations = [{ key: "gpu", operator: "Exists" }];
      await demand.add("train", 1, { limits: { [GPU]: 1 }, nodeSelector, tolerations });
      expect(await demand.placed("train", 1)).toEqual(await namesOf(gpu));
      expect(await Promise.all([small, gpu, scarce].map(group))).toMatchObject([
        { desired: 1 },
        { desired: 1 },
        { desired: 0 },
      ]);
      await demand.remove("train");
    });

    test("after the file has changed, an idle Node is drained and exactly its machine goes", async () => {
      copyFileSync(BINARY, `${binary}.new`);
      renameSync(`${binary}.new`, binary);
      await eventually(() =>
        expect(autoscaler.result.stderr.match(/Cluster Autoscaler 1\./g)).toHaveLength(2),
      );

      const nodes = await demand.placed("first", 1);
      for (const name of ["second", "third"]) {
        await demand.add(name, 1, { limits: { cpu: "1500m" }, nodeSelector });
        nodes.push(...(await demand.placed(name, 1)));
      }
      // Neither the oldest nor the newest, which a group might pick by itself.
      await demand.remove("second");
      await eventually(async () =>
        expect(new Set(await namesOf(small))).toEqual(new Set([nodes[0], nodes[2]])),
      );
      await eventually(async () => expect(await group(small)).toMatchObject({ desired: 2, ready: 2 }));

      for (const name of ["first", "third"]) await demand.remove(name);
      await eventually(async () => expect([await namesOf(small), await namesOf(gpu)]).toEqual([[], []]));
    });

    test("a group that is out of capacity makes it fall back to another", async () => {
      // The autoscaler expects a kube-proxy of 100m on a new Node.
      await demand.add("tight", 2, { limits: { cpu: "900m", memory: "1Gi" }, nodeSelector });
      await eventually(async () => expect((await group(scarce)).desired).toBe(2));
      const nodes = await demand.placed("tight", 2);
      expect(new Set(nodes)).toEqual(new Set([...(await namesOf(scarce)), ...(await namesOf(small))]));
      await eventually(async () => expect(await group(scarce)).toMatchObject({ desired: 1, ready: 1 }));
      await demand.remove("tight");
    });

    test("its credentials were enough for all of that", () => {
      expect(autoscaler.result.stderr.split("\n").filter((line) => /forbidden|panic/i.test(line))).toEqual(
        [],
      );
    });
  });

  test("`down --all` leaves nothing", async () => {
    await capd("down --all");
    expect(await engineContents()).toEqual(before);
  });
});
