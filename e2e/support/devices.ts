import { describe, expect, test } from "vitest";
import { resource } from "../../src/base/objects.js";
import { DEVICE_CLASSES, RESOURCE_SLICES } from "../../src/devices/objects.js";
import { until } from "../../test/support/context.js";
import type { Demand } from "./demand.js";
import { ctx } from "./engine.js";
import type { User } from "./user.js";

const CLAIMS = resource(RESOURCE_SLICES.apiVersion, "ResourceClaim");

/** Groups with devices in the cluster `capd`, which `setting` gives once it is up. */
export function describeDevices(setting: () => { user: User; demand: Demand }, { simulated }) {
  const driver = "gpu.example.com";
  const scale = (line: string) => setting().user.capd(..."scale --group fast".split(" "), ...line.split(" "));
  const eventually = (check) => until(check, 90_000, 250);
  const list = async (kind) => (await setting().demand.client.list(kind, {}, ctx)).items;
  const slices = async () => (await list(RESOURCE_SLICES)).filter(({ spec }) => spec.driver === driver);

  // One story, in order.
  describe("a group with devices", () => {
    test("has its class while it is empty, and a slice for each Node", async () => {
      const attributes =
        "--device-attribute model=a100 --device-attribute cores=0 --device-attribute mig=true";
      await scale(`--replicas 0 --devices ${driver}=2 ${attributes}${simulated ? " --simulated" : ""}`);
      await eventually(async () =>
        expect((await list(DEVICE_CLASSES)).map(({ metadata }) => metadata.name)).toContain(driver),
      );
      await scale("--replicas 1");
      const [nodeName] = await setting().demand.namesOf("fast");
      const typed = {
        type: { string: "gpu" },
        model: { string: "a100" },
        cores: { int: 0 },
        mig: { bool: true },
      };
      const devices = ["gpu-0", "gpu-1"].map((name) => ({ name, attributes: typed }));
      await eventually(async () => expect(await slices()).toMatchObject([{ spec: { nodeName, devices } }]));
    });

    test("a Pod with a claim runs, and one that finds no device waits for the first to end", async () => {
      const { demand } = setting();
      const selector = `device.attributes["${driver}"].model == "a100"`;
      await demand.addClaiming("both", { driver, count: 2, selector });
      expect(await demand.placed("both", 1)).toEqual(await demand.namesOf("fast"));
      await demand.addClaiming("third", { driver });
      await eventually(async () =>
        expect(await demand.whyPending("third")).toMatch(/cannot allocate all claims/),
      );
      await demand.remove("both");
      await demand.placed("third", 1);
      await demand.remove("third");
      await eventually(async () => expect(await list(CLAIMS)).toEqual([]));
    });

    test("a slice that is deleted comes back", async () => {
      const [{ metadata }] = await slices();
      await setting().demand.client.delete(RESOURCE_SLICES, metadata, ctx);
      await eventually(async () =>
        expect(await slices()).toMatchObject([
          { metadata: { uid: expect.not.stringMatching(metadata.uid) } },
        ]),
      );
    });

    test("with the two faults, the slice comes late and then vanishes", async () => {
      await scale("--replicas 0");
      await eventually(async () => expect(await slices()).toEqual([]));
      await scale("--replicas 1 --fault late-devices=20s --fault vanishing-devices=30s");
      const [{ status }] = await setting().demand.nodesOf("fast");
      const ready = Date.parse(status.conditions.find(({ type }) => type === "Ready").lastTransitionTime);
      const [{ metadata }] = await eventually(async () => {
        const found = await slices();
        expect(found).toHaveLength(1);
        return found;
      });
      expect(Date.parse(metadata.creationTimestamp) - ready).toBeGreaterThanOrEqual(20_000);
      await eventually(async () => expect(await slices()).toEqual([]));
      expect(await setting().demand.namesOf("fast")).toHaveLength(1);
      await scale("--remove");
    });
  });
}
