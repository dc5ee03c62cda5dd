import { isInitialized } from "../../api/cluster-facts.js";
import type { InfraCluster } from "../../api/kinds.js";
import { isServiceBalancerOf } from "../../api/ownership.js";
import { clusterSettings } from "../../api/settings.js";
import { onAbort, type Context } from "../../base/context.js";
import { explain } from "../../base/errors.js";
import { LABEL } from "../../base/labels.js";
import { keyOf } from "../../base/objects.js";
import { SERVICES, type Service } from "../../kube/builtins.js";
import { Informer } from "../../kube/informer.js";
import { publishedBy, type ClusterScope } from "../cluster/observe.js";
import type { Enqueue } from "../controller.js";
import type { Environment } from "../environment.js";
import { Operations } from "../operations.js";
import { identityOf } from "../relations.js";
import { ClusterCache, type Connection } from "../workload/connection.js";
import { isServedElsewhere, planFor, wantsBalancer } from "./plan.js";
import { tasksFor, type ServiceScope } from "./tasks.js";

type Entry = NonNullable<NonNullable<InfraCluster["status"]>["services"]>[number];

interface Watch extends Connection {
  services: Informer<Service>;
  /** By Service. */
  operations: Operations;
  /** The Services that it has operations for. */
  known: Set<string>;
}

/** The load balancers of Services, for each infra cluster that has `loadBalancer.services`. */
export class ServiceBalancers {
  readonly #watches: ClusterCache<Watch>;
  /** By infra cluster: the work of its closed watches. */
  readonly #ending = new Map<string, Promise<unknown>>();

  constructor(env: Environment, enqueue: Enqueue) {
    this.#watches = new ClusterCache(env, (connection, _, key) =>
      this.#watch(connection, key, () => enqueue(key)),
    );
  }

  /** Takes the next step for each Service. The result is `status.services`: undefined while that is not known. */
  follow(scope: ClusterScope, ctx: Context): Entry[] | null | undefined {
    const { env, infraCluster, cluster } = scope;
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
    const watch = isInitialized(cluster)
      ? this.#watches.tryOpen(keyOf(infraCluster.metadata), cluster, ctx)
      : undefined;
    if (!identity || !watch?.services.synced) return undefined;

    const wanting = enabled ? watch.services.list().filter(wantsBalancer) : [];
    const keys = [...wanting.map(({ metadata }) => keyOf(metadata)), ...containers.keys(), ...watch.known];
    const entries = [...new Set(keys)].toSorted().flatMap((key) => {
      const [service, container] = [watch.services.get(key), containers.get(key)];
      const ours = enabled && service && wantsBalancer(service) && !isServedElsewhere(service, container);
      const plan = ours ? planFor(service) : undefined;
      const { client } = watch;
      return this.#step(watch, { ...scope, identity, client, key, service, container, plan });
    });
    return entries.length > 0 ? entries : null;
  }

  /** Ends its watch and its work, and leaves its containers. */
  forget(key: string): void {
    this.#watches.close(key);
  }

  /** Resolves when the work that was ended has come to rest: that of one infra cluster, or of all. */
  async settled(key?: string): Promise<void> {
    await Promise.all(key ? [this.#ending.get(key) ?? Promise.resolve()] : this.#ending.values());
  }

  #step({ operations, known, life }: Watch, scope: ServiceScope): Entry[] {
    const { key, service, container, plan } = scope;
    const tasks = tasksFor(scope);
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

  #watch(connection: Connection, key: string, enqueue: () => void): Watch {
    const [services, operations] = [new Informer(connection.client, SERVICES), new Operations(enqueue)];
    services.onChange(({ before, after }) => {
      if ([before, after].some((service) => service?.spec?.type === "LoadBalancer")) enqueue();
    });
    void services.start(connection.life).then(enqueue);
    onAbort(connection.life.signal, () => {
      const ending: Promise<unknown> = Promise.all([this.#ending.get(key), operations.settled()]).then(
        () => this.#ending.get(key) === ending && this.#ending.delete(key),
      );
      this.#ending.set(key, ending);
    });
    return { ...connection, services, operations, known: new Set() };
  }
}
