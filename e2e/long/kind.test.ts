import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { LABEL } from "../../src/base/labels.js";
import { connectCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import { freePort } from "../../test/support/http.js";
import { ctx, hasEngine, runtime, TOOLS_IMAGE } from "../support/engine.js";
import { User } from "../support/user.js";
import { pageAt, website } from "../support/website.js";

const HEAD = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n";

/** As containerd 2 reads it, which has moved the setting to its plugin for images. */
async function concurrentDownloads(container: string) {
  const { stdout } = await runtime.exec(container, { argv: ["containerd", "config", "dump"] }, ctx);
  return parse(stdout.toString()).plugins["io.containerd.cri.v1.images"].max_concurrent_downloads;
}

describe.skipIf(!hasEngine)("kind's configurations on real nodes", () => {
  let user: User;
  beforeAll(() => void (user = new User()));
  afterAll(() => user.leave());

  test("each field comes true, though the manager is killed on the way", async () => {
    const port = await freePort();
    mkdirSync(join(user.directory, "data"));
    user.write("data/page", "mounted");
    const config = `${HEAD}name: shop
featureGates: {ContainerCheckpoint: false}
runtimeConfig: {batch/v1: "true", autoscaling/v1: "false"}
networking: {podSubnet: 10.200.0.0/23}
kubeadmConfigPatches:
- "{kind: ClusterConfiguration, networking: {serviceSubnet: 10.50.0.0/16}}"
- "{kind: KubeletConfiguration, maxPods: 42}"
containerdConfigPatches:
- |
  [plugins."io.containerd.grpc.v1.cri"]
  max_concurrent_downloads = 7
nodes:
- role: control-plane
  kubeadmConfigPatches:
  - "{kind: InitConfiguration, nodeRegistration: {kubeletExtraArgs: {node-labels: ingress-ready=true}}}"
- role: worker
  labels: {node-role.kubernetes.io/edge: "", release: 1.10}
  extraMounts: [{hostPath: ./data, containerPath: /data, readOnly: true}]
  extraPortMappings: [{containerPort: 30080, hostPort: ${port}}]
`;
    const up = user.start("up", "--config", user.write("kind.yaml", config));
    await until(() => expect(up.result.stderr).toMatch(/kubeadm init|error/), 300_000, 200);
    const [manager] = await runtime.list({ [LABEL.part]: "infrastructure-docker" }, ctx);
    await runtime.stop(manager.name, ctx);
    const { code, stderr } = await up.done;
    expect([code, stderr]).toEqual([0, expect.stringContaining(`management plane: ${manager.name}`)]);

    await using cluster = await connectCluster("shop", { home: user.env.CAPD_HOME });
    const [controlPlane, worker] = await cluster.list({ kind: "Node" });
    expect(controlPlane.metadata.labels["ingress-ready"]).toBe("true");
    expect(worker).toMatchObject({
      metadata: { labels: { "node-role.kubernetes.io/edge": "", release: "1.10" } },
      spec: { podCIDR: "10.200.1.0/24" },
      status: { capacity: { pods: "42" } },
    });
    expect(await cluster.list({ kind: "Service" })).toMatchObject([{ spec: { clusterIP: "10.50.0.1" } }]);
    const api = await user.api("shop");
    expect(await api.text("GET", "/metrics")).toMatch(/feature_enabled\{name="ContainerCheckpoint".* 0$/m);
    await expect(api.get("/apis/autoscaling/v1")).rejects.toThrow("404");
    const [node] = cluster.nodes.workers;
    expect(await concurrentDownloads(node.name)).toBe(7);
    expect(String(await node.readFile("/data/page"))).toBe("mounted");
    await expect(node.writeFile("/data/other", "")).rejects.toThrow("Read-only");

    await cluster.loadImage(TOOLS_IMAGE);
    await cluster.apply(website("shop", { nodePort: 30080 }));
    await user.capd("wait", "shop");
    expect(await pageAt(`http://127.0.0.1:${port}`)).toBe("shop");
    await user.capd("down", "shop");
  });

  test("the API's port and JSON Patches come true, by way of the objects that --dry-run prints", async () => {
    const port = await freePort();
    const config = `${HEAD}name: patched
networking: {apiServerPort: ${port}}
kubeadmConfigPatchesJSON6902:
- kind: ClusterConfiguration
  patch: "[{op: add, path: /apiServer/certSANs/-, value: api.shop.test}]"
- kind: KubeletConfiguration
  patch: "[{op: add, path: /maxPods, value: 43}]"
containerdConfigPatchesJSON6902:
- '[{"op": "add", "path": "/plugins/io.containerd.grpc.v1.cri/max_concurrent_downloads", "value": 8}]'
`;
    const { stdout } = await user.capd("up", "--config", user.write("kind.yaml", config), "--dry-run");
    await user.capd("up", "-f", user.write("objects.yaml", stdout));
    const api = await user.api("patched");
    expect(api.config.getCurrentCluster().server).toBe(`https://127.0.0.1:${port}`);
    api.config.getCurrentCluster().tlsServerName = "api.shop.test";
    expect(await api.list("/api/v1/nodes")).toMatchObject([{ status: { capacity: { pods: "43" } } }]);
    const [{ container }] = (await user.json("status", "patched")).machines;
    expect(await concurrentDownloads(container)).toBe(8);
    await user.capd("down", "patched");
  });

  test("a kubelet that will not start ends `up` with its own error, and the report keeps the proxy's secret", async () => {
    const patch = "{kind: InitConfiguration, nodeRegistration: {kubeletExtraArgs: {no-such-flag: x}}}";
    const config = user.write("kind.yaml", `${HEAD}name: broken\nkubeadmConfigPatches: ["${patch}"]\n`);
    // No node pulls, so none calls it.
    user.env.HTTPS_PROXY = "http://bob@corp.test:open@sesame@proxy.invalid:3128";
    expect(await user.start("up", "--config", config).done).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/cannot become ready:[^]*unknown flag: --no-such-flag/),
    });
    const [{ container }] = (await user.json("status", "broken")).machines;
    await runtime.exec(container, { argv: ["sh", "-c", 'systemd-cat echo "through $HTTPS_PROXY"'] }, ctx);
    delete user.env.HTTPS_PROXY;
    const { directory, files } = await user.json("logs", "report");
    const report = files.map((name) => readFileSync(join(directory, name), "utf8")).join("\n");
    expect(report).toMatch(/through .*\[redacted\].*proxy\.invalid/);
    expect(report).not.toContain("sesame");
  });
});
