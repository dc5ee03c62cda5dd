import { isInitialized } from "../../api/cluster-facts.js";
import { onAbort, type Context } from "../../base/context.js";
import { keyOf, type KubeObject, type Resource } from "../../base/objects.js";
import type { Selection } from "../../kube/client.js";
import { Informer, type InformerOptions } from "../../kube/informer.js";
import type { ClusterScope } from "../cluster/observe.js";
import type { Enqueue } from "../controller.js";
import type { Environment } from "../environment.js";
import { Operations } from "../operations.js";
import { ClusterCache, type Connection } from "./connection.js";

export interface WatchOptions<T> extends InformerOptions<T> {
  selection?: Selection;
  /** Whether a change is worth a reconcile. By default each is. */
  matters?(before: T | undefined, after: T | undefined): boolean;
}

/** A connection to one workload cluster, with the watches and the work that end with it. */
export interface Watch extends Connection {
  readonly operations: Operations;
  /** Starts to follow a kind, at the first call for it. Undefined until its first listing. */
  informer<T extends KubeObject>(resource: Resource<T>, options?: WatchOptions<T>): Informer<T> | undefined;
}

/** What one part of the cluster controller follows in workload clusters. Any news enqueues the infra cluster. */
export class Watches {
  readonly #open: ClusterCache<Watch>;
  /** By infra cluster: the work of its closed watches. */
  readonly #ending = new Map<string, Promise<unknown>>();

  constructor(env: Environment, enqueue: Enqueue) {
    this.#open = new ClusterCache(env, (connection, _, key) =>
      this.#watch(connection, key, () => enqueue(key)),
    );
  }

  /** Undefined until the cluster has an API. */
  of({ infraCluster, cluster }: ClusterScope, ctx: Context): Watch | undefined {
    return isInitialized(cluster)
      ? this.#open.tryOpen(keyOf(infraCluster.metadata), cluster, ctx)
      : undefined;
  }

  /** Ends the infra cluster's watches and work, and leaves what that work has made. */
  forget(key: string): void {
    this.#open.close(key);
  }

  /** Resolves when the work that was ended has come to rest: that of one infra cluster, or of all. */
  async settled(key?: string): Promise<void> {
    await Promise.all(key ? [this.#ending.get(key) ?? Promise.resolve()] : this.#ending.values());
  }

  #watch(connection: Connection, key: string, enqueue: () => void): Watch {
    const operations = new Operations(enqueue);
    const informers = new Map<object, unknown>();
    onAbort(connection.life.signal, () => {
      const ending: Promise<unknown> = Promise.all([this.#ending.get(key), operations.settled()]).then(
        () => this.#ending.get(key) === ending && this.#ending.delete(key),
      );
      this.#ending.set(key, ending);
    });
    const start = <T extends KubeObject>(resource: Resource<T>, options: WatchOptions<T>): Informer<T> => {
      const informer = new Informer(connection.client, resource, options.selection, options);
      informer.onChange(({ before, after }) => (options.matters?.(before, after) ?? true) && enqueue());
      void informer.start(connection.life).then(enqueue);
      informers.set(resource, informer);
      return informer;
    };
    return {
      ...connection,
      operations,
      informer<T extends KubeObject>(resource: Resource<T>, options: WatchOptions<T> = {}) {
        const informer = (informers.get(resource) as Informer<T> | undefined) ?? start(resource, options);
        return informer.synced ? informer : undefined;
      },
    };
  }
}
