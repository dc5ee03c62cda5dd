import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { until } from "../test/support/context.js";
import { describeAutoscaler } from "./support/autoscaler.js";
import { Demand } from "./support/demand.js";
import { engineContents, hasEngine, isLabEngine } from "./support/engine.js";
import { HostedCluster } from "./support/hosted.js";
import { User } from "./support/user.js";

// The real command, engine, plane and load balancer. The control plane is processes, and the workers are simulated.
describe.skipIf(!hasEngine || !isLabEngine)("the autoscaler's loop", () => {
  const cluster = new HostedCluster("capd");
  let user: User, demand: Demand, before: string[];

  const capd = (line: string) => user.capd(...line.split(" "));
  const eventually = (check) => until(check, 180_000, 500);
  const namesOf = (name) => demand.namesOf(name);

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

  describeAutoscaler(() => ({ user, demand }), { simulated: true });

  test("`down --all` leaves nothing", async () => {
    await capd("down --all");
    expect(await engineContents()).toEqual(before);
  });
});
