import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { randomId, toBase64 } from "../src/base/text.js";
import { launch } from "../src/network/launch.js";
import { ensureNetwork } from "../src/network/networks.js";
import { waitForBoot } from "../src/node/boot.js";
import { preloadImage } from "../src/node/preload.js";
import { nodeImage, nodePlacement } from "../src/node/spec.js";
import { locateEngine, openRuntime } from "../src/runtime/discover.js";
import { runTask } from "../src/runtime/run.js";
import { scratch, until } from "../test/support/context.js";
import { pullContract } from "../test/support/pull-contract.js";
import { ctx, hasEngine, runtime } from "./support/engine.js";
import { openRegistry } from "./support/registry.js";

const LOGIN = { username: "ann", password: 'p:ä"ss>>>???' };
const location = locateEngine({}, process.env);

/** The engine as a user with this Docker configuration has it, and a helper named `test` with this script. */
function engineOfUser(config, helper = "exit 1") {
  const directory = scratch();
  writeFileSync(join(directory, "config.json"), JSON.stringify(config));
  writeFileSync(join(directory, "docker-credential-test"), `#!/bin/sh\n${helper}\n`, { mode: 0o755 });
  return openRuntime(
    locateEngine({ socket: location.socket }, { DOCKER_CONFIG: directory, PATH: directory }),
  );
}

describe.skipIf(!hasEngine)("pulls by a real engine", () => {
  pullContract(async () => ({ runtime: await engineOfUser({}), ...(await openRegistry(location)) }));

  test("the user's auths open a private image, and go to no other registry", async () => {
    const [own, other] = [await openRegistry(location), await openRegistry(location)];
    const auth = toBase64(`${LOGIN.username}:${LOGIN.password}`);
    const engine = await engineOfUser({ auths: { [`https://${own.host}/v1/`]: { auth } } });
    await engine.ensureImage(`${(await own.publish(LOGIN)).repository}:1`, ctx);
    await expect(engine.ensureImage(`${(await other.publish(LOGIN)).repository}:1`, ctx)).rejects.toThrow(
      "no credentials were sent",
    );
    expect([own.received.size, other.received.size]).toEqual([1, 0]);
  });

  test("a credential helper opens a private image", async () => {
    const { host, publish, received } = await openRegistry(location);
    const helper = `read -r host; [ "$1 $host" = "get ${host}" ] && echo '{"Username":"bob","Secret":"helped"}'`;
    const engine = await engineOfUser({ credHelpers: { [host]: "test" } }, helper);
    await engine.ensureImage(`${(await publish({ username: "bob", password: "helped" })).repository}:1`, ctx);
    expect([...received]).toEqual(["bob:helped"]);
  });

  test("a broken helper stops no public pull, and is named when a private one fails", async () => {
    const { publish } = await openRegistry(location);
    const engine = await engineOfUser({ credsStore: "test" });
    await engine.ensureImage(`${(await publish()).repository}:1`, ctx);
    await expect(engine.ensureImage(`${(await publish(LOGIN)).repository}:1`, ctx)).rejects.toThrow(
      "no credentials were sent: docker-credential-test failed",
    );
  });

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
    const image = nodeImage("1.33.4");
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
