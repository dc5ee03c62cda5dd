import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { MACHINES } from "../../src/api/core.js";
import { LABEL } from "../../src/base/labels.js";
import { pick } from "../../src/base/text.js";
import { KubeClient } from "../../src/kube/client.js";
import { Informer } from "../../src/kube/informer.js";
import { accessFrom, connectionTo } from "../../src/kube/kubeconfig.js";
import { DockerApi } from "../../src/runtime/docker/api.js";
import { runTask } from "../../src/runtime/run.js";
import { testContext, until } from "../../test/support/context.js";
import {
  isLabEngine,
  ctx,
  engineContents,
  hasEngine,
  location,
  restartEngine,
  runtime,
} from "../support/engine.js";
import { User } from "../support/user.js";

const SEED = process.env.CAPD_SOAK_SEED ?? "1";
const NAMES = ["soak-a", "soak-b", "soak-c"];
/** A control plane for each, and a worker for the first. */
const MACHINES_A_ROUND = NAMES.length + 1;
const ROUNDS = { withKills: 10, restartIn: 5, calm: 5 };
/** A manager that is killed starts afresh, so its memory shows in the calm rounds. The first of them warms it up. */
const MEMORY_GROWTH = 1.15;

const seconds = (since: number) => (performance.now() - since) / 1000;

function spread(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b).map((value) => value.toFixed(1));
  return `median ${sorted[sorted.length >> 1]} s, from ${sorted[0]} to ${sorted.at(-1)}`;
}

function listens(port: number) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

test.runIf(hasEngine)(
  "clusters come and go, three at once, while the manager is killed and the engine restarts",
  async () => {
    const [empty, user] = [await engineContents(), new User()];
    onTestFinished(() => user.leave());
    await user.capd("up", "--plane-only");
    const [planeAlone, plane] = [await engineContents(), await user.api("--management")];
    const [{ name: manager }] = await runtime.list({ [LABEL.part]: "infrastructure-docker" }, ctx);
    // The plane runs Cluster API with no rate limit, and so without its guard against acting on a stale cache.
    const access = accessFrom(await user.json("kubeconfig", "--management"), "the plane's kubeconfig");
    using client = new KubeClient(connectionTo(access));
    const [machines, made] = [new Informer(client, MACHINES), new Set<string>()];
    machines.onChange(({ object }) => void made.add(object.metadata.uid));
    await machines.start(testContext());
    const figures = {
      up: [],
      down: [],
      stopSeen: [],
      restart: [],
      memory: [],
      kills: 0,
      ports: new Set<number>(),
    };

    const timed = async (list: number[], work: () => Promise<unknown>) => {
      const began = performance.now();
      await work();
      list.push(seconds(began));
    };
    const each = (list: number[], command: (name: string) => string[]) =>
      Promise.all(NAMES.map((name) => timed(list, () => user.capd(...command(name)))));
    const up = (name: string) => ["up", name, "--workers", name === NAMES[0] ? "1" : "0"];

    async function killing(work: Promise<unknown>) {
      const over = work.then(
        () => true,
        () => true,
      );
      while (!(await Promise.race([over, setTimeout(1000 + pick([SEED, figures.kills], 24_000), false)]))) {
        await new DockerApi(location).bytes({ method: "POST", path: `/containers/${manager}/kill` }, ctx);
        figures.kills++;
        await runtime.start(manager, ctx);
      }
      await work;
    }

    async function stopAWorker() {
      const [{ name, labels }] = await runtime.list(
        { [LABEL.role]: "worker", [LABEL.cluster]: NAMES[0] },
        ctx,
      );
      const path = `/apis/infrastructure.cluster.x-k8s.io/v1beta2/namespaces/default/dockermachines/${labels[LABEL.machine]}`;
      await runtime.stop(name, ctx);
      await timed(figures.stopSeen, () =>
        until(async () => expect(await plane.text("GET", path)).toContain("ContainerStopped")),
      );
    }

    for (let round = 1; round <= ROUNDS.withKills + ROUNDS.calm; round++) {
      const during = round <= ROUNDS.withKills ? killing : (work) => work;
      await during(each(figures.up, up));
      for (const { ports } of await runtime.list({ [LABEL.cluster]: true }, ctx))
        for (const { hostPort } of ports) figures.ports.add(hostPort);
      if (round === ROUNDS.restartIn && isLabEngine)
        await timed(figures.restart, () => restartEngine().then(() => user.capd("start", "--all")));
      for (const name of NAMES) expect((await (await user.api(name)).size()).notReady).toBe(0);
      if (round > ROUNDS.withKills) await stopAWorker();
      await during(each(figures.down, (name) => ["down", name]));
      expect(await engineContents()).toEqual(planeAlone);
      console.info(`Round ${round}: ${made.size} Machines made, ${round * MACHINES_A_ROUND} wanted`);
      if (round <= ROUNDS.withKills) continue;
      const status = await runTask(
        runtime,
        manager,
        { purpose: "read its memory", argv: ["cat", "/proc/1/status"] },
        ctx,
      );
      figures.memory.push(Math.round(Number(/VmRSS:\s+(\d+)/.exec(status)[1]) / 1024));
    }

    const open = (await Promise.all([...figures.ports].map(listens))).filter(Boolean);
    await user.capd("down", "--all");
    const left = (await engineContents()).filter((name) => !empty.includes(name));
    const wanted = (ROUNDS.withKills + ROUNDS.calm) * MACHINES_A_ROUND;
    const cycles = ROUNDS.withKills * NAMES.length;
    console.info(`Seed ${SEED}: ${cycles} cycles with ${figures.kills} kills of the manager, then ${figures.up.length - cycles} with none
up, three at once:         ${spread(figures.up)}
down, three at once:       ${spread(figures.down)}
engine restart, to Ready:  ${figures.restart[0]?.toFixed(1) ?? "not tried outside the lab"} s
a stopped node is shown:   ${spread(figures.stopSeen)}
manager after calm rounds: ${figures.memory.join(", ")} MiB
Machines:                  ${made.size} made, ${wanted} wanted
left behind:               ${left.length} containers, volumes or networks; ${open.length} of ${figures.ports.size} ports`);
    expect([left, open, made.size]).toEqual([[], [], wanted]);
    expect(figures.memory.at(-1)).toBeLessThan(figures.memory[0] * MEMORY_GROWTH);
  },
);
