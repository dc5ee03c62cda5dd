import { beforeAll, expect, test } from "vitest";
import { until } from "../../test/support/context.js";
import { describeAutoscaler } from "../support/autoscaler.js";
import { Demand } from "../support/demand.js";
import { describeDevices } from "../support/devices.js";
import type { HostedCluster } from "../support/hosted.js";
import type { User } from "../support/user.js";

/** The autoscaler's loop, with simulated workers. */
export function autoscalerCases(cluster: HostedCluster, user: User) {
  let demand: Demand;

  const capd = (line: string) => user.capd(...line.split(" "));
  const eventually = (check) => until(check, 180_000, 500);
  const namesOf = (name) => demand.namesOf(name);

  beforeAll(() => void (demand = new Demand(cluster.servers.client)));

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

  describeDevices(() => ({ user, demand }), { simulated: true });
  describeAutoscaler(() => ({ user, demand }), { simulated: true });
}
