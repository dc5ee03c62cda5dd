// The management plane's start, and its manager at rest. See docs/performance.md.
import { setTimeout } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { ctx, isLabEngine } from "../e2e/support/engine.js";
import { HostedCluster } from "../e2e/support/hosted.js";
import { User } from "../e2e/support/user.js";
import { kindsOf } from "../src/api/kinds.js";
import { EVENTS } from "../src/kube/builtins.js";
import { listAll } from "../src/local/view/objects.js";
import { Meter } from "./meter.js";
import { Times } from "./times.js";

const ROUNDS = 5;
const [SETTLE_MS, IDLE_MS] = [30_000, 120_000];

describe.runIf(isLabEngine)("the plane", () => {
  test("it starts from nothing, is found running, and goes", async () => {
    const [user, times] = [new User(), new Times()];
    onTestFinished(() => user.leave());
    for (let round = 0; round < ROUNDS; round++) {
      await times.of("from nothing", () => user.capd("up", "--plane-only"));
      await setTimeout(5000);
      await times.of("when it runs", () => user.capd("up", "--plane-only"));
      expect(await user.json("ls")).toEqual([]);
      await times.of("down --all", () => user.capd("down", "--all"));
    }
    console.info(String(times));
  });

  test("its manager rests with three clusters", async () => {
    const [user, clusters] = [new User(), ["a", "b", "c"].map((name) => new HostedCluster(name))];
    onTestFinished(() => user.leave().finally(() => Promise.all(clusters.map((cluster) => cluster.stop()))));
    await Promise.all(clusters.map((cluster) => cluster.start(user)));
    await setTimeout(SETTLE_MS);

    const versions = async () =>
      (
        await listAll(clusters[0].management, [...kindsOf("clusters"), ...kindsOf("machines"), EVENTS], ctx)
      ).map(({ metadata }) => metadata.resourceVersion);
    const [meter, before] = [await Meter.of(new Map()), await versions()];
    const { seconds, cpu } = await meter.during(() => setTimeout(IDLE_MS));
    const written = (await versions()).filter((version) => !before.includes(version));
    expect((await user.json("ls")).map(({ state }) => state)).toEqual(["Ready", "Ready", "Ready"]);
    console.info(
      `${meter.managerMegabytes("VmRSS")} MB, ${((100 * cpu.capd) / seconds).toFixed(2)}% of a core, and ${written.length} objects written in ${seconds} s`,
    );
  });
});
