import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Command } from "commander";
import { DOCKER_CLUSTERS } from "../../src/api/kinds.js";
import { eventually } from "../../src/base/async.js";
import { scope, type Logger } from "../../src/base/context.js";
import { packagePath } from "../../src/base/package.js";
import { formatYaml } from "../../src/base/yaml.js";
import { connectionTo, kubeconfigFor } from "../../src/kube/kubeconfig.js";
import { installObjects, tokenFor } from "../../src/local/plane/components/install.js";
import { objectsFor } from "../../src/local/plane/components/objects.js";
import { argumentsOf, mountedFiles } from "../../src/local/plane/components/pod.js";
import { loadProviders } from "../../src/local/providers/sources.js";
import { applyAll } from "../../src/local/plane/apply.js";
import { parseManifests } from "../../src/kube/manifests.js";
import { controllerManagerFlags } from "../../src/local/plane/server-flags.js";
import { addEngineOptions, addManagerOptions } from "../../src/manager/options.js";
import { runManager } from "../../src/manager/run.js";
import { THIS_HOST } from "../../src/runtime/remote/host.js";
import { until } from "./context.js";
import { freePort } from "./http.js";
import { FakeEngine } from "./fake-images.js";
import { HostServers, KUBERNETES_BIN, LOOPBACK } from "./host-servers.js";
import { LAB } from "./prerequisites.js";

/**
 * A management plane of processes: real etcd, API server and Cluster API controllers, set up by the components
 * runner's own code. Our manager runs in this process, with its own ServiceAccount's rights, on a fake engine.
 */
export class HostPlane extends HostServers {
  readonly engine = new FakeEngine();
  /** Everything that the manager has logged. */
  readonly log: string[] = [];
  managerAccess;
  #managerArguments: string[];
  #manager;

  constructor() {
    super("capd-plane-");
  }

  async start() {
    const { ctx, directory: pki } = this;
    const keys = await this.startServers();

    const session = { home: pki, env: { CAPD_COMPONENTS: join(LAB, "components") } };
    const providers = [];
    for (const source of await loadProviders(
      session,
      { plane: "test-plane", runtime: "docker", host: THIS_HOST },
      [],
      ctx,
    )) {
      const [provider, port] = [source.parse(), await freePort()];
      providers.push({
        provider,
        port,
        objects: await objectsFor(provider, { address: LOOPBACK, port }, keys.authority, ctx.clock),
      });
    }
    await this.untilServing();
    await installObjects(
      this.client,
      providers.flatMap(({ objects }) => objects),
      ctx,
    );
    this.spawn(`${KUBERNETES_BIN}/kube-controller-manager`, controllerManagerFlags({ pki }));
    for (const entry of providers) await this.#startProvider(entry);

    const clusterClass = parseManifests(
      readFileSync(packagePath("templates/clusterclass-capd-v1.yaml"), "utf8"),
      "class",
    );
    await eventually(
      () => applyAll(this.client, clusterClass, ctx),
      { codes: ["ApiUnavailable"], timeoutMs: 90_000 },
      ctx,
    );
  }

  async #startProvider({ provider, port, objects }) {
    const directory = join(this.directory, provider.name);
    const access = {
      server: this.access.server,
      ca: this.access.ca,
      token: await tokenFor(this.client, provider, this.ctx),
    };
    const files = Object.fromEntries(
      mountedFiles(provider, objects).map(({ path, content }) => [basename(path), content]),
    );
    this.write(directory, { ...files, kubeconfig: formatYaml(kubeconfigFor("plane", access)) });
    const args = [...argumentsOf(provider), `--webhook-port=${port}`, `--webhook-cert-dir=${directory}`];
    args.push("--health-addr=0", "--diagnostics-address=0");
    const program = {
      "cluster-api": "core",
      "bootstrap-kubeadm": "bootstrap",
      "control-plane-kubeadm": "control-plane",
    }[provider.name];
    // No fake node has an etcd, and each attempt to reach one would hold a control plane up for 15 s.
    if (program === "control-plane")
      args.push("--etcd-dial-timeout-duration=300ms", "--etcd-call-timeout-duration=300ms");
    if (program) return this.spawn(`bin/capi-${program}`, [...args, `--kubeconfig=${directory}/kubeconfig`]);
    this.managerAccess = access;
    this.#managerArguments = args;
    this.startManager();
  }

  /** Runs another manager beside the plane's own. `done` settles as its process would end. */
  runManager(args: string[], engine = this.engine, clock = this.ctx.clock) {
    const options = addEngineOptions(addManagerOptions(new Command())).parse(
      [...this.#managerArguments, ...args],
      { from: "user" },
    );
    const record = (fields, message) =>
      void this.log.push(`${message} ${JSON.stringify(fields)} ${fields.err?.stack ?? ""}`);
    const log: Logger = { debug: record, info: record, warn: record, error: record, child: () => log };
    const life = scope({ ...this.ctx, log, clock });
    const api = { connection: connectionTo(this.managerAccess), namespace: "capd-system", inCluster: true };
    const done = runManager(options.opts(), { api, runtime: engine, host: THIS_HOST, env: {} }, life);
    return { done, stop: () => (life.abort(), done) };
  }

  startManager(args: string[] = []) {
    this.#manager = this.runManager(args);
  }

  /** Resolves once the new manager's webhooks answer. */
  async restartManager(args: string[] = []) {
    await this.stopManager();
    this.startManager(args);
    const path = "/apis/infrastructure.cluster.x-k8s.io/v1beta2/namespaces/default/dockerclusters";
    const { apiVersion, kind } = DOCKER_CLUSTERS;
    const body = { apiVersion, kind, metadata: { name: "probe" } };
    await until(() =>
      this.client.transport.json({ method: "POST", path: `${path}?dryRun=All`, body }, this.ctx),
    );
  }

  async stopManager() {
    await this.#manager?.stop();
  }

  override async stop() {
    await this.stopManager();
    await super.stop();
  }
}
