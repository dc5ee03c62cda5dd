import { expect, vi } from "vitest";
import { kindConfig, KindUser, LOCAL_POD_NETWORK, prepareUpstreamsNodes } from "../e2e/long/support/kind.js";
import { containersOf, Kubectl } from "../e2e/long/support/kubectl.js";
import { Api } from "../e2e/support/api.js";
import { TOOLS_IMAGE } from "../e2e/support/engine.js";
import { run, User } from "../e2e/support/user.js";
import { until } from "../test/support/context.js";

// The peers of capd, each as its own quick start has it. Their nodes get the plugins of capd's pod network.

export const NAME = "bench";
const PATIENCE = { timeout: 900_000, interval: 100 };

/** Stops every peer's clock. */
export function awaitUsable(api: Api, controlPlanes: number, workers: number) {
  return vi.waitFor(async () => {
    expect(await api.size()).toEqual({ controlPlanes, workers, notReady: 0 });
    await api.get("/api/v1/namespaces/default/serviceaccounts/default");
  }, PATIENCE);
}

/** Until a Pod has resolved the name of a Service. The nodes have to hold its image. */
export async function awaitLookUp(api: Api) {
  const pods = "/api/v1/namespaces/default/pods";
  const script = `const resolver = new dns.promises.Resolver({ tries: 1, timeout: 200 });
    const ask = () => resolver.resolve4("kubernetes.default.svc.cluster.local").catch(() => setTimeout(ask, 100));
    ask();`;
  const containers = [{ name: "ask", image: TOOLS_IMAGE, command: ["node", "-e", script] }];
  await api.text("POST", pods, { metadata: { name: "ask" }, spec: { restartPolicy: "Never", containers } });
  await vi.waitUntil(async () => (await api.get(`${pods}/ask`)).status.phase === "Succeeded", PATIENCE);
}

export class Kind {
  readonly user = new User();
  readonly #name: string;

  constructor(name: string) {
    this.#name = name;
  }

  async create(controlPlanes: number, workers: number) {
    const roles = [...Array(controlPlanes).fill("control-plane"), ...Array(workers).fill("worker")];
    const config = kindConfig(roles.map((role) => ({ role })));
    await this.#kind("create", "cluster", "--config", this.user.write("kind.yaml", config));
    const names = (await this.#kind("get", "nodes"))
      .trim()
      .split("\n")
      .filter((name) => !name.endsWith("load-balancer"));
    await Promise.all(names.map((name) => run(["docker", "exec", name, "sh", "-c", LOCAL_POD_NETWORK])));
    const api = new Api(await this.#kind("get", "kubeconfig"));
    await awaitUsable(api, controlPlanes, workers);
    return api;
  }

  load(image: string) {
    return this.#kind("load", "docker-image", image);
  }

  async leave() {
    await this.remove();
    await this.user.leave();
  }

  remove() {
    return this.#kind("delete", "cluster");
  }

  async #kind(...args: string[]) {
    return (await run(["kind", ...args, "--name", this.#name], { env: this.user.env })).stdout;
  }
}

/** Upstream's provider, in a kind cluster. */
export class Upstream {
  readonly user = new KindUser();
  readonly #kubectl = new Kubectl(this.user);
  #objects;
  #api: Api;

  async install() {
    await this.user.arrive();
    this.user.configure("upstream");
    await this.user.run(["clusterctl", "init", "--infrastructure", "docker", "--wait-providers"]);
    this.#objects = await this.user.generate(NAME, "development");
    prepareUpstreamsNodes(this.#objects);
  }

  async create(controlPlanes: number, workers: number) {
    const { topology } = this.#ofKind("Cluster").spec;
    [topology.controlPlane.replicas, topology.workers.machineDeployments[0].replicas] = [
      controlPlanes,
      workers,
    ];
    await this.#kubectl.apply(...this.#objects);
    const secret = await until(
      () => this.#kubectl.run("get", "secret", `${NAME}-kubeconfig`, "-o=jsonpath={.data.value}"),
      300_000,
      2000,
    );
    this.#api = new Api(Buffer.from(secret, "base64").toString());
    await awaitUsable(this.#api, controlPlanes, workers);
  }

  async scale(workers: number) {
    await this.#kubectl.scale(NAME, { "workers/machineDeployments/0": workers });
    await awaitUsable(this.#api, 1, workers);
  }

  async remove() {
    await this.#kubectl.run("delete", "cluster", NAME, "--ignore-not-found");
    await vi.waitUntil(async () => (await containersOf(NAME)).length === 0, PATIENCE);
  }

  #ofKind(wanted: string) {
    return this.#objects.find(({ kind }) => kind === wanted);
  }
}
