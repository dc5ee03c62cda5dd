import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { KubeClient } from "../../src/kube/client.js";
import { accessFrom, connectionTo } from "../../src/kube/kubeconfig.js";
import { until } from "../../test/support/context.js";
import { describeAutoscaler } from "../support/autoscaler.js";
import { Demand } from "../support/demand.js";
import { describeDevices } from "../support/devices.js";
import { ctx, hasEngine, runtime } from "../support/engine.js";
import { User } from "../support/user.js";

describe.skipIf(!hasEngine)("the autoscaler's loop on real nodes", () => {
  let user: User, client: KubeClient, demand: Demand;

  beforeAll(async () => {
    user = new User();
    await user.capd("up");
    client = new KubeClient(connectionTo(accessFrom(await user.json("kubeconfig"), "kubeconfig")));
    demand = new Demand(client);
  });
  afterAll(async () => {
    client?.[Symbol.dispose]();
    await user.leave();
  });

  test("an interrupted spot worker is drained and replaced, and its Pod runs again", async () => {
    await user.capd(..."scale --group spot --replicas 1 --spot --cpu 1 --label tier=cheap".split(" "));
    await demand.add("web", 1, { limits: { cpu: 1 }, nodeSelector: { tier: "cheap" } });
    const [node] = await demand.placed("web", 1);
    await user.capd("fault", "interrupt", node, "--notice", "10s");
    await until(async () => expect(await runtime.find(node, ctx)).toBeUndefined(), 60_000, 500);
    expect(await demand.placed("web", 1)).not.toEqual([node]);
    await demand.remove("web");
    await user.capd("scale", "--group", "spot", "--remove");
    await until(async () => expect(await demand.namesOf("spot")).toEqual([]), 60_000, 500);
  });

  describeDevices(() => ({ user, demand }), { simulated: false });
  describeAutoscaler(() => ({ user, demand }), { simulated: false });
});
