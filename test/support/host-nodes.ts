import { execFile } from "node:child_process";
import { ignoring } from "../../src/base/errors.js";
import { LABEL } from "../../src/base/labels.js";
import { resource } from "../../src/base/objects.js";
import { formatYaml } from "../../src/base/yaml.js";
import { CONFIG_MAPS, NODES, SECRETS } from "../../src/kube/builtins.js";
import { kubeconfigFor } from "../../src/kube/kubeconfig.js";
import type { Process } from "../../src/runtime/fake/programs.js";
import type { HostCluster } from "./host-cluster.js";
import type { HostPlane } from "./host-plane.js";
import { description, runFleet } from "./simulated.js";

export const PODS = resource("v1", "Pod");
/** Cluster API takes it for the sign of a finished `kubeadm init`, and from then on has every machine join. */
const KUBEADM_CONFIG = { name: "kubeadm-config", namespace: "kube-system" };

/**
 * Makes the fake engine's nodes come out as kubeadm would leave them, so that `capd up` runs to its end. The host
 * cluster plays the API of every cluster, and a simulated kubelet that of each node.
 */
export class HostNodes {
  /** What a node's runtime lists beside the Pods that the API gives it. */
  strayPods = [];
  /** What the node image holds. */
  imageFiles = new Map<string, string>();
  readonly #plane: HostPlane;
  readonly #workload: HostCluster;
  readonly #joined = new Map();
  readonly #served = new Set<number>();
  #kubelets;

  constructor(plane: HostPlane, workload: HostCluster) {
    [this.#plane, this.#workload] = [plane, workload];
  }

  async start() {
    const [{ engine, ctx }, workload] = [this.#plane, this.#workload];
    this.#kubelets = runFleet(workload, { renewMs: 500 });
    const { sh, crictl } = engine.node.programs;
    Object.assign(engine.node.programs, {
      sh: async (process) => (await this.#script(process)) ?? sh(process),
      crictl: (process) => (process.argv[1] === "inspecti" ? crictl(process) : this.#crictl(process)),
      curl: (process) => this.#curl(process),
    });
    engine.before = async (method, name) => {
      if (method === "create" && name.endsWith("-lb")) await this.#giveKubeconfig(name.slice(0, -3));
      if (method === "start") await this.#prepare(name);
      if (method === "stop") this.#kubelets.fleet.remove(name);
      if (method === "remove" && this.#joined.delete(name)) {
        this.#kubelets.fleet.remove(name);
        await workload.client.delete(NODES, { name }, ctx);
      }
    };
    engine.onStep = async (name, script) => {
      if (!/kubeadm (init|join)/.test(script)) return;
      const isFirst = script.includes("kubeadm init");
      if (isFirst)
        await workload.client
          .create(CONFIG_MAPS, { metadata: KUBEADM_CONFIG }, ctx)
          .catch(ignoring("Conflict"));
      const labels = isFirst ? { "node-role.kubernetes.io/control-plane": "" } : {};
      this.#joined.set(name, description(name, { labels }));
      this.#runKubelet(name);
    };
  }

  stop() {
    return this.#kubelets?.stop();
  }

  #runKubelet(name: string) {
    if (this.#joined.has(name)) this.#kubelets.fleet.set(this.#joined.get(name));
  }

  /** Before the cluster has an endpoint, for which Cluster API would make its own. */
  async #giveKubeconfig(cluster: string) {
    const { client, ctx } = this.#plane;
    const metadata = {
      name: `${cluster}-kubeconfig`,
      namespace: "default",
      labels: { "cluster.x-k8s.io/cluster-name": cluster },
    };
    const stringData = { value: formatYaml(kubeconfigFor("workload", this.#workload.access)) };
    const isNew = await client.create(SECRETS, { metadata, stringData }, ctx).catch(ignoring("Conflict"));
    if (!isNew) return;
    // These would have gone with the last cluster's API.
    await this.#workload.kubectl("delete", "nodes", "--all");
    await this.#workload.client.delete(CONFIG_MAPS, KUBEADM_CONFIG, ctx);
  }

  async #prepare(name: string) {
    const { engine, ctx } = this.#plane;
    const { spec, files } = engine.containers.get(name) ?? {};
    const port = spec?.labels[LABEL.role] === "external-load-balancer" && spec.ports[0].hostPort;
    if (port && !this.#served.has(port) && this.#served.add(port))
      await this.#workload.serveAt(port, ctx.signal);
    if (spec?.access === "system")
      for (const [path, text] of this.imageFiles) files.set(path, Buffer.from(text));
    this.#runKubelet(name);
  }

  async #script({ argv: [, , , script, path], spec: { name, labels }, stdin, files }: Process) {
    const leads = labels[LABEL.role] === "control-plane";
    switch (script) {
      case "capd-write-file":
        files.set(path, stdin);
        return 0;
      case "capd-halt-controllers":
        this.#kubelets.fleet.remove(name);
        if (leads) await this.#workload.stopControllers();
        return 0;
      case "capd-start-kubelet":
        this.#runKubelet(name);
        if (leads) this.#workload.startControllers();
        return 0;
      default:
        return undefined;
    }
  }

  async #crictl({ spec: { name }, stdout, ctx }: Process) {
    const { items } = await this.#workload.client.list(PODS, { fieldSelector: `spec.nodeName=${name}` }, ctx);
    stdout(JSON.stringify({ items: [...items, ...this.strayPods].map(({ metadata }) => ({ metadata })) }));
    return 0;
  }

  /** The real one, with the host cluster's etcd and certificates in place of kubeadm's. */
  #curl({ argv, stdin, stdout, stderr }: Process) {
    const { directory, etcd } = this.#workload;
    const args = argv
      .slice(1)
      .map((word) =>
        word
          .replace("/etc/kubernetes/pki/etcd", directory)
          .replace("healthcheck-client", "admin")
          .replace("127.0.0.1:2379", etcd),
      );
    return new Promise<number>((resolve) => {
      const done = (error, output, errors) => (stdout(output), stderr(errors), resolve(error ? 1 : 0));
      execFile("curl", args, { maxBuffer: 2 ** 28 }, done).stdin.end(stdin);
    });
  }
}
