import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { LABEL } from "../../src/base/labels.js";
import { randomId } from "../../src/base/text.js";
import { DEFAULT_VERSION } from "../../src/local/spec/defaults.js";
import { until } from "../../test/support/context.js";
import { Api } from "../support/api.js";
import { dialsOf } from "../support/dials.js";
import { ctx, engineContents, hasEngine, runtime, TOOLS_IMAGE } from "../support/engine.js";
import { deployWeb, fetchFrom, loadTools, runWithClaim } from "../support/pods.js";
import { User } from "../support/user.js";

const OWN_KUBECONFIG = `# my clusters
apiVersion: v1
kind: Config
clusters:
- name: work
  cluster: {server: "https://work.invalid"}
users:
- name: me
  user: {token: mine}
contexts:
- name: work
  context: {cluster: work, user: me}
current-context: work
`;

// One story, in order: each test goes on from where the one before it stopped.
describe.skipIf(!hasEngine)("the life of two clusters", () => {
  let user: User;
  let api: Api;
  let before: string[];
  const bystander = `bystander-${randomId()}`;

  beforeAll(async () => {
    user = new User();
    user.write("kubeconfig", OWN_KUBECONFIG);
    // As kind would have made it, for a cluster with the name of one of ours.
    await runtime.ensureImage(TOOLS_IMAGE, ctx);
    await runtime.createNetwork({ name: bystander, labels: {}, subnets: [] }, ctx);
    const labels = { [LABEL.cluster]: "solo", [LABEL.role]: "control-plane" };
    const mounts = [{ type: "volume", name: bystander, target: "/data" }];
    const spec = { image: TOOLS_IMAGE, network: bystander, command: ["sleep", "3600"], labels, mounts };
    await runtime.create({ name: bystander, ...spec }, ctx);
    await runtime.start(bystander, ctx);
    before = await engineContents();
  });

  afterAll(async () => {
    await user.leave();
    await runtime.remove(bystander, ctx);
    await runtime.removeVolume(bystander, ctx);
    await runtime.removeNetwork(bystander, ctx);
  });

  test("two `up`s at once share a plane, and each returns with its nodes Ready", async () => {
    const [main] = await Promise.all([user.capd("up", "--workers", "2"), user.capd("up", "solo")]);
    api = await user.api();
    expect(await api.size()).toEqual({ controlPlanes: 1, workers: 2, notReady: 0 });
    expect(await (await user.api("solo")).size()).toEqual({ controlPlanes: 1, workers: 0, notReady: 0 });
    expect(main.stdout).toBe("");
    expect(main.stderr).not.toContain("\u001b");
    for (const node of Object.values(await api.nodes()).flat())
      expect(main.stderr).toContain(`${node}: Ready\n`);
    expect((await user.json("ls")).map(({ name, state }) => `${name} ${state}`)).toEqual([
      "capd Ready",
      "solo Ready",
    ]);
  });

  test("Cluster API's first dial of each has succeeded", async () => {
    for (const name of ["capd", "solo"])
      expect(await dialsOf(name)).toEqual({
        core: ["Connected"],
        bootstrap: ["Connected"],
        controlPlane: ["Connected"],
      });
  });

  test("the static Pods and CoreDNS are probed every second as they start", async () => {
    const periods = async (labels, probe) =>
      (await api.get(`/api/v1/namespaces/kube-system/pods?labelSelector=${labels}`)).items.map(
        ({ spec }) => spec.containers[0][probe].periodSeconds,
      );
    await until(
      async () => expect(await periods("tier=control-plane", "startupProbe")).toEqual([1, 1, 1, 1]),
      30_000,
    );
    expect(await periods("k8s-app=kube-dns", "readinessProbe")).toEqual([1, 1]);
  });

  test("both contexts are merged, and the user's own entries stay", async () => {
    const text = readFileSync(user.kubeconfig, "utf8");
    const [merged, own] = [parse(text), parse(OWN_KUBECONFIG)];
    expect(text).toContain("# my clusters");
    for (const section of ["clusters", "users", "contexts"])
      expect(merged[section][0]).toEqual(own[section][0]);
    expect((await new Api(text, "capd-capd").size()).workers).toBe(2);
    expect((await new Api(text, "capd-solo").size()).workers).toBe(0);
  });

  test("L6: the printed kubeconfig goes through loopback, and checks the certificate", async () => {
    const config = await user.json("kubeconfig");
    const [{ cluster }] = config.clusters;
    expect(cluster.server).toMatch(/^https:\/\/127\.0\.0\.1:\d+$/);
    expect(await new Api(JSON.stringify(config)).text("GET", "/readyz")).toBe("ok");
    const other = (await user.json("kubeconfig", "solo")).clusters[0].cluster;
    cluster["certificate-authority-data"] = other["certificate-authority-data"];
    await expect(new Api(JSON.stringify(config)).text("GET", "/readyz")).rejects.toThrow(/certificate/);
  });

  test("a cluster with no workers runs Pods on its control plane", async () => {
    const solo = await user.api("solo");
    const { controlPlanes } = await solo.nodes();
    await loadTools(controlPlanes);
    expect((await deployWeb(solo, 1))[0].spec.nodeName).toBe(controlPlanes[0]);
  });

  test("with no flags it has the default version, and a claim is bound to a volume that keeps its data", async () => {
    const solo = await user.api("solo");
    expect((await solo.get("/version")).gitVersion).toBe(DEFAULT_VERSION);
    const claims = "/api/v1/namespaces/default/persistentvolumeclaims";
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } };
    await solo.text("POST", claims, { metadata: { name: "notes" }, spec });
    const append =
      'fs.appendFileSync("/notes/file", "+"); console.log(fs.readFileSync("/notes/file", "utf8"))';
    for (const printed of ["+\n", "++\n"]) expect(await runWithClaim(solo, "notes", append)).toBe(printed);
    expect((await solo.get(`${claims}/notes`)).status.phase).toBe("Bound");
  });

  test("`down` removes one cluster and its context, and leaves the other", async () => {
    const [{ container }] = (await user.json("status", "solo")).machines;
    await user.capd("down", "solo");
    expect(await runtime.find(container, ctx)).toBeUndefined();
    expect(parse(readFileSync(user.kubeconfig, "utf8")).contexts.map(({ name }) => name)).toEqual([
      "work",
      "capd-capd",
    ]);
    expect((await user.json("ls")).map(({ name }) => name)).toEqual(["capd"]);
  });

  test("a Pod reaches a Pod on the other worker by its address, and a Service by its name", async () => {
    const { workers } = await api.nodes();
    await loadTools(workers);
    const [near, far] = await deployWeb(api, 2);
    expect(new Set([near.spec.nodeName, far.spec.nodeName])).toEqual(new Set(workers));
    const { answer, addresses } = await fetchFrom(api, near.spec.nodeName, `http://${far.status.podIP}:8080`);
    expect(answer).toEqual({ pod: far.metadata.name, from: addresses[0] });
    const byName = await fetchFrom(api, near.spec.nodeName, "http://web.default.svc.cluster.local");
    expect([near.metadata.name, far.metadata.name]).toContain(byName.answer.pod);
  });

  test("`scale` takes the workers to 3, then to 1", async () => {
    for (const workers of [3, 1]) {
      await user.capd("scale", "--workers", String(workers));
      expect(await api.size()).toEqual({ controlPlanes: 1, workers, notReady: 0 });
      expect(await runtime.list({ [LABEL.cluster]: "capd", [LABEL.role]: "worker" }, ctx)).toHaveLength(
        workers,
      );
    }
  });

  test("`scale` takes the control plane to 3, then to 1, and the API answers throughout", async () => {
    const probes = { answered: 0, failures: [], going: true };
    onTestFinished(() => void (probes.going = false));
    const read = () => api.get("/api/v1/namespaces/default");
    // etcd refuses a read that is under way when its leader hands over. The API server has answered even so.
    const probe = () =>
      read().catch((error) =>
        /: 500 .*etcdserver: leader changed/.test(error.message) ? read() : Promise.reject(error),
      );
    const probing = (async () => {
      for (; probes.going; await setTimeout(200)) {
        await probe().then(
          () => probes.answered++,
          (error) => probes.failures.push(error.message),
        );
      }
    })();
    for (const controlPlanes of [3, 1]) {
      await user.capd("scale", "--control-planes", String(controlPlanes));
      expect(await api.size()).toEqual({ controlPlanes, workers: 1, notReady: 0 });
    }
    probes.going = false;
    await probing;
    expect(probes.failures).toEqual([]);
    expect(probes.answered).toBeGreaterThan(20);
  });

  test("a node that is stopped is reported, and works again once it is started", async () => {
    const [worker] = (await api.nodes()).workers;
    await runtime.stop(worker, ctx);
    await until(async () => expect((await user.capd("status")).stdout).toContain(`${worker} is stopped`));
    await runtime.start(worker, ctx);
    await user.capd("up");
    await loadTools([worker]);
    expect((await fetchFrom(api, worker, "http://web")).answer.pod).toMatch(/^web-/);
  });

  test("`down --all` leaves the engine and the kubeconfig as they were", async () => {
    await user.capd("down", "--all");
    expect(await engineContents()).toEqual(before);
    expect((await runtime.find(bystander, ctx)).state).toBe("running");
    expect(parse(readFileSync(user.kubeconfig, "utf8"))).toEqual({
      ...parse(OWN_KUBECONFIG),
      "current-context": "",
    });
  });
});
