import { copyFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { until } from "../../test/support/context.js";
import type { Demand } from "./demand.js";
import type { User } from "./user.js";

/** A build of the cluster autoscaler for the lab's Kubernetes. No package holds one, so CI has none. */
const BINARY = process.env.CAPD_AUTOSCALER_BINARY;
if (!BINARY) console.warn("Skipping the tests that need CAPD_AUTOSCALER_BINARY.");

const GPU = "nvidia.com/gpu";

/** The real autoscaler on the cluster `capd`, which `setting` gives once it is up. */
export function describeAutoscaler(setting: () => { user: User; demand: Demand }, { simulated }) {
  let user: User, demand: Demand;
  const capd = (line: string) => user.capd(...line.split(" "));
  const eventually = (check) => until(check, 180_000, 500);
  const group = async (name) => (await user.json("status")).groups.find((each) => each.name === name);
  const namesOf = (name) => demand.namesOf(name);

  describe.runIf(BINARY).each([
    ["deployments", "d", ""],
    ["pools", "p", " --pool"],
  ])("the real autoscaler, on %s", (_, prefix, pool) => {
    const [small, gpu, scarce, claimed] = ["small", "gpu", "scarce", "claimed"].map(
      (name) => `${prefix}-${name}`,
    );
    const nodeSelector = { kind: prefix };
    let autoscaler, binary: string;

    beforeAll(async () => {
      ({ user, demand } = setting());
      const add = (name, flags) =>
        capd(
          `scale --group ${name} --replicas 0${simulated ? " --simulated" : ""} --label kind=${prefix} ${flags}${pool}`,
        );
      await add(small, "--cpu 2 --memory 4Gi");
      await add(gpu, "--cpu 2 --memory 4Gi --gpus 1 --taint gpu:NoSchedule --fault late-gpu=3s");
      // It fits the Pods that are to fall back best, so the autoscaler tries it first.
      await add(scarce, "--cpu 1 --memory 1Gi --fault out-of-capacity=1");
      await add(claimed, `--cpu 2 --memory 4Gi --label kind- --devices ${prefix}.example.com=1`);
      binary = join(user.directory, "cluster-autoscaler");
      copyFileSync(BINARY, binary);
      const flags = `--flag expander=least-waste --flag max-node-provision-time=${simulated ? 25 : 60}s --flag v=2`;
      const groups = `--group ${small} --group ${gpu} --group ${scarce} --group ${claimed}`;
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
      // A real Node has the host's disk and huge pages too.
      const offered = Object.entries(status.allocatable).filter(
        ([name]) => simulated || !/^(ephemeral-storage|hugepages-)/.test(name),
      );
      expect(Object.fromEntries(offered)).toEqual({ cpu: "2", memory: "4Gi", pods: "110" });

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

    test("a Pod with a claim grows only the group that has the device, from zero, which shrinks again", async () => {
      const sizes = async () =>
        (await Promise.all([small, gpu, scarce, claimed].map(group))).map(({ desired }) => desired);
      await eventually(async () => expect(await sizes()).toEqual([0, 0, 0, 0]));
      await demand.addClaiming(claimed, { driver: `${prefix}.example.com` });
      expect(await demand.placed(claimed, 1)).toEqual(await namesOf(claimed));
      expect(await sizes()).toEqual([0, 0, 0, 1]);
      await demand.remove(claimed);
      await eventually(async () =>
        expect([await sizes(), await namesOf(claimed)]).toEqual([[0, 0, 0, 0], []]),
      );
    });

    test("its credentials were enough for all of that", () => {
      expect(autoscaler.result.stderr.split("\n").filter((line) => /forbidden|panic/i.test(line))).toEqual(
        [],
      );
    });
  });
}
