import { isDeepStrictEqual } from "node:util";
import type { Cluster } from "../../api/core.js";
import type { InfraMachine } from "../../api/kinds.js";
import { containerNameOf, simulatedNameOf } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { keyOf } from "../../base/objects.js";
import { PUBLISHED, RESOURCE_SLICES, type ResourceSlice } from "../../devices/objects.js";
import { NODES, type Node } from "../../kube/builtins.js";
import { Informer } from "../../kube/informer.js";
import { builtinCondition, isReady } from "../../kube/pods.js";
import { Fleet, type NodeDescription, type NodeState } from "../../simulated/fleet.js";
import type { Environment } from "../environment.js";
import { ClusterCache, type Connection } from "./connection.js";

export interface WorkloadCluster extends Connection {
  readonly nodes: Informer<Node>;
  /** Made for the first simulated machine. */
  fleet?: Fleet;
  /** The keys of its simulated machines, by their Nodes' names. */
  readonly simulated: Map<string, string>;
  /** Made for the first machine with devices. `machines` are their keys, by their Nodes' names. */
  devices?: { slices: Informer<ResourceSlice>; machines: Map<string, string> };
}

/** The machine's Node: by its providerID, or by name while the Node has none. */
export function nodeOf({ nodes }: WorkloadCluster, { spec }: InfraMachine): Node | undefined {
  const providerID = spec?.providerID;
  const simulated = simulatedNameOf(providerID);
  const named = nodes.get(simulated ?? containerNameOf(providerID) ?? "");
  if (!providerID || named?.spec?.providerID === providerID) return named;
  return simulated ? undefined : (nodes.list().find((node) => node.spec?.providerID === providerID) ?? named);
}

/** The Node's condition `Ready`, if that is true. */
export function readinessOf(node: Node | undefined): { lastTransitionTime?: string } | undefined {
  return isReady(node) ? builtinCondition(node, "Ready") : undefined;
}

/** What machines act on. The rest of a Node changes with every heartbeat. */
function essentials(node: Node | undefined): unknown {
  return [node?.spec, node?.status?.capacity, builtinCondition(node, "Ready")?.status];
}

/** Whom a change in a cluster concerns. */
export interface Enqueuers {
  all(cluster: Cluster): void;
  /** The machines that have containers. */
  real(cluster: Cluster): void;
  one(key: string): void;
}

/** One watch of Nodes for each workload cluster that a machine has joined, and its simulated Nodes. */
export class WorkloadClusters {
  readonly #enqueue: Enqueuers;
  readonly #cache: ClusterCache<WorkloadCluster>;
  /** By machine: how to stop serving its simulated Node. */
  readonly #removals = new Map<string, () => void>();

  constructor(env: Environment, enqueue: Enqueuers) {
    this.#enqueue = enqueue;
    this.#cache = new ClusterCache(env, (connection, cluster) => this.#watch(connection, cluster));
    env.clusters.onChange(({ object, after }) => {
      if (!after || (after.spec?.paused && !this.get(after)?.fleet))
        this.#cache.close(keyOf(object.metadata));
    });
  }

  get(cluster: Cluster): WorkloadCluster | undefined {
    return this.#cache.get(keyOf(cluster.metadata));
  }

  open(cluster: Cluster, ctx: Context): WorkloadCluster | undefined {
    return this.#cache.open(keyOf(cluster.metadata), cluster, ctx);
  }

  tryOpen(cluster: Cluster, ctx: Context): WorkloadCluster | undefined {
    return this.#cache.tryOpen(keyOf(cluster.metadata), cluster, ctx);
  }

  /** Serves the simulated Node of the machine with that key, until that machine is forgotten. */
  simulate(workload: WorkloadCluster, key: string, node: NodeDescription): NodeState {
    const { client, nodes, simulated, life } = workload;
    const fleet =
      workload.fleet ?? new Fleet(client, nodes, (name) => this.#enqueue.one(simulated.get(name) ?? ""));
    if (!workload.fleet) void fleet.start(life);
    workload.fleet = fleet;
    const { name } = node;
    simulated.set(name, key);
    this.#removals.set(key, () => {
      simulated.delete(name);
      fleet.remove(name);
    });
    fleet.set(node);
    return fleet.state(name);
  }

  /** Our ResourceSlices in the cluster. A change of that Node's enqueues the machine with that key. */
  slicesOf(workload: WorkloadCluster, node: string, key: string): Informer<ResourceSlice> {
    workload.devices ??= this.#watchSlices(workload);
    workload.devices.machines.set(node, key);
    return workload.devices.slices;
  }

  forget(key: string): void {
    this.#removals.get(key)?.();
    this.#removals.delete(key);
  }

  #watchSlices({ client, nodes, life }: WorkloadCluster): NonNullable<WorkloadCluster["devices"]> {
    const trim = (slice: ResourceSlice): ResourceSlice => ({
      ...slice,
      spec: { ...slice.spec, devices: [] },
    });
    const slices = new Informer(client, RESOURCE_SLICES, { labelSelector: PUBLISHED }, { trim });
    const machines = new Map<string, string>();
    const enqueueAll = (): void => machines.forEach((key) => this.#enqueue.one(key));
    slices.onChange(({ object }) => this.#enqueue.one(machines.get(object.spec.nodeName ?? "") ?? ""));
    slices.onError(enqueueAll);
    nodes.onChange(({ object, after }) => after ?? machines.delete(object.metadata.name));
    void slices.start(life).then(enqueueAll);
    return { slices, machines };
  }

  #watch(connection: Connection, cluster: Cluster): WorkloadCluster {
    const nodes = new Informer(connection.client, NODES);
    const simulated = new Map<string, string>();
    nodes.onChange(({ object, before, after }) => {
      if (isDeepStrictEqual(essentials(before), essentials(after))) return;
      const machine = simulated.get(object.metadata.name);
      if (machine) this.#enqueue.one(machine);
      else if (!simulatedNameOf(object.spec?.providerID)) this.#enqueue.real(cluster);
    });
    nodes.onError(() => this.#enqueue.all(cluster));
    void nodes.start(connection.life).then(() => this.#enqueue.all(cluster));
    return { ...connection, nodes, simulated };
  }
}
