import { isDeepStrictEqual } from "node:util";
import type { Cluster } from "../../api/core.js";
import type { InfraMachine } from "../../api/kinds.js";
import { containerNameOf, simulatedNameOf } from "../../api/names.js";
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
import { Fleet, type NodeDescription } from "../../simulated/fleet.js";
import type { Environment } from "../environment.js";
import { clusterOf, infraClusterOf, loadBalancerOf } from "../relations.js";
import { serves } from "../../api/ownership.js";

export interface Workload {
  readonly client: KubeClient;
  readonly nodes: Informer<Node>;
  /** Another one means another client. */
  readonly revision: string;
}

const parsed = new WeakMap<Secret, Access>();
const revisions = new WeakMap<Access, string>();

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

/** Another one means that a connection has to be made anew. */
export function revisionOf(access: Access): string {
  const revision = revisions.get(access) ?? digest(access);
  revisions.set(access, revision);
  return revision;
}

/** The Cluster whose kubeconfig a Secret is. */
export function clusterReachedBy(env: Environment, secret: Secret): Cluster | undefined {
  const cluster = clusterOf(env, secret);
  return cluster && secret.metadata.name === kubeconfigSecretName(cluster.metadata.name)
    ? cluster
    : undefined;
}

/** The machine's Node: by its providerID, or by name while the Node has none. */
export function nodeOf({ nodes }: Workload, { spec }: InfraMachine): Node | undefined {
  const providerID = spec?.providerID;
  const simulated = simulatedNameOf(providerID);
  const named = nodes.get(simulated ?? containerNameOf(providerID) ?? "");
  if (!providerID || named?.spec?.providerID === providerID) return named;
  return simulated ? undefined : (nodes.list().find((node) => node.spec?.providerID === providerID) ?? named);
}

/** What machines act on. The rest of a Node changes with every heartbeat. */
function essentials(node: Node | undefined): unknown {
  const ready = node?.status?.conditions?.find(({ type }) => type === "Ready");
  return [node?.spec, node?.status?.capacity, ready?.status];
}

/** Whom a change in a cluster concerns. */
export interface Wakers {
  all(cluster: Cluster): void;
  /** The machines that have containers. */
  real(cluster: Cluster): void;
  one(key: string): void;
}

interface Connection extends Workload {
  life: Scope;
  /** Made for the first simulated machine. */
  fleet?: Fleet;
  /** The keys of its simulated machines, by their Nodes' names. */
  simulated: Map<string, string>;
}

/** One watch of Nodes for each workload cluster that a machine has joined, and its simulated Nodes. */
export class Workloads {
  readonly #env: Environment;
  readonly #wake: Wakers;
  readonly #open = new Map<string, Connection>();
  /** By machine: how to stop serving its simulated Node. */
  readonly #dismissals = new Map<string, () => void>();

  constructor(env: Environment, wake: Wakers) {
    this.#env = env;
    this.#wake = wake;
    env.clusters.onChange(({ object, after }) => {
      const key = keyOf(object.metadata);
      if (!after || (after.spec?.paused && !this.#open.get(key)?.fleet)) this.#close(key);
    });
  }

  get(cluster: Cluster): Workload | undefined {
    return this.#open.get(keyOf(cluster.metadata));
  }

  /** Connects, or reconnects if the kubeconfig has changed. Undefined while the cluster has none. */
  open(cluster: Cluster, ctx: Context): Workload | undefined {
    const key = keyOf(cluster.metadata);
    const access = workloadAccess(this.#env, cluster);
    if (!access) return this.#open.get(key);
    const revision = revisionOf(access);
    if (this.#open.get(key)?.revision === revision) return this.#open.get(key);

    const client = new KubeClient(connectionTo(access));
    const life = scope({ ...ctx, log: ctx.log.child({ workload: key }) });
    life.signal.addEventListener("abort", () => client[Symbol.dispose]());
    const nodes = new Informer(client, NODES);
    const simulated = new Map<string, string>();
    nodes.onChange(({ object, before, after }) => {
      if (isDeepStrictEqual(essentials(before), essentials(after))) return;
      const machine = simulated.get(object.metadata.name);
      if (machine) this.#wake.one(machine);
      else if (!simulatedNameOf(object.spec?.providerID)) this.#wake.real(cluster);
    });
    nodes.onError(() => this.#wake.all(cluster));
    this.#close(key);
    this.#open.set(key, { client, nodes, revision, life, simulated });
    void nodes.start(life).then(() => this.#wake.all(cluster));
    return this.#open.get(key);
  }

  /** Serves a machine's simulated Node until that machine is forgotten or dismissed. */
  simulate(
    workload: Workload,
    infraMachine: InfraMachine,
    node: NodeDescription,
  ): ReturnType<Fleet["state"]> {
    const connection = workload as Connection;
    const { client, nodes, simulated, life } = connection;
    const fleet =
      connection.fleet ?? new Fleet(client, nodes, (name) => this.#wake.one(simulated.get(name) ?? ""));
    if (!connection.fleet) void fleet.start(life);
    connection.fleet = fleet;
    const [{ name }, key] = [node, keyOf(infraMachine.metadata)];
    simulated.set(name, key);
    this.#dismissals.set(key, () => {
      simulated.delete(name);
      fleet.remove(name);
    });
    fleet.set(node);
    return fleet.state(name);
  }

  dismiss({ metadata }: InfraMachine): void {
    this.forget(keyOf(metadata));
  }

  forget(key: string): void {
    this.#dismissals.get(key)?.();
    this.#dismissals.delete(key);
  }

  #close(key: string): void {
    this.#open.get(key)?.life.abort();
    this.#open.delete(key);
  }
}
