import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sleep } from "../../src/base/context.js";
import { DEFAULT_VERSION } from "../../src/local/spec/defaults.js";
import { startCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import { hasLabPrograms } from "../../test/support/prerequisites.js";
import { upstreamExample, upstreamFlavor } from "../../test/support/upstream.js";
import { ctx, hasEngine, runtime, TOOLS_IMAGE } from "../support/engine.js";
import { run, User } from "../support/user.js";
import { pageAt, website } from "../support/website.js";
import { containersOf, Kubectl } from "./support/kubectl.js";

const [NAME, OLD] = ["long-pool", "v1.36.4"];

/** From now on the user's kubectl and clusterctl talk to their plane. */
async function onPlane(user: User) {
  const env = {
    ...user.env,
    KUBECONFIG: await user.planeKubeconfig(),
  };
  return { path: env.KUBECONFIG, kubectl: new Kubectl({ env }) };
}

async function kubelets(user: User, name: string) {
  const nodes = await (await user.api(name)).list("/api/v1/nodes");
  return nodes.map(({ status }) => /^v[\d.]+/.exec(status.nodeInfo.kubeletVersion)[0]);
}

describe.skipIf(!hasEngine || !hasLabPrograms())("a cluster of upstream's flavor development-mp", () => {
  let first: User, second: User, kubectl: Kubectl;
  beforeAll(async () => {
    [first, second] = [new User(), new User()];
    await first.capd(
      "up",
      NAME,
      ...upstreamFlavor("development-mp"),
      "--version",
      OLD,
      "--workers",
      "2",
      "--wait",
      "4m",
    );
  });
  afterAll(async () => {
    await first.leave();
    await second.leave();
  });

  test("N4: clusterctl moves it to another plane, and nothing is made again", async () => {
    const boots = async () =>
      (await containersOf(NAME)).map(({ id, startedAt }) => `${id} ${startedAt}`).toSorted();
    const before = await boots();
    expect(before).toHaveLength(4);
    await second.capd("up", "--plane-only");
    const [from, to] = [await onPlane(first), await onPlane(second)];
    kubectl = to.kubectl;
    const env = { ...second.env, HOME: second.directory, CLUSTERCTL_DISABLE_VERSIONCHECK: "true" };
    await run(["clusterctl", "move", "--kubeconfig", from.path, "--to-kubeconfig", to.path], { env });
    expect(await first.json("ls")).toEqual([]);
    await first.capd("down", "--all");
    await until(async () => expect((await second.json("status", NAME)).state).toBe("Ready"), 120_000);
    expect(await boots()).toEqual(before);
  });

  test("the marked member goes, and its container lives until both of its hooks are taken off", async () => {
    const [kept, marked] = (await kubectl.machines(NAME))
      .map(({ metadata }) => metadata.name)
      .filter((name) => name.startsWith("worker-"))
      .toReversed();
    const hook = (kind) => `${kind}.delete.hook.machine.cluster.x-k8s.io/test`;
    await kubectl.run(
      "annotate",
      "machine",
      marked,
      "cluster.x-k8s.io/delete-machine=now",
      `${hook("pre-drain")}=`,
      `${hook("pre-terminate")}=`,
    );
    await second.capd("scale", NAME, "--workers", "1", "--wait", "0");
    const api = await second.api(NAME);
    for (const [kind, reason, cordoned] of [
      ["pre-drain", "WaitingForPreDrainHook", false],
      ["pre-terminate", "WaitingForPreTerminateHook", true],
    ]) {
      const deleting = () =>
        kubectl.run(
          "get",
          "machine",
          marked,
          '-o=jsonpath={.status.conditions[?(@.type=="Deleting")].reason}',
        );
      await until(async () => expect(await deleting()).toBe(reason), 90_000);
      await sleep(2000, ctx);
      expect((await runtime.find(`${NAME}-${marked}`, ctx)).state).toBe("running");
      expect((await api.get(`/api/v1/nodes/${NAME}-${marked}`)).spec.unschedulable ?? false).toBe(cordoned);
      await kubectl.run("annotate", "machine", marked, `${hook(kind)}-`);
    }
    await second.capd("scale", NAME, "--workers", "1");
    expect((await api.nodes()).workers).toEqual([`${NAME}-${kept}`]);
  });

  test("P1: upgrade rolls the control plane, then the pool, which always has a node that takes Pods", async () => {
    const api = await second.api(NAME);
    const seen: { serving: number; early: boolean }[] = [];
    const upgrade = second.start("upgrade", NAME, "--version", DEFAULT_VERSION, "--wait", "8m");
    while (upgrade.result.code === undefined) {
      const nodes = await api.list("/api/v1/nodes").catch(() => undefined);
      const isWorker = ({ metadata }) => metadata.name.includes("-worker-");
      const isNew = ({ status }) => status.nodeInfo.kubeletVersion.startsWith(DEFAULT_VERSION);
      const serves = ({ spec, status }) =>
        !spec.unschedulable && status.conditions.some((c) => c.type === "Ready" && c.status === "True");
      if (nodes) {
        const early =
          nodes.filter(isWorker).some(isNew) && !nodes.filter((node) => !isWorker(node)).every(isNew);
        seen.push({ serving: nodes.filter(isWorker).filter(serves).length, early });
      }
      await sleep(250, ctx);
    }
    expect(upgrade.result.code, upgrade.result.stderr).toBe(0);
    expect(seen.length).toBeGreaterThan(50);
    expect(seen.filter(({ serving, early }) => serving === 0 || early)).toEqual([]);
    expect(await kubelets(second, NAME)).toEqual([DEFAULT_VERSION, DEFAULT_VERSION]);

    const { code, stderr } = await second.start("upgrade", NAME, "--version", OLD).done;
    expect([code, stderr]).toEqual([1, expect.stringContaining("cannot be downgraded")]);
    await second.capd("down", NAME);
    expect(await containersOf(NAME)).toEqual([]);
  });
});

describe.skipIf(!hasEngine || !hasLabPrograms())("a cluster with no class", () => {
  let user: User;
  beforeAll(() => void (user = new User()));
  afterAll(() => user.leave());

  test("is upgraded object by object", async () => {
    await user.capd("up", "-f", user.write("cluster.yaml", upstreamExample("simple-cluster.yaml", OLD)));
    const view = await user.json("upgrade", "my-cluster", "--version", DEFAULT_VERSION, "--wait", "8m");
    expect(view).toMatchObject({ state: "Ready", version: DEFAULT_VERSION });
    expect(await kubelets(user, "my-cluster")).toEqual([DEFAULT_VERSION, DEFAULT_VERSION]);
  });
});

test.runIf(hasEngine)("the library upgrades a cluster, whose Service then answers", async () => {
  const user = new User();
  onTestFinished(() => user.leave());
  const images = [TOOLS_IMAGE];
  await using cluster = await startCluster({ home: user.env.CAPD_HOME, version: OLD, workers: 1, images });
  await cluster.apply(website("shop"));
  const before = cluster.nodes.all.map(({ name }) => name);
  await cluster.upgrade(DEFAULT_VERSION);
  expect(await kubelets(user, cluster.name)).toEqual([DEFAULT_VERSION, DEFAULT_VERSION]);
  expect(cluster.nodes.all.filter(({ name }) => before.includes(name))).toEqual([]);
  await cluster.waitFor({ kind: "Deployment", name: "shop" });
  expect(await pageAt((await cluster.service("shop")).url)).toBe("shop");
});
