import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import { freePort } from "../../test/support/http.js";
import { ctx, hasEngine, runtime, TOOLS_IMAGE } from "../support/engine.js";
import { User } from "../support/user.js";
import { pageAt, website } from "../support/website.js";

const PAGES = ["shop", "shop", "late"];

const pod = (name: string, script: string, { limits, ...spec } = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name },
  spec: {
    containers: [{ name, image: TOOLS_IMAGE, command: ["node", "-e", script], resources: { limits } }],
    terminationGracePeriodSeconds: 1,
    ...spec,
  },
});

// One story, in order. No page is asked for twice.
describe.skipIf(!hasEngine)("Ready means serving", () => {
  let user: User, cluster, port: number, urls: string[];
  const pages = () => Promise.all(urls.map(pageAt));

  beforeAll(async () => void ([user, port] = [new User(), await freePort()]));
  afterAll(async () => {
    await cluster?.stop();
    await user.leave();
  });

  test("after `up --wait 0` and `wait`, a Pod's first look-up of a Service is answered", async () => {
    const config = user.write(
      "capd.yaml",
      `workers: 1\nimages: ["${TOOLS_IMAGE}"]\nports: ["${port}:30080"]\n`,
    );
    await user.capd("up", "--config", config, "--wait", "0");
    expect(await user.json("wait")).toMatchObject([{ state: "Ready" }]);
    cluster = await connectCluster("capd", { home: user.env.CAPD_HOME });
    const script =
      'new dns.promises.Resolver({ tries: 1 }).resolve4("kubernetes.default.svc.cluster.local").then(([ip]) => console.log(ip))';
    await cluster.apply(pod("look-up", script, { restartPolicy: "Never" }));
    await cluster.waitFor(
      { kind: "Pod", name: "look-up" },
      { until: ({ status }) => status.phase === "Succeeded" },
    );
    const [{ spec }] = await cluster.list({ kind: "Service", name: "kubernetes" });
    expect(await cluster.podLogs("look-up")).toBe(`${spec.clusterIP}\n`);
  });

  test("`service()` gives a page, also of a Pod with no probe that is slow to listen", async () => {
    await cluster.apply([
      ...website("shop", { nodePort: 30080 }),
      ...website("late", { readinessProbe: undefined, delayMs: 3000 }),
    ]);
    urls = [
      `http://127.0.0.1:${port}`,
      (await cluster.service("shop")).url,
      (await cluster.service("late")).url,
    ];
    expect(await pages()).toEqual(PAGES);
  });

  test("`start` returns with the pages there, and does not wait for what was broken before", async () => {
    await cluster.apply(website("broken", { image: "absent.invalid/none:1", imagePullPolicy: "Never" }), {
      wait: false,
    });
    await cluster.waitFor({ kind: "Pod", labelSelector: "app=broken" }, { until: "Initialized" });
    await user.capd("stop");
    await user.capd("start");
    expect(await pages()).toEqual(PAGES);
  });

  test("`restore()` returns with the pages there, whether their Pods stayed or went", async () => {
    await cluster.snapshot();
    await cluster.restore();
    expect(await pages()).toEqual(PAGES);

    await cluster.apply(website("later"));
    await cluster.delete({ kind: "Deployment", name: "shop" });
    await cluster.delete({ kind: "Service", name: "late" });
    await cluster.waitFor({ kind: "Pod", labelSelector: "app=shop" }, { until: "deleted" });
    await cluster.restore();
    expect(await pageAt(urls[0])).toBe("shop");
    urls[2] = (await cluster.service("late")).url;
    expect(await pages()).toEqual(PAGES);
    expect(await cluster.list({ kind: "Pod", labelSelector: "app=later" })).toEqual([]);
  });

  test.each([
    ["workers", "stop"],
    ["workers", "freeze"],
    ["controlPlanes", "stop"],
  ])("`heal()` returns with the pages there, after a short fault of the %s: %s", async (role, fault) => {
    const [node] = cluster.nodes[role];
    await node[fault]();
    await node.heal();
    expect(await pages()).toEqual(PAGES);
  });

  test("and after a cut that Kubernetes has noticed", async () => {
    const [node] = cluster.nodes.workers;
    await node.cut();
    await until(async () => expect((await (await user.api()).size()).notReady).toBe(1), 120_000, 2000);
    await node.heal();
    expect(await pages()).toEqual(PAGES);
  });

  test("`wait` ends on a Pod that does not come back, and names it", async () => {
    const [node] = cluster.nodes.workers;
    // /run does not outlive a stop.
    await node.writeFile("/run/once/file", "");
    const fragile = pod("fragile", 'fs.statSync("/once/file"); setInterval(() => {}, 1000)', {
      nodeName: node.name,
      volumes: [{ name: "once", hostPath: { path: "/run/once" } }],
    });
    Object.assign(fragile.spec.containers[0], {
      volumeMounts: [{ name: "once", mountPath: "/once" }],
      readinessProbe: { exec: { command: ["cat", "/once/file"] }, periodSeconds: 1 },
    });
    await cluster.apply(fragile);
    await runtime.stop(node.name, ctx);
    await runtime.start(node.name, ctx);
    expect(await user.start("wait").done).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(
        /does not serve:\n {2}the Pod default\/fragile is not Ready: .*CrashLoopBackOff/,
      ),
    });
    await cluster.delete({ kind: "Pod", name: "fragile" });
    await user.capd("wait");
    expect(await pages()).toEqual(PAGES);
  });

  test("a sized Node's Pods can use what it offers", async () => {
    await cluster.scaleGroup({ name: "small", cpu: 1, memory: "600Mi" });
    const [{ metadata, status }] = await cluster.list({
      kind: "Node",
      labelSelector: "capd.cluster.x-k8s.io/group=small",
    });
    expect(status.allocatable).toMatchObject({ cpu: "1", memory: "600Mi" });
    // It fills up to 550 MiB, and keeps that for three of the kubelet's looks at its memory.
    const script = `const held = [];
      while (process.memoryUsage.rss() < 550 * 2 ** 20) held.push(Buffer.alloc(2 ** 20, 1));
      setTimeout(() => console.log(held.length), 30_000)`;
    await cluster.apply(
      pod("hungry", script, {
        nodeName: metadata.name,
        restartPolicy: "Never",
        limits: { memory: "590Mi" },
      }),
    );
    await cluster.waitFor(
      { kind: "Pod", name: "hungry" },
      { until: (each) => each.status.phase !== "Running" },
    );
    const pods = (await cluster.list({ kind: "Pod", namespace: "*" })).filter(
      ({ spec }) => spec.nodeName === metadata.name,
    );
    expect(pods.map((each) => [each.status.phase, each.status.containerStatuses[0].restartCount])).toEqual([
      ["Succeeded", 0],
      ["Running", 0],
    ]);
  });
});
