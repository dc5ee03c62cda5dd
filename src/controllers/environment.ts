import {
  CLUSTERS,
  MACHINE_POOLS,
  MACHINES,
  type Cluster,
  type Machine,
  type MachinePool,
} from "../api/core.js";
import { kindsOf, REMEDIATIONS, type Objects, type Remediation } from "../api/kinds.js";
import { CORE } from "../api/names.js";
import { Limiter } from "../base/async.js";
import type { Context } from "../base/context.js";
import { LABEL } from "../base/labels.js";
import type { KubeObject, Resource } from "../base/objects.js";
import type { Variables } from "../base/variables.js";
import { SECRETS, type Secret } from "../kube/builtins.js";
import type { KubeClient } from "../kube/client.js";
import { Informer } from "../kube/informer.js";
import { Inventory } from "../runtime/inventory.js";
import type { ContainerRuntime, EngineInfo } from "../runtime/types.js";

export interface Settings {
  /** The engine network that containers join. */
  network: string;
  /** For Clusters that do not say. */
  podNetwork: "builtin" | "none";
  /** How many containers may be in the making at once. */
  parallelism: number;
  /** Where load balancers publish their API on the engine's host. */
  publishAddress: string;
  /** Reach workload clusters by their ports on this host: from outside the engine there may be no other way. */
  throughHost?: string;
  /** Where proxy settings come from. */
  env: Variables;
  namespace?: string;
  watchFilter?: string;
  /** The id of the management plane that we run in, for containers' labels. */
  plane?: string;
}

const WATCHED = ["clusters", "machines", "machineTemplates", "pools"] as const;

/** What all controllers share: the two outside systems, and one copy of what each holds. */
export class Environment {
  readonly client: KubeClient;
  readonly runtime: ContainerRuntime;
  readonly settings: Settings;
  readonly launches: Limiter;
  readonly inventory: Inventory;
  /** The containers of management planes, if we run in one. */
  readonly planeParts: Inventory | undefined;
  readonly clusters: Informer<Cluster>;
  readonly machines: Informer<Machine>;
  readonly machinePools: Informer<MachinePool>;
  readonly remediations: Informer<Remediation>;
  /** Only those that belong to a Cluster. */
  readonly secrets: Informer<Secret>;
  /** By kind. */
  readonly #infra = new Map<string, Informer<KubeObject>>();
  #engine: EngineInfo | undefined;

  constructor(client: KubeClient, runtime: ContainerRuntime, settings: Settings) {
    const { namespace } = settings;
    this.client = client;
    this.runtime = runtime;
    this.settings = settings;
    this.launches = new Limiter(settings.parallelism);
    this.inventory = new Inventory(runtime, LABEL.cluster);
    // The engine that comes back may have another size.
    this.inventory.onChange((container) => container ?? (this.#engine = undefined));
    this.planeParts = settings.plane ? new Inventory(runtime, LABEL.part) : undefined;
    this.clusters = new Informer(client, CLUSTERS, { namespace });
    this.machines = new Informer(client, MACHINES, { namespace });
    this.machinePools = new Informer(client, MACHINE_POOLS, { namespace });
    this.remediations = new Informer(client, REMEDIATIONS, { namespace });
    for (const kind of WATCHED.flatMap<Resource>(kindsOf))
      this.#infra.set(kind.kind, new Informer(client, kind, { namespace }));
    this.secrets = new Informer(client, SECRETS, { namespace, labelSelector: CORE.clusterName });
  }

  /** The copy of one of our own kinds. */
  infra<T extends KubeObject>({ kind }: Resource<T>): Informer<T> {
    const informer = this.#infra.get(kind);
    if (!informer) throw new Error(`${kind} is not watched`);
    return informer as unknown as Informer<T>;
  }

  /** The copies of both families' kinds in this role. */
  each<R extends (typeof WATCHED)[number]>(role: R): Informer<Objects[R]>[] {
    return kindsOf(role).map((kind) => this.infra(kind));
  }

  async engineInfo(ctx: Context): Promise<EngineInfo> {
    return (this.#engine ??= await this.runtime.info(ctx));
  }

  /** Follows both systems until `ctx` ends. Resolves once every copy is filled, or the engine has failed to answer. */
  async start(ctx: Context): Promise<void> {
    const { inventory, planeParts, clusters, machines, machinePools, secrets } = this;
    const sources = [
      inventory,
      planeParts,
      clusters,
      machines,
      machinePools,
      secrets,
      ...this.#infra.values(),
    ];
    // Not waited for: under upstream's CRDs there is no such kind.
    void this.remediations.start(ctx);
    await Promise.all(sources.flatMap((source) => source?.start(ctx) ?? []));
  }
}
