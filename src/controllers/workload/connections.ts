import { isDeepStrictEqual } from "node:util";
import type { Cluster } from "../../api/core.js";
import { scope, type Context, type Scope } from "../../base/context.js";
import { keyOf, siblingKey } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import { NODES, type Node, type Secret } from "../../kube/builtins.js";
import { KubeClient } from "../../kube/client.js";
import { accessFromSecret, kubeconfigSecretName } from "../../kube/cluster-access.js";
import { Informer } from "../../kube/informer.js";
import { connectionTo, throughPort, type Access } from "../../kube/kubeconfig.js";
import { hostPortOf } from "../../network/launch.js";
import { hostOf } from "../../runtime/location.js";
import type { Environment } from "../environment.js";
import { infraClusterOf, loadBalancerOf } from "../relations.js";
import { serves } from "../../api/ownership.js";

export interface Workload {
  readonly client: KubeClient;
  readonly nodes: Informer<Node>;
  /** Another one means another client. */
  readonly revision: string;
}

const parsed = new WeakMap<Secret, Access>();

/** How we reach a cluster's API from where we run. Undefined while it has no kubeconfig. */
export function workloadAccess(env: Environment, cluster: Cluster): Access | undefined {
  const secret = env.secrets.get(siblingKey(cluster, kubeconfigSecretName(cluster.metadata.name)));
  if (!secret) return undefined;
  const access = parsed.get(secret) ?? accessFromSecret(secret);
  parsed.set(secret, access);
  const { throughHost } = env.settings;
  const infraCluster = infraClusterOf(env, cluster);
  const balancer = infraCluster && loadBalancerOf(env, infraCluster);
  const url = new URL(access.server);
  const published =
    balancer && serves(balancer, hostOf(url)) && hostPortOf(balancer, Number(url.port || 443));
  return throughHost && published ? throughPort(access, throughHost, published) : access;
}

/** One watch of Nodes for each workload cluster that a machine has joined. */
export class Workloads {
  readonly #env: Environment;
  readonly #changed: (cluster: Cluster) => void;
  readonly #open = new Map<string, Workload & { life: Scope }>();

  /** `changed` is called when a cluster's Nodes come, go, or change in a way that machines act on. */
  constructor(env: Environment, changed: (cluster: Cluster) => void) {
    this.#env = env;
    this.#changed = changed;
    env.clusters.onChange(({ object, after }) => {
      if (!after || after.spec?.paused) this.#close(keyOf(object.metadata));
    });
  }

  get(cluster: Cluster): Workload | undefined {
    return this.#open.get(keyOf(cluster.metadata));
  }

  /** Connects, or reconnects if the kubeconfig has changed. Undefined while the cluster has none. */
  open(cluster: Cluster, ctx: Context): Workload | undefined {
    const key = keyOf(cluster.metadata);
    const access = workloadAccess(this.#env, cluster);
    const revision = digest(access ?? null);
    if (!access || this.#open.get(key)?.revision === revision) return this.#open.get(key);

    const client = new KubeClient(connectionTo(access));
    const life = scope({ ...ctx, log: ctx.log.child({ workload: key }) });
    life.signal.addEventListener("abort", () => client[Symbol.dispose]());
    const nodes = new Informer(client, NODES);
    nodes.onChange(
      ({ before, after }) => isDeepStrictEqual(before?.spec, after?.spec) || this.#changed(cluster),
    );
    nodes.onError(() => this.#changed(cluster));
    this.#close(key);
    this.#open.set(key, { client, nodes, revision, life });
    void nodes.start(life).then(() => this.#changed(cluster));
    return this.#open.get(key);
  }

  #close(key: string): void {
    this.#open.get(key)?.life.abort();
    this.#open.delete(key);
  }
}
