import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { CoreV1Api } from "@kubernetes/client-node";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { LABEL } from "../../../src/base/labels.js";
import { connectCluster, startCluster, withCluster } from "../../../src/testing/index.js";
import { scratch } from "../../support/context.js";
import { SOCKET } from "../../support/host-capd.js";

const deployment = (name: string, more = "") => `
apiVersion: apps/v1
kind: Deployment
metadata: { name: ${name}, namespace: shop }
spec:
  replicas: 2
  selector: { matchLabels: { app: ${name} } }
  template:
    metadata: { labels: { app: ${name} } }
    spec: { containers: [{ name: web, image: web }], ${more} }
`;

export function libraryCases({ plane, capd }) {
  const { engine, ctx } = plane;
  const said = [];
  const place = {
    home: capd.home,
    socket: SOCKET,
    logsDirectory: join(plane.directory, "logs"),
    onProgress: (line) => said.push(line),
  };
  const left = async () => [
    ...(await capd.json("ls")).map(({ name }) => name),
    ...(await engine.list({ [LABEL.cluster]: true }, ctx)).map(({ name }) => name),
    ...(existsSync(join(capd.home, "leases")) ? readdirSync(join(capd.home, "leases")) : []),
  ];

  describe("with one cluster", () => {
    let cluster;
    beforeAll(async () => void (cluster = await startCluster({ ...place, workers: 1, ports: [30080] })));
    afterAll(() => cluster.stop());

    test("it has a name of its own, three forms of kubeconfig, and its plane", async () => {
      expect(cluster.name).toMatch(/^test-[\da-f]{8}$/);
      expect(readFileSync(cluster.kubeconfig.path, "utf8")).toBe(cluster.kubeconfig.text);
      const { items } = await cluster.kubeConfig.makeApiClient(CoreV1Api).listNode();
      expect(items.map(({ metadata }) => metadata.name)).toEqual(cluster.nodes.all.map(({ name }) => name));
      expect(
        await cluster.management.waitFor({ kind: "Machine" }, { until: "NodeReady", count: 2 }),
      ).toHaveLength(2);
      expect(inspect(cluster, { depth: 9 })).not.toMatch(/PRIVATE KEY|client-key|PATH/);
    });

    test("`apply` takes directories, text and objects, in any order, and waits", async () => {
      const directory = scratch();
      writeFileSync(join(directory, "web.yaml"), deployment("web"));
      const plum = { apiVersion: "capd.test/v1", kind: "Plum", metadata: { name: "blue" } };
      const versions = [
        { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } },
      ];
      const spec = {
        group: "capd.test",
        scope: "Cluster",
        names: { plural: "plums", kind: "Plum" },
        versions,
      };
      const definition = {
        apiVersion: "apiextensions.k8s.io/v1",
        kind: "CustomResourceDefinition",
        metadata: { name: "plums.capd.test" },
        spec,
      };
      const applied = await cluster.apply([
        plum,
        directory,
        definition,
        "apiVersion: v1\nkind: Namespace\nmetadata: { name: shop }",
      ]);
      expect(applied.find(({ kind }) => kind === "Deployment").status.availableReplicas).toBe(2);
      expect(await cluster.list({ kind: "Plum" })).toHaveLength(1);

      const pods = { kind: "Pod", namespace: "shop", labelSelector: "app=web" };
      const before = (await cluster.list(pods)).map(({ metadata }) => metadata.name);
      await cluster.delete(pods);
      expect(
        (await cluster.waitFor(pods, { count: 2 })).filter(({ metadata }) => before.includes(metadata.name)),
      ).toEqual([]);
      await cluster.delete({ kind: "Deployment", namespace: "shop", name: "web" });
      expect(await cluster.waitFor(pods, { until: "deleted" })).toEqual([]);
    });

    test("a timeout says what was still missing, a signal ends a wait, and a refusal names its place", async () => {
      await expect(
        cluster.apply(deployment("lost", "nodeSelector: { a: b }"), { timeoutMs: 3000 }),
      ).rejects.toMatchObject({
        code: "Timeout",
        message: expect.stringMatching(
          /Deployment shop\/lost: 0 of 2 Pods are ready\n +Pod shop\/lost-\S+: Unschedulable: 0\/2 nodes/,
        ),
      });
      await cluster.delete({ kind: "Deployment", namespace: "shop", name: "lost" });
      const absent = { kind: "ConfigMap", name: "absent" };
      await expect(cluster.waitFor(absent, { timeoutMs: 300 })).rejects.toThrow("0 of 1 exist");
      await expect(cluster.waitFor(absent, { signal: AbortSignal.timeout(100) })).rejects.toMatchObject({
        name: "TimeoutError",
      });
      await expect(cluster.list({ kind: "pods" })).rejects.toThrow("there is no kind pods");
      await expect(cluster.apply(deployment("odd", "colour: red"))).rejects.toThrow(
        /^text 1:2: Deployment odd: .*colour/,
      );
    });

    test("a node runs commands and takes files", async () => {
      const [node] = cluster.nodes.workers;
      expect(await node.exec(["cat"], { stdin: "a" })).toEqual({ exitCode: 0, stdout: "a", stderr: "" });
      expect((await node.exec(["false"])).exitCode).toBe(1);
      const directory = scratch();
      mkdirSync(join(directory, "in/deep"), { recursive: true });
      writeFileSync(join(directory, "in/deep/file"), Buffer.from([0, 255]));
      await node.copyTo(join(directory, "in"), "/data");
      await node.copyFrom("/data/deep/file", join(directory, "out/file"));
      expect([...readFileSync(join(directory, "out/file"))]).toEqual([0, 255]);
      await expect(node.readFile("/absent")).rejects.toMatchObject({ code: "NotFound" });
      await expect(node.exec("ls -l")).rejects.toThrow("exec takes a list of words");
    });

    test("ports and Services have addresses", async () => {
      const endpoints = [await cluster.port(30080), await cluster.port(30081)];
      const { ports } = await engine.find(`${cluster.name}-lb`, ctx);
      expect(endpoints).toEqual(
        ports
          .slice(1)
          .map(({ hostPort: port }) => ({ host: "127.0.0.1", port, url: `http://127.0.0.1:${port}` })),
      );
      await cluster.apply({
        apiVersion: "v1",
        kind: "Service",
        metadata: { name: "front" },
        spec: { type: "LoadBalancer", ports: [{ port: 80 }] },
      });
      const { port } = await cluster.service("front");
      expect((await engine.list({ [LABEL.service]: "default/front" }, ctx))[0].ports).toMatchObject([
        { hostPort: port },
      ]);
      await expect(cluster.service("front", { port: 81, timeoutMs: 300 })).rejects.toThrow(
        "it has no port 81",
      );
      await cluster.delete({ kind: "Service", name: "front" });
      await expect(cluster.attach("absent", { name: "db" })).rejects.toThrow("there is no container absent");
    });

    test("it scales, takes images, breaks and is restored", async () => {
      await cluster.scale({ workers: 2 });
      engine.images.set("mine:1", {});
      await cluster.loadImage("mine:1");
      expect(cluster.nodes.workers.map(({ name }) => engine.imports.get(name))).toEqual([
        ["mine:1"],
        ["mine:1"],
      ]);
      await cluster.snapshot();
      await cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "later" } });
      const [node] = cluster.nodes.workers;
      await node.stop();
      expect((await engine.find(node.name, ctx)).state).toBe("exited");
      await expect(cluster.restore()).rejects.toThrow(`the node ${node.name} does not run`);
      await node.heal();
      await cluster.restore();
      expect(await cluster.list({ kind: "ConfigMap", name: "later" })).toEqual([]);
      await cluster.scaleGroup({ name: "ghosts", simulated: true });
      await expect(cluster.nodes.workers.find(({ simulated }) => simulated).exec(["true"])).rejects.toThrow(
        "is simulated",
      );
    });

    test("one who only connects leaves it running", async () => {
      const guest = await connectCluster(cluster.name, place);
      await guest.stop();
      expect([existsSync(guest.kubeconfig.path), (await cluster.status()).state]).toEqual([false, "Ready"]);
    });
  });

  test("wrong options, a missing image and an abort leave nothing", async () => {
    await expect(startCluster({ ...place, worker: 2 })).rejects.toThrow(
      "startCluster: worker: is not a field that capd takes here: did you mean workers?",
    );
    await expect(startCluster({ ...place, reuse: true })).rejects.toThrow("needs a name");
    await expect(startCluster({ ...place, version: "v1.0.0" })).rejects.toMatchObject({
      code: "ImageUnavailable",
    });
    const stop = new AbortController();
    const onProgress = (line) =>
      line.startsWith("Waiting for test-") && setTimeout(() => stop.abort(new Error("enough")), 1500);
    await expect(startCluster({ ...place, onProgress, signal: stop.signal })).rejects.toThrow("enough");
    expect(await left()).toEqual([]);
  });

  test("a failure leaves logs, and the cluster if that is asked for", async () => {
    let name;
    const failing = withCluster({ ...place, keep: "on-failure" }, (cluster) => {
      name = cluster.name;
      throw new Error("the test's own");
    });
    await expect(failing).rejects.toThrow("the test's own");
    expect(said).toContainEqual(expect.stringContaining(`the cluster ${name} is kept`));
    expect(
      readdirSync(join(place.logsDirectory, readdirSync(place.logsDirectory)[0], "clusters/default")),
    ).toEqual([name]);
    await expect(startCluster({ ...place, name, reuse: true })).rejects.toThrow("was not made to be reused");
    await capd.run(`down ${name}`);
    expect(await left()).toEqual([]);
  });

  test("a named cluster is reused until its options change", async () => {
    const machineOf = (options) =>
      withCluster({ ...place, name: "kept", reuse: true, ...options }, ({ nodes }) => nodes.all[0].machine);
    const [first, parallel] = await Promise.all([
      machineOf({ featureGates: { A: true } }),
      machineOf({ featureGates: { A: true }, timeoutMs: 100_000 }),
    ]);
    expect(parallel).toBe(first);
    expect(await machineOf({ featureGates: { A: false } })).not.toBe(first);
    await capd.run("down kept");
    expect(await left()).toEqual([]);
  });
}
