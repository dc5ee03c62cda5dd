import type { InfraCluster } from "../../api/kinds.js";
import { clusterSettings } from "../../api/settings.js";
import { scope, type Context, type Scope } from "../../base/context.js";
import type { CapdError } from "../../base/errors.js";
import { keyOf, siblingKey } from "../../base/objects.js";
import { CONFIG_MAPS, type ConfigMap } from "../../kube/builtins.js";
import type { KubeClient } from "../../kube/client.js";
import { Informer } from "../../kube/informer.js";
import type { Enqueue } from "../controller.js";

/** The ConfigMaps that hold clusters' HAProxy templates, each under a watch of its own: a cluster may have thousands. */
export class Templates {
  readonly #client: KubeClient;
  readonly #enqueue: Enqueue;
  readonly #watches = new Map<string, { name: string; informer: Informer<ConfigMap>; life: Scope }>();

  constructor(client: KubeClient, enqueue: Enqueue) {
    this.#client = client;
    this.#enqueue = enqueue;
  }

  /** Undefined if the cluster names none. From now on, a change of it enqueues the cluster. */
  of(infraCluster: InfraCluster, ctx: Context): TemplateState | undefined {
    const key = keyOf(infraCluster.metadata);
    const name = clusterSettings(infraCluster.spec).loadBalancer?.customHAProxyConfigTemplateRef?.name;
    if (this.#watches.get(key)?.name !== name) this.forget(key);
    if (!name) return undefined;
    const informer = this.#watches.get(key)?.informer ?? this.#watch(infraCluster, name, ctx);
    const text = informer.get(siblingKey(infraCluster, name))?.data?.value;
    return { name, text, known: informer.synced, error: informer.error };
  }

  forget(key: string): void {
    this.#watches.get(key)?.life.abort();
    this.#watches.delete(key);
  }

  #watch({ metadata }: InfraCluster, name: string, ctx: Context): Informer<ConfigMap> {
    const fieldSelector = `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
    const informer = new Informer(this.#client, CONFIG_MAPS, {
      namespace: metadata.namespace,
      fieldSelector,
    });
    const [life, enqueue] = [scope(ctx), (): void => this.#enqueue(keyOf(metadata))];
    informer.onChange(enqueue);
    informer.onError(enqueue);
    void informer.start(life).then(enqueue);
    this.#watches.set(keyOf(metadata), { name, informer, life });
    return informer;
  }
}

export interface TemplateState {
  /** The ConfigMap's. */
  name: string;
  text?: string;
  /** Whether an absent text means that there is none, and not that it has yet to be read. */
  known: boolean;
  error?: CapdError;
}
