// Scales a simulated group 0 → 100 → 1,000 → 0, and prints what each step took. See docs/performance.md.
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { hasEngine, isLabEngine } from "../e2e/support/engine.js";
import { HostedCluster } from "../e2e/support/hosted.js";
import { User } from "../e2e/support/user.js";
import { MACHINES } from "../src/api/core.js";
import { parseDuration } from "../src/base/duration.js";
import { NODES } from "../src/kube/builtins.js";
import { isTrue } from "../src/kube/conditions.js";
import { Informer } from "../src/kube/informer.js";
import { testContext, until } from "../test/support/context.js";
import { Meter } from "./meter.js";

const [FEW, MANY] = (process.env.CAPD_BENCH_SIZES ?? "100,1000").split(",").map(Number);
const HOLD_MS = parseDuration(process.env.CAPD_BENCH_HOLD ?? "10m");
const SETTLE_MS = 15_000;
const GROUP = { labelSelector: "capd.cluster.x-k8s.io/group=many" };

test.runIf(hasEngine && isLabEngine)("a simulated group grows, stays Ready, and goes", async () => {
  const [user, cluster, ctx] = [new User(), new HostedCluster("capd"), testContext()];
  onTestFinished(() => user.leave().finally(() => cluster.stop()));
  await cluster.start(user);
  const meter = await Meter.of(cluster.servers.processes);

  const trim = ({ metadata: { name, namespace, resourceVersion }, ...object }) => ({
    metadata: { name, namespace, resourceVersion },
    ready: isTrue(object, "Ready"),
  });
  const nodes = new Informer(cluster.servers.client, NODES, GROUP, { trim });
  const machines = new Informer(cluster.management, MACHINES, GROUP, { trim });
  let lapses = 0;
  nodes.onChange(
    ({ before, after }) => void (lapses += Number(Boolean(before?.ready && after && !after.ready))),
  );
  await Promise.all([nodes.start(ctx), machines.start(ctx)]);

  const rows = [];
  async function step(name: string, count: number, work: () => Promise<unknown>) {
    const { seconds, cpu } = await meter.during(work);
    const row = { step: name, seconds, count, ...cpu, "peak MB": meter.managerMegabytes("VmHWM") };
    console.info(JSON.stringify(row));
    rows.push(row);
    return row;
  }
  const scale = (from: number, to: number) =>
    step(`${from} → ${to}`, Math.abs(to - from), async () => {
      await user.capd(...`scale --group many --simulated --replicas ${to} --wait 0`.split(" "));
      const counts = (informer) => [
        informer.list().length,
        informer.list().filter(({ ready }) => ready).length,
      ];
      await until(() => expect([nodes, machines].flatMap(counts)).toEqual(Array(4).fill(to)), 1_800_000, 250);
    });
  const hold = (count: number, ms: number) => step(`stay at ${count}`, count, () => setTimeout(ms));

  // Controllers go on writing for a while after the last machine is Ready, and that belongs to the growth.
  const settle = (count: number) => step("settling", count, () => setTimeout(SETTLE_MS));

  const [toFew, afterFew, atFew] = [await scale(0, FEW), await settle(FEW), await hold(FEW, HOLD_MS / 10)];
  const [toMany, afterMany, atMany] = [await scale(FEW, MANY), await settle(MANY), await hold(MANY, HOLD_MS)];
  const lapsesWhileUp = lapses;
  await step("capd status", MANY, () => user.capd("status"));
  const toNone = await scale(MANY, 0);

  const each = (row, more = 0) => (1000 * (row.capd + more)) / row.count;
  const ratio = (few: number, many: number) =>
    `${few.toFixed(2)} and ${many.toFixed(2)}: ${(many / few).toFixed(2)} times`;
  console.table(rows);
  console.info(
    [
      `Machines a second: ${[toFew, toMany, toNone].map((row) => `${(row.count / row.seconds).toFixed(1)} for ${row.step}`).join(", ")}`,
      `Nodes that ceased to be Ready: ${lapsesWhileUp}`,
      `capd's CPU ms to add a machine, up to ${FEW} and up to ${MANY}: ${ratio(each(toFew, afterFew.capd), each(toMany, afterMany.capd))}`,
      `capd's CPU ms a second to keep one: ${ratio(each(atFew) / atFew.seconds, each(atMany) / atMany.seconds)}`,
    ].join("\n"),
  );
});
