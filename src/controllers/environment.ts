import { CLUSTERS, MACHINES, type Cluster, type Machine } from "../api/core.js";
import * as kinds from "../api/kinds.js";
import { CORE } from "../api/names.js";
import { Limiter } from "../base/async.js";
import type { Context } from "../base/context.js";
import type { Variables } from "../base/variables.js";
import { SECRETS, type Secret } from "../kube/builtins.js";
import type { KubeClient } from "../kube/client.js";
import { Informer } from "../kube/informer.js";
import { Inventory } from "../runtime/inventory.js";
import { LABEL } from "../base/labels.js";
import type { ContainerRuntime } from "../runtime/types.js";

export interface Settings {
  /** The engine network that containers join. */
  network: string;
  /** For Clusters that do not say. */
  podNetwork: "builtin" | "none";
  /** How many containers may be in the making at once. */
  parallelism: number;
  /** Reach workload clusters by their published ports: from the engine's host there may be no other way. */
  throughLoopback: boolean;
  /** Where proxy settings come from. */
  env: Variables;
  namespace?: string;
  watchFilter?: string;
  /** The id of the management plane that we run in, for containers' labels. */
  plane?: string;
}

/** What all controllers share: the two outside systems, and one copy of what each holds. */
export class Environment {
  readonly client: KubeClient;
  readonly runtime: ContainerRuntime;
  readonly settings: Settings;
  readonly launches: Limiter;
  readonly inventory: Inventory;
  readonly clusters: Informer<Cluster>;
  readonly machines: Informer<Machine>;
  readonly dockerClusters: Informer<kinds.DockerCluster>;
  readonly dockerMachines: Informer<kinds.DockerMachine>;
  readonly machineTemplates: Informer<kinds.DockerMachineTemplate>;
  /** Only those that belong to a Cluster. */
  readonly secrets: Informer<Secret>;

  constructor(client: KubeClient, runtime: ContainerRuntime, settings: Settings) {
    const { namespace } = settings;
    this.client = client;
    this.runtime = runtime;
    this.settings = settings;
    this.launches = new Limiter(settings.parallelism);
    this.inventory = new Inventory(runtime, LABEL.cluster);
    this.clusters = new Informer(client, CLUSTERS, { namespace });
    this.machines = new Informer(client, MACHINES, { namespace });
    this.dockerClusters = new Informer(client, kinds.DOCKER_CLUSTERS, { namespace });
    this.dockerMachines = new Informer(client, kinds.DOCKER_MACHINES, { namespace });
    this.machineTemplates = new Informer(client, kinds.DOCKER_MACHINE_TEMPLATES, { namespace });
    this.secrets = new Informer(client, SECRETS, { namespace, labelSelector: CORE.clusterName });
  }

  /** Follows both systems until `ctx` ends. Resolves once every copy is filled, or the engine has failed to answer. */
  async start(ctx: Context): Promise<void> {
    const { inventory, clusters, machines, dockerClusters, dockerMachines, machineTemplates, secrets } = this;
    const sources = [
      inventory,
      clusters,
      machines,
      dockerClusters,
      dockerMachines,
      machineTemplates,
      secrets,
    ];
    await Promise.all(sources.map((source) => source.start(ctx)));
  }
}

export interface Controller {
  readonly kind: string;
  /** The keys of all its objects, for a resync. */
  keys(): string[];
  /** Decides from the present state and never waits: what takes time runs beside it as an operation. */
  reconcile(key: string, ctx: Context): Promise<void>;
  /** Resolves when the operations that it started have ended. Their context must have ended first. */
  settled?(): Promise<void>;
}

/** `wake` queues the object with that key for a reconcile. */
export type ControllerFactory = (env: Environment, wake: (key: string) => void) => Controller;
