import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { SERVICE_ACCOUNTS } from "../../src/kube/builtins.js";
import { until } from "./context.js";
import { HostServers, KUBERNETES_BIN, LOOPBACK, type Front } from "./host-servers.js";
import { LAB } from "./prerequisites.js";

export interface HostClusterOptions {
  /** How long a Node may be silent before it is Unknown. Keep it above the time between its Lease's renewals. */
  nodeMonitorGraceSeconds?: number;
  /** One for each family. The default is 10.128.0.0/12, which has room for 4,096 Nodes. */
  podRanges?: string[];
  front?: Front;
  leaderElection?: boolean;
}

/** A workload cluster's control plane, as processes. It has no kubelet, and so no Node until one is registered. */
export class HostCluster extends HostServers {
  /** The administrator's, like `access` and `client`. */
  readonly kubeconfigPath = join(this.directory, "admin.conf");
  authority;
  readonly #options: HostClusterOptions;

  constructor(options: HostClusterOptions = {}) {
    super("capd-cluster-");
    this.#options = options;
  }

  /** Resolves once Pods can be made in the namespaces `default` and `kube-system`. */
  async start() {
    const { front } = this.#options;
    this.authority = (await this.startServers(["--allow-privileged"], front)).authority;
    await this.untilServing();
    this.startControllers();
    await until(async () => {
      for (const namespace of ["default", "kube-system"]) {
        if (!(await this.client.get(SERVICE_ACCOUNTS, { namespace, name: "default" }, this.ctx)))
          throw new Error(`the controller manager has made no ServiceAccount in ${namespace}`);
      }
    }, 90_000);
  }

  startControllers() {
    const {
      nodeMonitorGraceSeconds: grace,
      podRanges = ["10.128.0.0/12"],
      leaderElection = false,
    } = this.#options;
    const common = [
      `--kubeconfig=${this.kubeconfigPath}`,
      `--leader-elect=${leaderElection}`,
      "--secure-port=0",
      "--kube-api-qps=200",
      "--kube-api-burst=200",
    ];
    this.spawn(`${KUBERNETES_BIN}/kube-scheduler`, common);
    this.spawn(`${KUBERNETES_BIN}/kube-controller-manager`, [
      ...common,
      "--allocate-node-cidrs",
      `--cluster-cidr=${podRanges.join(",")}`,
      `--root-ca-file=${this.directory}/ca.crt`,
      `--service-account-private-key-file=${this.directory}/signing.key`,
      // It makes this directory, by default under /usr.
      `--flex-volume-plugin-dir=${this.directory}/volume-plugins`,
      ...(grace ? [`--node-monitor-grace-period=${grace}s`, "--node-monitor-period=500ms"] : []),
    ]);
  }

  async stopControllers() {
    const both = ["kube-scheduler", "kube-controller-manager"].map((name) => this.processes.get(name));
    await Promise.all(both.filter((child) => child.kill("SIGKILL")).map((child) => once(child, "exit")));
  }

  /** Leads a port on loopback to the API server, as a load balancer would. */
  async serveAt(port: number, signal: AbortSignal) {
    const server = createServer((near) => {
      const far = connect(Number(new URL(this.access.server).port), LOOPBACK);
      near
        .on("error", () => far.destroy())
        .pipe(far.on("error", () => near.destroy()))
        .pipe(near);
    });
    await once(server.listen({ port, host: LOOPBACK, signal }), "listening");
  }

  /** Its standard output. Rejects if it fails. */
  async kubectl(...args: string[]) {
    const env = { KUBECONFIG: this.kubeconfigPath, HOME: this.directory };
    const options = { env, signal: this.ctx.signal };
    return (await promisify(execFile)(join(LAB, KUBERNETES_BIN, "kubectl"), args, options)).stdout;
  }
}
