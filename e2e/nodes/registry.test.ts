import { describe, expect, onTestFinished, test } from "vitest";
import { randomId } from "../../src/base/text.js";
import { DEFAULT_VERSION } from "../../src/local/spec/defaults.js";
import { launch } from "../../src/network/launch.js";
import { ensureNetwork } from "../../src/network/networks.js";
import { waitForBoot } from "../../src/node/boot.js";
import { preloadImage } from "../../src/node/preload.js";
import { nodeImage, nodePlacement } from "../../src/node/spec.js";
import { runTask } from "../../src/runtime/run.js";
import { until } from "../../test/support/context.js";
import { ctx, hasEngine, location, runtime } from "../support/engine.js";
import { LOGIN, openRegistry } from "../support/registry.js";

describe.skipIf(!hasEngine)("pulls by a real node", () => {
  test("a node pulls through its mirrors, its kubelet logs in, and a private image is preloaded", async () => {
    const name = `registry-${randomId().slice(0, 8)}`;
    const network = await ensureNetwork(runtime, name, ctx);
    onTestFinished(async () => {
      await runtime.remove(name, ctx);
      await runtime.removeNetwork(name, ctx);
    });
    // A bridge has its address, the network's first, from the moment that it is made.
    const gateway = network.subnets[0].cidr.replace(/\d+\/\d+$/, (end) => `${Number.parseInt(end, 10) + 1}`);
    const mirror = await openRegistry(location, gateway);
    const url = `http://${mirror.host}`;
    const image = nodeImage(DEFAULT_VERSION);
    await runtime.ensureImage(image, ctx);
    const placement = nodePlacement({
      name,
      image,
      network,
      cluster: { id: name, namespace: "default", name },
      owner: name,
      extraMounts: [],
      env: {},
      mirrors: [
        { registry: "one.invalid:5000", endpoints: [`http://${gateway}:1`, `${url}/cache`] },
        { registry: "docker.io", endpoints: [`${url}/v2/hub`] },
        { registry: "*", endpoints: [url] },
      ],
      logins: [{ registry: "https://private.invalid/v1/", ...LOGIN }],
    });
    await launch(runtime, placement, ctx);
    await waitForBoot(runtime, name, ctx);
    const run = (...argv) => runTask(runtime, name, { purpose: `run ${argv[0]}`, argv }, ctx);
    const idOf = async (reference) => JSON.parse(await run("crictl", "inspecti", reference)).status.id;

    for (const [registry, path] of [
      ["one.invalid:5000", "/cache/v2"],
      ["docker.io/library", "/v2/hub/library"],
      ["other.invalid", "/v2"],
    ]) {
      const app = await mirror.publish();
      await run("crictl", "pull", `${registry}/${app.name}:1`);
      expect(await idOf(`${registry}/${app.name}:1`)).toBe(app.id);
      expect(mirror.requests.map((request) => request.split("?")[0])).toContain(
        `${path}/${app.name}/manifests/1`,
      );
    }

    const local = await openRegistry(location);
    const preloaded = await local.publish(LOGIN);
    await preloadImage(runtime, name, `${preloaded.repository}:1`, ctx, [{ registry: local.host, ...LOGIN }]);
    await until(async () => expect(await idOf(`${preloaded.repository}:1`)).toBe(preloaded.id));

    const app = await mirror.publish(LOGIN);
    const reference = `private.invalid/${app.name}:1`;
    await expect(run("crictl", "pull", reference)).rejects.toMatchObject({ code: "CommandFailed" });
    await runtime.putFiles(name, loneKubelet(reference), ctx);
    await run("sh", "-c", "systemctl daemon-reload && systemctl restart kubelet");
    await until(async () => expect(await idOf(reference)).toBe(app.id), 60_000);
    expect(await run("stat", "-c", "%a", "/var/lib/kubelet/config.json")).toBe("600\n");
  });
});

/** What makes a node's kubelet run one Pod with no cluster. */
function loneKubelet(image: string) {
  const config = {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    authentication: { webhook: { enabled: false } },
    authorization: { mode: "AlwaysAllow" },
    enableServer: false,
    cgroupDriver: "systemd",
    cgroupRoot: "/kubelet",
    failSwapOn: false,
    failCgroupV1: false,
    evictionHard: { "nodefs.available": "0%" },
    staticPodPath: "/etc/kubernetes/manifests",
  };
  const spec = { hostNetwork: true, containers: [{ name: "app", image }] };
  return Object.entries({
    "/var/lib/kubelet/config.yaml": JSON.stringify(config),
    "/etc/kubernetes/manifests/app.json": JSON.stringify({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "app" },
      spec,
    }),
    "/etc/systemd/system/kubelet.service.d/99-alone.conf":
      "[Service]\nEnvironment=KUBELET_KUBECONFIG_ARGS=\n",
  }).map(([path, content]) => ({ path, content, mode: 0o644 }));
}
