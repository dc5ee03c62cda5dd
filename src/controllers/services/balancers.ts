import { isInitialized } from "../../api/cluster-facts.js";
import type { Cluster } from "../../api/core.js";
import type { InfraCluster } from "../../api/kinds.js";
import { isServiceBalancerOf } from "../../api/ownership.js";
import { clusterSettings } from "../../api/settings.js";
import { scope, type Context, type Scope } from "../../base/context.js";
import { explain } from "../../base/errors.js";
import { LABEL } from "../../base/labels.js";
import { keyOf } from "../../base/objects.js";
import { SERVICES, type Service } from "../../kube/builtins.js";
import { KubeClient } from "../../kube/client.js";
import { Informer } from "../../kube/informer.js";
import { connectionTo } from "../../kube/kubeconfig.js";
import { publishedBy } from "../cluster/observe.js";
import type { Environment } from "../environment.js";
import { Operations } from "../operations.js";
import { identityOf } from "../relations.js";
import { revisionOf, workloadAccess } from "../workload/connections.js";
import { isServedElsewhere, planFor, wantsBalancer } from "./plan.js";
import { tasksFor, type Served } from "./tasks.js";

type Entry = NonNullable<NonNullable<InfraCluster["status"]>["services"]>[number];

interface Watch {
  revision: string;
  life: Scope;
  client: KubeClient;
  services: Informer<Service>;
  /** By Service. */
  operations: Operations;
  /** The Services that it has operations for. */
  known: Set<string>;
}

/** The load balancers of Services, for each infra cluster that has `loadBalancer.services`. */
export class ServiceBalancers {
  readonly #env: Environment;
  readonly #wake: (key: string) => void;
  readonly #watches = new Map<string, Watch>();
  /** By infra cluster: the work of its closed watches. */
  readonly #ending = new Map<string, Promise<unknown>>();

  constructor(env: Environment, wake: (key: string) => void) {
    this.#env = env;
    this.#wake = wake;
  }

  /** Takes the next step for each Service. The result is `status.services`: undefined while that is not known. */
  follow(infraCluster: InfraCluster, cluster: Cluster, ctx: Context): Entry[] | null | undefined {
    const env = this.#env;
    const enabled = clusterSettings(infraCluster.spec).loadBalancer?.services;
    const containers = new Map(
      env.inventory
        .list()
        .filter((container) => isServiceBalancerOf(infraCluster, container))
        .map((container) => [container.labels[LABEL.service] ?? "", container]),
    );
    if (!enabled && containers.size === 0) {
      this.forget(keyOf(infraCluster.metadata));
      return null;
    }
    const identity = identityOf(env, cluster, infraCluster);
    const watch = this.#open(keyOf(infraCluster.metadata), cluster, ctx);
    if (!identity || !watch?.services.synced) return undefined;

    const wanting = enabled ? watch.services.list().filter(wantsBalancer) : [];
    const keys = [...wanting.map(({ metadata }) => keyOf(metadata)), ...containers.keys(), ...watch.known];
    const entries = [...new Set(keys)].toSorted().flatMap((key) => {
      const [service, container] = [watch.services.get(key), containers.get(key)];
      const ours = enabled && service && wantsBalancer(service) && !isServedElsewhere(service, container);
      const plan = ours ? planFor(service) : undefined;
      const { client } = watch;
      return this.#step(watch, { infraCluster, cluster, identity, client, key, service, container, plan });
    });
    return entries.length > 0 ? entries : null;
  }

  /** Ends its watch and its work, and leaves its containers. */
  forget(key: string): void {
    const watch = this.#watches.get(key);
    if (!watch) return;
    this.#watches.delete(key);
    watch.life.abort();
    const ending = Promise.all([this.#ending.get(key), watch.operations.settled()]).then(
      () => this.#ending.get(key) === ending && this.#ending.delete(key),
    ) as Promise<unknown>;
    this.#ending.set(key, ending);
  }

  /** Resolves when the work that was ended has come to rest: that of one infra cluster, or of all. */
  async settled(key?: string): Promise<void> {
    for (const each of key ? [key] : this.#watches.keys()) this.forget(each);
    await Promise.all(key ? [this.#ending.get(key) ?? Promise.resolve()] : this.#ending.values());
  }

  #step({ operations, known, life }: Watch, served: Served): Entry[] {
    const { key, service, container, plan } = served;
    const tasks = tasksFor(this.#env, served);
    // A container may go again in the same way, so the result of making one is never relied on.
    const lasting = ["warn", "configure", "address"];
    const task = tasks.find((each) => !lasting.includes(each.name) || !operations.result(key, each));
    operations.stopAllBut(key, task ? [task.name] : []);
    const error = task && operations.run(key, task, life).error;
    known.add(key);
    if (!plan && !task) {
      operations.forget(key);
      known.delete(key);
    }
    if (!plan || !service) return [];
    const { name, namespace = "" } = service.metadata;
    const serving = container?.state === "running" && plan.ports.length > 0 ? container : undefined;
    const problem = [plan.problem, error && error.code !== "Conflict" && explain(error)]
      .filter(Boolean)
      .join(" ");
    const address = serving?.addresses[plan.family];
    return [
      { name, namespace, address, ports: serving && publishedBy(serving), problem: problem || undefined },
    ];
  }

  #open(key: string, cluster: Cluster, ctx: Context): Watch | undefined {
    if (!isInitialized(cluster)) return undefined;
    const access = workloadAccess(this.#env, cluster);
    if (!access) return this.#watches.get(key);
    const revision = revisionOf(access);
    if (this.#watches.get(key)?.revision === revision) return this.#watches.get(key);
    this.forget(key);
    const wake = (): void => this.#wake(key);
    const client = new KubeClient(connectionTo(access));
    const life = scope(ctx);
    life.signal.addEventListener("abort", () => client[Symbol.dispose]());
    const services = new Informer(client, SERVICES);
    services.onChange(({ before, after }) => {
      if ([before, after].some((service) => service?.spec?.type === "LoadBalancer")) wake();
    });
    void services.start(life).then(wake);
    const watch = {
      revision,
      life,
      client,
      services,
      operations: new Operations(wake),
      known: new Set<string>(),
    };
    this.#watches.set(key, watch);
    return watch;
  }
}
