// Scales a simulated group 0 → 1,000 → 0, beside release 0.1.0 and kwok. See docs/performance.md.
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { hasExtra } from "../e2e/long/support/kubectl.js";
import { isLabEngine } from "../e2e/support/engine.js";
import { HostedCluster } from "../e2e/support/hosted.js";
import { buildRelease } from "../e2e/support/release.js";
import { CAPD, User } from "../e2e/support/user.js";
import { MACHINES } from "../src/api/core.js";
import { parseDuration } from "../src/base/duration.js";
import { NODES } from "../src/kube/builtins.js";
import { isTrue } from "../src/kube/conditions.js";
import { Informer } from "../src/kube/informer.js";
import { testContext, until } from "../test/support/context.js";
import { HostCluster } from "../test/support/host-cluster.js";
import { LAB } from "../test/support/prerequisites.js";
import { Meter } from "./meter.js";

const SIZE = Number(process.env.CAPD_BENCH_SIZE ?? 1000);
const HOLD_MS = parseDuration(process.env.CAPD_BENCH_HOLD ?? "10m");
const labels = { "capd.cluster.x-k8s.io/group": "many" };

const trim = ({ metadata: { name, namespace, resourceVersion }, ...object }) => ({
  metadata: { name, namespace, resourceVersion },
  ready: isTrue(object, "Ready"),
});

async function watch(client, kind) {
  const informer = new Informer(
    client,
    kind,
    { labelSelector: Object.entries(labels)[0].join("=") },
    { trim },
  );
  await informer.start(testContext());
  return informer;
}

function allReady(count: number, ...informers) {
  const counts = (informer) => [informer.list().length, informer.list().filter(({ ready }) => ready).length];
  return until(
    () => expect(informers.flatMap(counts)).toEqual(informers.flatMap(() => [count, count])),
    1_800_000,
    250,
  );
}

describe.runIf(isLabEngine)(`${SIZE} simulated Nodes`, () => {
  const rows = [];
  afterAll(() => console.table(rows));

  async function step(meter: Meter, name: string, work: () => Promise<unknown>) {
    const { seconds, cpu } = await meter.during(work);
    rows.push({ step: name, seconds, ...cpu, "peak MB": meter.managerMegabytes("VmHWM") });
    console.info(JSON.stringify(rows.at(-1)));
  }

  async function startGroup(program: string[]) {
    const [user, cluster] = [new User(), new HostedCluster("capd")];
    onTestFinished(() => user.leave().finally(() => cluster.stop()));
    user.program = program;
    await cluster.start(user);
    const [nodes, machines] = [
      await watch(cluster.servers.client, NODES),
      await watch(cluster.management, MACHINES),
    ];
    const scale = async (to: number) => {
      await user.capd(...`scale --group many --simulated --replicas ${to} --wait 0`.split(" "));
      await allReady(to, nodes, machines);
    };
    return { user, nodes, scale, meter: await Meter.of(cluster.servers.processes) };
  }

  test("come, stay Ready, and go", async () => {
    const { user, nodes, scale, meter } = await startGroup(CAPD);
    let lapses = 0;
    nodes.onChange(
      ({ before, after }) => void (lapses += Number(Boolean(before?.ready && after && !after.ready))),
    );
    await step(meter, "growing", () => scale(SIZE));
    await step(meter, "staying", () => setTimeout(HOLD_MS));
    expect(lapses).toBe(0);
    await step(meter, "capd status", () => user.capd("status"));
    await step(meter, "going", () => scale(0));
  });

  test("come in release 0.1.0", async () => {
    const release = await buildRelease();
    onTestFinished(release[Symbol.dispose]);
    const { scale, meter } = await startGroup(release.program);
    await step(meter, "growing, in 0.1.0", () => scale(SIZE));
    expect(rows.at(-1).capd).toBeGreaterThan(0);
  });

  test.runIf(hasExtra("kwok"))("come with kwok, as Node objects alone", async () => {
    const [cluster, ctx] = [new HostCluster(), testContext()];
    onTestFinished(() => cluster.stop());
    await cluster.start();
    cluster.spawn("extras/bin/kwok", [
      `--kubeconfig=${cluster.kubeconfigPath}`,
      `--config=${join(LAB, "extras/kwok-stages.yaml")}`,
      "--manage-all-nodes",
      "--node-lease-duration-seconds=40",
    ]);
    const nodes = await watch(cluster.client, NODES);
    const names = Array.from({ length: SIZE }, (_, index) => `node-${index}`).values();
    const create = async () => {
      for (const name of names) await cluster.client.create(NODES, { metadata: { name, labels } }, ctx);
    };
    await step(await Meter.of(cluster.processes), "growing, with kwok", async () => {
      await Promise.all(Array.from({ length: 16 }, create));
      await allReady(SIZE, nodes);
    });
    expect(nodes.list()).toHaveLength(SIZE);
  });
});
