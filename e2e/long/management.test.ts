import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { packageVersion } from "../../src/base/package.js";
import { formatYaml } from "../../src/base/yaml.js";
import { DEFAULT_VERSION } from "../../src/local/spec/defaults.js";
import { DEFAULT_CORE_VERSION } from "../../src/local/providers/core-version.js";
import { hasEngine, TOOLS_IMAGE } from "../support/engine.js";
import { run, User } from "../support/user.js";
import { awaitReady, containersOf, hasExtra, Kubectl, removeContainers } from "./support/kubectl.js";

const OLDEST = "v1.13.6";
const [HUB, CHILD] = ["long-hub", "long-child"];

/** A provider that only a real Pod can run, since it has a sidecar. */
function components(script: string) {
  const labels = { "cluster.x-k8s.io/provider": "addon-idle" };
  const container = (name: string, code: string) => ({
    name,
    image: TOOLS_IMAGE,
    imagePullPolicy: "Always",
    command: ["node", "-e", code],
  });
  const manager = {
    ...container("manager", script),
    readinessProbe: { tcpSocket: { port: 9440 }, periodSeconds: 1 },
  };
  const spec = {
    terminationGracePeriodSeconds: 1,
    containers: [manager, container("side", "setInterval(() => {}, 1e6)")],
  };
  return formatYaml({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "idle", namespace: "default", labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
}

describe.runIf(hasEngine && hasExtra("oldest-core"))("up --management", () => {
  let user: User;
  let kubectl: Kubectl;
  beforeAll(() => {
    user = new User();
    kubectl = new Kubectl(user);
  });
  afterAll(async () => {
    await user.capd("down", "--all");
    await removeContainers(CHILD);
    await user.leave();
  });

  const versions = async (...flags: string[]) =>
    Object.fromEntries(
      (await kubectl.list("providers", "-A", ...flags)).map(({ metadata, version }) => [
        metadata.name,
        version,
      ]),
    );
  const builtIn = (core: string) => ({
    "cluster-api": core,
    "bootstrap-kubeadm": core,
    "control-plane-kubeadm": core,
    "infrastructure-docker": `v${packageVersion()}`,
  });
  const planeVersions = async () => versions("--kubeconfig", await user.planeKubeconfig());

  test("with the oldest Cluster API, the plane makes a management cluster, and that a cluster", async () => {
    await user.capd("up", HUB, "--management", "--core-version", OLDEST);
    expect([await planeVersions(), await versions()]).toEqual([builtIn(OLDEST), builtIn(OLDEST)]);
    await kubectl.apply({
      apiVersion: "cluster.x-k8s.io/v1beta2",
      kind: "Cluster",
      metadata: { name: CHILD, annotations: { "capd.cluster.x-k8s.io/pod-network": "builtin" } },
      spec: {
        clusterNetwork: { pods: { cidrBlocks: ["10.244.0.0/16"] } },
        topology: {
          classRef: { name: "capd-v1" },
          version: DEFAULT_VERSION,
          workers: { machineDeployments: [{ class: "worker", name: "worker", replicas: 0 }] },
        },
      },
    });
    await awaitReady(kubectl, CHILD, 1, 0);
    await run(["clusterctl", "describe", "cluster", CHILD], {
      env: { ...user.env, CLUSTERCTL_DISABLE_VERSIONCHECK: "true" },
    });
  });

  test("a second run keeps the version, every Pod and certificate, and puts back what is missing", async () => {
    const state = async () => [
      ...(await kubectl.list("pods", "-A", "-l", "cluster.x-k8s.io/provider")).map(
        ({ metadata }) => metadata.uid,
      ),
      ...(await kubectl.list("secrets", "-A", "-l", "cluster.x-k8s.io/provider")).map(
        ({ metadata }) => metadata.resourceVersion,
      ),
      ...(await containersOf(HUB)).map(({ id }) => id).toSorted(),
    ];
    const before = await state();
    expect(before).toHaveLength(10);
    await kubectl.run("delete", "service", "-n", "capd-system", "capd-webhook-service");
    await user.capd("up", HUB, "--management");
    expect(await state()).toEqual(before);
    expect(await kubectl.list("services", "-n", "capd-system")).toHaveLength(1);
    expect(JSON.parse(readFileSync(join(user.env.CAPD_HOME, "plane.json"), "utf8")).coreVersion).toBe(OLDEST);
  });

  test("a provider that keeps failing is reported with its log", async () => {
    const file = user.write("idle.yaml", components("console.error('no licence'); process.exit(1)"));
    const { code, stderr } = await user.start("up", HUB, "--management", "--provider", file).done;
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/Pod default\/idle-.* keeps failing.*\n.*no licence/),
    ]);
  });

  test("a newer version and a mended provider roll the machine, and the cluster goes on managing", async () => {
    const file = user.write("idle.yaml", components("require('net').createServer().listen(9440)"));
    const [old] = (await user.json("status", HUB)).machines;
    const [{ machines }] = await user.json(
      "up",
      HUB,
      "--management",
      "--provider",
      file,
      "--core-version",
      DEFAULT_CORE_VERSION,
    );
    expect(machines.map(({ name }) => name === old.name)).toEqual([false]);
    expect(await planeVersions()).toEqual(builtIn(DEFAULT_CORE_VERSION));
    expect(await versions()).toEqual({ ...builtIn(DEFAULT_CORE_VERSION), "addon-idle": "v0.0.0" });
    await kubectl.scale(CHILD, { "workers/machineDeployments/0": 1 });
    await awaitReady(kubectl, CHILD, 1, 1);
  });

  test("a downgrade, and a cluster made without the flag, are refused", async () => {
    expect(await user.start("up", "--plane-only", "--core-version", OLDEST).done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`has run Cluster API ${DEFAULT_CORE_VERSION}`),
    });
    expect(await planeVersions()).toEqual(builtIn(DEFAULT_CORE_VERSION));
    await user.capd("up", "long-plain", "--wait", "0");
    expect(await user.start("up", "long-plain", "--management").done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("was made without --management"),
    });
  });

  test("`down --all` leaves the cluster that it made, and prints the command that removes it", async () => {
    const { stderr } = await user.capd("down", "--all");
    expect([(await containersOf(HUB)).length, (await containersOf(CHILD)).length]).toEqual([0, 3]);
    await user.capd(.../capd (prune .*)/.exec(stderr)[1].split(" "));
    expect(await containersOf(CHILD)).toEqual([]);
  });
});
