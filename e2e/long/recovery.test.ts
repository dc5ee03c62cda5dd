import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { LABEL } from "../../src/base/labels.js";
import { fromBase64 } from "../../src/base/text.js";
import { SERVICE_ACCOUNT_DIRECTORY } from "../../src/kube/find-connection.js";
import { OPEN_FILES } from "../../src/loadbalancer/config.js";
import { importArchive } from "../../src/node/preload.js";
import { runTask } from "../../src/runtime/run.js";
import { until } from "../../test/support/context.js";
import { Api } from "../support/api.js";
import { isLabEngine, ctx, hasEngine, restartEngine, runtime } from "../support/engine.js";
import { deployWeb, fetchFrom, loadTools } from "../support/pods.js";
import { twoPlatformArchive } from "../support/two-platforms.js";
import { User } from "../support/user.js";
import { Kubectl } from "./support/kubectl.js";

const WHOLE = { controlPlanes: 3, workers: 1, notReady: 0 };

// One story, in order. The client keeps the kubeconfig that it got at the start.
describe.skipIf(!hasEngine)("a cluster with three control planes", () => {
  let user: User;
  let api: Api;
  let places: object;
  let near: string;
  let plane;

  const part = (name: string) => `capd-plane-${plane.id.slice(0, 8)}-${name}`;
  const containers = () => runtime.list({ [LABEL.plane]: plane.id }, ctx);
  const placesNow = async () =>
    Object.fromEntries(
      (await containers()).map(({ name, addresses, ports, state }) => [name, { addresses, ports, state }]),
    );
  const inside = (name: string, ...argv: string[]) => runTask(runtime, name, { purpose: "look", argv }, ctx);

  beforeAll(async () => {
    user = new User();
    await user.capd("up", "--control-planes", "3", "--workers", "1");
    plane = JSON.parse(readFileSync(join(user.env.CAPD_HOME, "plane.json"), "utf8"));
    [api, places] = [await user.api(), await placesNow()];
    const { controlPlanes, workers } = await api.nodes();
    near = controlPlanes[0];
    await loadTools([near, ...workers]);
    await deployWeb(api, 1);
  }, 600_000);
  afterAll(() => user.leave());

  async function expectAsBefore() {
    expect(await placesNow()).toEqual(places);
    expect(await api.size()).toEqual(WHOLE);
    expect((await fetchFrom(api, near, "http://web")).answer.pod).toMatch(/^web-/);
  }

  test("L5: HAProxy has the limit of files that fits its cap, whatever the engine's is", async () => {
    await inside("capd-lb", "cp", "/proc/1/limits", "/usr/local/etc/haproxy/limits");
    const limits = (await runtime.getFile("capd-lb", "/usr/local/etc/haproxy/limits", ctx)).toString();
    expect(Number(/Max open files +\d+ +(\d+)/.exec(limits)[1])).toBeLessThanOrEqual(OPEN_FILES);
  });

  test("E7: a Pod starts from an image that lacks its other platform, and a broken archive is an error", async () => {
    const image = "example.invalid/two:1";
    const archive = await twoPlatformArchive(image);
    const load = (bytes) => importArchive(runtime, near, image, Readable.from([bytes]), ctx);
    await expect(load(archive.subarray(0, 100_000))).rejects.toThrow(`cannot import ${image}`);
    await load(archive);
    expect((await fetchFrom(api, near, "http://web", image)).answer.pod).toMatch(/^web-/);
  });

  test("`logs` has journals, Pod logs, bootstrap output, HAProxy and objects, and no secret", async () => {
    const phrase = "correct-horse-battery";
    await api.text("POST", "/api/v1/namespaces/default/secrets", {
      metadata: { name: "own" },
      stringData: { phrase },
    });
    await inside(near, "systemd-cat", "echo", `the phrase is ${phrase}`);
    const { directory, files, missing } = await user.json("logs", "report");
    const read = (name) => readFileSync(join(directory, name), "utf8");
    const cluster = "clusters/default/capd";
    expect(missing).toEqual([]);
    expect(read(`${cluster}/${near}/journal.log`)).toContain("the phrase is [redacted]");
    expect(read(`${cluster}/capd-lb/haproxy.cfg`)).toContain(`server ${near} `);
    expect(read(`${cluster}/objects/Node.yaml`)).toContain(`name: ${near}`);
    expect(read("plane/objects/Machine.yaml")).toContain("clusterName: capd");
    expect(read(`plane/${part("infrastructure-docker")}/console.log`)).toContain("reconciling");
    expect(files).toContainEqual(expect.stringMatching(/pods\/kube-system_etcd-.*\/etcd\/0\.log$/));
    expect(
      files
        .filter((name) => name.includes("/bootstrap/step-"))
        .map(read)
        .join(),
    ).toContain("kubeadm join");

    const secrets = (await (await user.api("--management")).list("/api/v1/secrets")).flatMap(({ data }) =>
      Object.values(data),
    );
    const texts = secrets.map(fromBase64).join("\n");
    const keys = [...texts.matchAll(/PRIVATE KEY-----\n *(\S{64})/g)].map(([, line]) => line);
    const tokens = texts.match(/\b[a-z0-9]{6}\.[a-z0-9]{16}\b|eyJ[\w.-]{100,}/g);
    // One for each machine that has joined. A provider's token is in no Secret.
    expect([keys.length > 5, new Set(tokens).size]).toEqual([true, 3]);
    tokens.push(await inside(part("infrastructure-docker"), "cat", `${SERVICE_ACCOUNT_DIRECTORY}/token`));
    const all = files.map(read).join("\n");
    const wanted = [phrase, ...keys, ...tokens, ...secrets.filter((value) => value.length > 100)];
    expect(wanted.filter((secret) => all.includes(secret))).toEqual([]);
  });

  test("`stop --all` leaves nothing running, and `start --all` brings it all back", async () => {
    await user.capd("stop");
    expect(await user.json("ls")).toMatchObject([{ state: "Stopped", workers: { ready: 0 } }]);
    expect((await user.start("scale", "--workers", "2").done).stderr).toContain("Start it first");
    await user.capd("stop", "--all");
    expect(new Set((await containers()).map(({ state }) => state))).toEqual(new Set(["exited"]));
    expect(await user.start("ls").done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("capd start --all"),
    });
    expect(await user.json("start", "--all")).toMatchObject([{ state: "Ready" }]);
    await expectAsBefore();
  });

  test.runIf(isLabEngine)(
    "S2: after a restart of the engine all comes back by itself, with no manager to help",
    async () => {
      await runtime.stop(part("infrastructure-docker"), ctx);
      const { startedAt } = await runtime.find(near, ctx);
      await restartEngine();
      // The Pod on the worker answers one on a control plane, so etcd has its quorum and the routes are back.
      await until(
        async () => expect((await fetchFrom(api, near, "http://web")).answer.pod).toMatch(/^web-/),
        300_000,
        1000,
      );
      expect((await runtime.find(near, ctx)).startedAt).not.toBe(startedAt);
      await user.capd("start");
      await expectAsBefore();
    },
  );

  test("any command repairs a plane whose containers were stopped or removed, and the plane its load balancer", async () => {
    await runtime.stop(part("cluster-api"), ctx);
    for (const name of [part("infrastructure-docker"), part("apiserver"), part("etcd"), "capd-lb"])
      await runtime.remove(name, ctx);
    expect(await user.json("ls")).toMatchObject([{ name: "capd" }]);
    await user.capd("start");
    await expectAsBefore();
  });

  test("`down` after `stop` removes the control plane without waiting for a worker that is held", async () => {
    const kubectl = new Kubectl(user);
    const kubeconfig = await user.planeKubeconfig();
    const workers = ["machines", "--kubeconfig", kubeconfig, "-l", "cluster.x-k8s.io/deployment-name"];
    const hook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/test";
    const nodes = async () =>
      (await containers())
        .map(({ labels }) => labels[LABEL.role])
        .filter((role) => ["control-plane", "worker"].includes(role));
    await kubectl.run("annotate", ...workers, `${hook}=`);
    await user.capd("stop");
    const down = user.start("down");
    await until(async () => expect(await nodes()).toEqual(["worker"]), 120_000, 200);
    await kubectl.run("annotate", ...workers, `${hook}-`);
    expect([(await down.done).code, await nodes(), await user.json("ls")]).toEqual([0, [], []]);
  });
});
