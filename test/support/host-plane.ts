import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { Command } from "commander";
import { eventually } from "../../src/base/async.js";
import { scope, type Logger } from "../../src/base/context.js";
import { packagePath } from "../../src/base/package.js";
import { formatYaml } from "../../src/base/yaml.js";
import { KubeClient } from "../../src/kube/client.js";
import { connectionTo, kubeconfigFor } from "../../src/kube/kubeconfig.js";
import { installObjects, tokenFor } from "../../src/local/components/install.js";
import { objectsFor } from "../../src/local/components/objects.js";
import { argumentsOf, mountedFiles } from "../../src/local/components/pod.js";
import { loadProviders } from "../../src/local/components/sources.js";
import { applyAll } from "../../src/local/manifests/apply.js";
import { parseManifests } from "../../src/local/manifests/parse.js";
import * as credentials from "../../src/local/plane/credentials.js";
import { apiServerFlags, controllerManagerFlags, etcdFlags } from "../../src/local/plane/server-flags.js";
import { addEngineOptions, addManagerOptions } from "../../src/manager/options.js";
import { runManager } from "../../src/manager/run.js";
import { THIS_HOST } from "../../src/runtime/remote/host.js";
import { rootContext, until } from "./context.js";
import { freePort } from "./http.js";
import { FakeEngine } from "./fake-images.js";
import { LAB } from "./prerequisites.js";

const LOOPBACK = "127.0.0.1";

/**
 * A management plane of processes: real etcd, API server and Cluster API controllers, set up by the components
 * runner's own code. Our manager runs in this process, with its own ServiceAccount's rights, on a fake engine.
 */
export class HostPlane {
  readonly ctx = rootContext();
  readonly engine = new FakeEngine();
  readonly directory = mkdtempSync(join(tmpdir(), "capd-plane-"));
  /** Everything that the manager has logged. */
  readonly log: string[] = [];
  client: KubeClient;
  access;
  managerAccess;
  #managerArguments: string[];
  #manager;
  #processes: ChildProcess[] = [];

  async start() {
    const { ctx, directory: pki } = this;
    const keys = await credentials.createCredentials(ctx.clock);
    const [etcdPort, peerPort, port] = [await freePort(), await freePort(), await freePort()];
    const server = `https://${LOOPBACK}:${port}`;
    this.#write(pki, {
      ...(await credentials.etcdFiles(keys, LOOPBACK, ctx.clock)),
      ...(await credentials.apiServerFiles(keys, LOOPBACK, ctx.clock)),
      ...credentials.controllerManagerFiles(keys, server),
    });
    const etcd = `${LOOPBACK}:${etcdPort}`;
    this.#spawn(
      "tools/usr/bin/etcd",
      etcdFlags({ pki, data: join(pki, "etcd"), listen: etcd, peer: `${LOOPBACK}:${peerPort}` }),
    );
    const flags = apiServerFlags({ pki, etcd, address: LOOPBACK, port });
    this.#spawn("k8s-1.33.4/bin/kube-apiserver", [...flags, `--advertise-address=${LOOPBACK}`]);
    this.access = { server, ca: keys.authority.cert, ...keys.admin };
    this.client = new KubeClient(connectionTo(this.access));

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
    await until(() => this.client.transport.text({ method: "GET", path: "/readyz" }, ctx), 90_000);
    await installObjects(
      this.client,
      providers.flatMap(({ objects }) => objects),
      ctx,
    );
    this.#spawn("k8s-1.33.4/bin/kube-controller-manager", controllerManagerFlags({ pki }));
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
    this.#write(directory, { ...files, kubeconfig: formatYaml(kubeconfigFor("plane", access)) });
    const args = [...argumentsOf(provider), `--webhook-port=${port}`, `--webhook-cert-dir=${directory}`];
    args.push("--health-addr=0", "--diagnostics-address=0");
    const program = {
      "cluster-api": "core",
      "bootstrap-kubeadm": "bootstrap",
      "control-plane-kubeadm": "control-plane",
    }[provider.name];
    if (program) return this.#spawn(`bin/capi-${program}`, [...args, `--kubeconfig=${directory}/kubeconfig`]);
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

  async stopManager() {
    await this.#manager?.stop();
  }

  async stop() {
    await this.stopManager();
    this.ctx.abort();
    this.client?.[Symbol.dispose]();
    const alive = this.#processes.filter((child) => child.exitCode === null && child.kill("SIGKILL"));
    await Promise.all(alive.map((child) => once(child, "exit")));
    if (!process.env.CAPD_KEEP_LOGS) rmSync(this.directory, { recursive: true, force: true });
  }

  #write(directory: string, files: Record<string, string | Buffer>) {
    mkdirSync(directory, { recursive: true });
    for (const [name, content] of Object.entries(files)) writeFileSync(join(directory, name), content);
  }

  #spawn(program: string, args: string[]) {
    const log = openSync(join(this.directory, `${basename(program)}.log`), "a");
    this.#processes.push(spawn(join(LAB, program), args, { stdio: ["ignore", log, log], env: {} }));
  }
}
