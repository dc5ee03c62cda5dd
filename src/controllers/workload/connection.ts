import { isDeepStrictEqual } from "node:util";
import type { Cluster } from "../../api/core.js";
import { serves } from "../../api/ownership.js";
import { onAbort, scope, type Context, type Scope } from "../../base/context.js";
import { keyOf, siblingKey } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import type { Secret } from "../../kube/builtins.js";
import { KubeClient } from "../../kube/client.js";
import { accessFromSecret, kubeconfigSecretName } from "../../kube/cluster-access.js";
import { connectionTo, throughPort, type Access } from "../../kube/kubeconfig.js";
import { hostPortOf } from "../../network/launch.js";
import { hostOf } from "../../runtime/location.js";
import type { Environment } from "../environment.js";
import { clusterOf, infraClusterOf, loadBalancerOf } from "../relations.js";

/** The manager's one way to the API of a workload cluster. */

export interface Connection {
  readonly client: KubeClient;
  readonly access: Access;
  /** Another one means another client. */
  readonly revision: string;
  /** For watches and other work over the client. Its end closes the connection. */
  readonly life: Scope;
}

/** The Cluster whose kubeconfig a Secret is. */
export function clusterReachedBy(env: Environment, secret: Secret): Cluster | undefined {
  const cluster = clusterOf(env, secret);
  return cluster && secret.metadata.name === kubeconfigSecretName(cluster.metadata.name)
    ? cluster
    : undefined;
}

const parsed = new WeakMap<Secret, Access>();

/** How we reach a cluster's API from where we run. */
function accessTo(env: Environment, cluster: Cluster): Access | undefined {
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

/**
 * A new connection, which ends with `ctx` at the latest. Undefined if the cluster has no kubeconfig, or if `current`
 * is still the way to it. Throws if the kubeconfig is unusable.
 */
export function connect(
  env: Environment,
  cluster: Cluster,
  ctx: Context,
  current?: Connection,
): Connection | undefined {
  const access = accessTo(env, cluster);
  if (!access || isDeepStrictEqual(access, current?.access)) return undefined;
  const client = new KubeClient(connectionTo(access));
  const life = scope({ ...ctx, log: ctx.log.child({ workload: keyOf(cluster.metadata) }) });
  onAbort(life.signal, () => client[Symbol.dispose]());
  return { client, access, revision: digest(access), life };
}

/** Lasting connections, each with what `start` has begun over it, under the key of the object that it is for. */
export class ClusterCache<T extends Connection> {
  readonly #env: Environment;
  readonly #start: (connection: Connection, cluster: Cluster, key: string) => T;
  readonly #open = new Map<string, T>();

  constructor(env: Environment, start: (connection: Connection, cluster: Cluster, key: string) => T) {
    this.#env = env;
    this.#start = start;
  }

  get(key: string): T | undefined {
    return this.#open.get(key);
  }

  /** Connects, or reconnects if the way to the cluster has changed. Undefined until it has had a kubeconfig. */
  open(key: string, cluster: Cluster, ctx: Context): T | undefined {
    const connection = connect(this.#env, cluster, ctx, this.get(key));
    if (connection) {
      this.close(key);
      this.#open.set(key, this.#start(connection, cluster, key));
    }
    return this.get(key);
  }

  /** Like `open`, for a reconcile that has more to do: an unusable kubeconfig is logged, and changes nothing. */
  tryOpen(key: string, cluster: Cluster, ctx: Context): T | undefined {
    try {
      return this.open(key, cluster, ctx);
    } catch (error) {
      ctx.log.warn({ err: error }, "cannot connect to the workload cluster");
      return this.get(key);
    }
  }

  close(key: string): void {
    this.get(key)?.life.abort();
    this.#open.delete(key);
  }
}
