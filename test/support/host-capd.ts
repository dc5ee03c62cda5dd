import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, onTestFinished } from "vitest";
import { CLUSTERS, MACHINES } from "../../src/api/core.js";
import { DOCKER_MACHINES } from "../../src/api/kinds.js";
import { containerNameOf } from "../../src/api/names.js";
import { LABEL, SERVER_PARTS } from "../../src/base/labels.js";
import { formatYaml } from "../../src/base/yaml.js";
import { runCli } from "../../src/cli/program.js";
import { CONFIG_MAPS, NODES, SECRETS } from "../../src/kube/builtins.js";
import { kubeconfigFor } from "../../src/kube/kubeconfig.js";
import { writeState } from "../../src/local/host/state.js";
import { Parts } from "../../src/local/plane/parts.js";
import { providerNames } from "../../src/local/providers/sources.js";
import { launch } from "../../src/network/launch.js";
import { choosePorts } from "../../src/network/ports.js";
import { until } from "./context.js";
import type { HostCluster } from "./host-cluster.js";
import type { HostPlane } from "./host-plane.js";
import { store } from "./store.js";

export const SOCKET = "/absent/fake-engine.sock";

/**
 * The `capd` command, in this process, on a host plane that holds the cluster `capd` as `capd up` makes it. The host
 * cluster plays that cluster's API. The test file has to make `openRuntime` give the plane's fake engine.
 */
export class HostCapd {
  readonly home: string;
  readonly parts: Parts;
  readonly #plane: HostPlane;
  readonly #workload: HostCluster;

  constructor(plane: HostPlane, workload: HostCluster) {
    [this.#plane, this.#workload] = [plane, workload];
    this.home = join(plane.directory, "home");
    this.parts = new Parts(plane.engine, "test-plane");
  }

  async open() {
    await this.recordPlane();
    await this.#createCluster();
    await this.#publishApi();
    await until(async () => expect((await this.json("status")).state).toBe("Ready"), 60_000, 250);
  }

  /** `end` is Ctrl-C. Words are split at spaces. */
  start(line: string) {
    const output = { stdout: "", stderr: "" };
    const stream = (name) => new PassThrough().on("data", (data) => (output[name] += data));
    const stop = new AbortController();
    const env = {
      CAPD_HOME: this.home,
      HOME: this.home,
      KUBECONFIG: join(this.home, "kubeconfig"),
      CAPD_SOCKET: SOCKET,
      PATH: process.env.PATH,
    };
    const io = { env, stdout: stream("stdout"), stderr: stream("stderr"), signal: stop.signal };
    const done = runCli(line.split(" "), io).then(async (code) => {
      await new Promise(setImmediate);
      return { code, ...output };
    });
    return { output, done, end: () => (stop.abort(), done) };
  }

  /** One that runs until the test ends it, or ends. */
  background(line: string) {
    const command = this.start(line);
    onTestFinished(() => command.end());
    return command;
  }

  async run(line: string) {
    const result = await this.start(line).done;
    if (result.code !== 0) throw new Error(`capd ${line} ended with ${result.code}:\n${result.stderr}`);
    return result;
  }

  async json(line: string) {
    return JSON.parse((await this.run(`${line} -o json`)).stdout);
  }

  /** Resolves to what it says. */
  async refused(line: string, code = 1) {
    const result = await this.start(line).done;
    expect(result).toMatchObject({ code, stdout: "" });
    return result.stderr;
  }

  /** Its state, and an idle container for each part, so that no command sets out to repair it. */
  async recordPlane() {
    const { engine, access, keys, ctx } = this.#plane;
    await writeState(
      this.home,
      {
        format: 1,
        id: "test-plane",
        engine: { id: (await engine.info(ctx)).id, socket: SOCKET },
        ...keys,
        apiServer: { address: "plane.internal", hostPort: Number(new URL(access.server).port) },
        used: true,
      },
      ctx,
    );
    engine.images.set("part", {});
    for (const part of [...SERVER_PARTS, ...(await providerNames(this.home))])
      await launch(engine, { spec: { ...this.parts.specOf(part, "1"), image: "part" } }, ctx);
  }

  /** What kubeadm and the control plane's kubelet would leave in the cluster is written by hand. */
  async #createCluster() {
    const [{ client, ctx }, workload] = [this.#plane, this.#workload];
    // A host port follows from its container's name, and a suite beside this one has a cluster `capd` too.
    this.#plane.engine.busyPorts.add(choosePorts([6443], ["capd-lb", 1])[0].hostPort);
    const labels = { "cluster.x-k8s.io/cluster-name": "capd" };
    const stringData = { value: formatYaml(kubeconfigFor("workload", workload.access)) };
    await client.create(
      SECRETS,
      { metadata: { name: "capd-kubeconfig", namespace: "default", labels }, stringData },
      ctx,
    );
    await workload.client.create(
      CONFIG_MAPS,
      { metadata: { name: "kubeadm-config", namespace: "kube-system" } },
      ctx,
    );
    await store(this.#plane, {});
    const providerID = await until(async () => {
      const [{ spec }] = (await client.list(DOCKER_MACHINES, {}, ctx)).items;
      expect(spec.providerID).toBeDefined();
      return spec.providerID;
    }, 60_000);
    const metadata = {
      name: containerNameOf(providerID),
      labels: { "node-role.kubernetes.io/control-plane": "" },
    };
    const status = { conditions: [{ type: "Ready", status: "True", reason: "KubeletReady" }] };
    await workload.client.create(NODES, { metadata, spec: { providerID }, status }, ctx);
    await until(async () => {
      const cluster = await client.get(CLUSTERS, { name: "capd", namespace: "default" }, ctx);
      expect(cluster.status.initialization.controlPlaneInitialized).toBe(true);
      expect((await client.list(MACHINES, {}, ctx)).items[0].status.nodeRef).toBeDefined();
    }, 60_000);
  }

  /** The fake engine opens no port, so this serves the one that the load balancer publishes. */
  async #publishApi() {
    const { engine, ctx } = this.#plane;
    const [{ ports }] = await engine.list({ [LABEL.role]: "external-load-balancer" }, ctx);
    await this.#workload.serveAt(ports[0].hostPort, ctx.signal);
  }
}
