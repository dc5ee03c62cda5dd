import type { Context } from "../base/context.js";
import { CapdError, hasCode, messageOf, toCapdError } from "../base/errors.js";
import { isDeleting, keyOf, ownerOf, resource, type KubeObject, type Resource } from "../base/objects.js";
import type { KubeClient } from "../kube/client.js";
import { Informer } from "../kube/informer.js";
import { WorkQueue } from "../kube/queue.js";
import { steeredAway, type Steerable } from "./affinity.js";
import { SYSTEM_NAMESPACE } from "./names.js";

interface PodOwner extends KubeObject {
  spec: { replicas?: number; template: { spec: Steerable } };
  status?: { observedGeneration?: number };
}

const DEPLOYMENTS = resource<PodOwner>("apps/v1", "Deployment");
const REPLICA_SETS = resource<PodOwner>("apps/v1", "ReplicaSet");
const PODS = resource<KubeObject & { spec: Steerable }>("v1", "Pod");
const SYSTEM = { namespace: SYSTEM_NAMESPACE };

/** Keeps the Pods of kube-system's Deployments off simulated Nodes, by a node affinity. */
export class SystemGuard {
  readonly #client: KubeClient;
  readonly #changed: () => void;
  readonly #deployments: Informer<PodOwner>;
  readonly #queue = new WorkQueue({ concurrency: 2, reconcile: (key, ctx) => this.#reconcile(key, ctx) });
  /** The Deployments that are yet to be dealt with, and why the last try failed. */
  readonly #open = new Map<string, CapdError | undefined>();
  #active = false;

  /** `changed` is called when `holds` turns true, and when `error` may have changed. */
  constructor(client: KubeClient, changed: () => void) {
    this.#client = client;
    this.#changed = changed;
    this.#deployments = new Informer(client, DEPLOYMENTS, SYSTEM);
    this.#deployments.onError(changed);
    this.#deployments.onChange(({ object, before, after }) => {
      const { uid, generation } = after?.metadata ?? {};
      if (before?.metadata.uid === uid && before?.metadata.generation === generation) return;
      const key = keyOf(object.metadata);
      this.#open.set(key, this.#open.get(key));
      this.#queue.add(key);
    });
  }

  /** Whether a Node may register now. */
  get holds(): boolean {
    return this.#deployments.synced && this.#open.size === 0;
  }

  get error(): CapdError | undefined {
    return [...this.#open.values()].find(Boolean) ?? this.#deployments.error;
  }

  /** While it is not active it writes nothing, and leaves what it has written. */
  setActive(active: boolean): void {
    if (active && !this.#active) for (const key of this.#open.keys()) this.#queue.add(key);
    this.#active = active;
  }

  async run(ctx: Context): Promise<void> {
    await this.#deployments.start(ctx);
    this.#changed();
    await this.#queue.run(ctx);
  }

  async #reconcile(key: string, ctx: Context): Promise<void> {
    if (!this.#active) return;
    const deployment = this.#deployments.get(key);
    try {
      if (deployment && !isDeleting(deployment)) await this.#guard(deployment, ctx);
    } catch (cause) {
      if (ctx.signal.aborted || hasCode(cause, "Conflict", "NotFound")) throw cause;
      const message = `cannot keep the Deployment ${key} off simulated Nodes: ${messageOf(cause)}`;
      const remedy = "Let capd add a node affinity to it and to its ReplicaSets.";
      this.#open.set(key, new CapdError(toCapdError(cause).code, message, { remedy, cause }));
      this.#changed();
      throw cause;
    }
    // If it has changed meanwhile, it may need more.
    if (this.#deployments.get(key) !== deployment) return this.#queue.add(key);
    this.#open.delete(key);
    this.#changed();
  }

  /**
   * The Deployment alone is not enough: until its rollout ends, which may be never, an older ReplicaSet makes Pods
   * without the affinity, and those that already wait for a Node would take the first simulated one.
   */
  async #guard(deployment: PodOwner, ctx: Context): Promise<void> {
    await this.#steer(DEPLOYMENTS, deployment, ctx);
    const sets = (await this.#client.list(REPLICA_SETS, SYSTEM, ctx)).items.filter(
      (set) => ownerOf(set, DEPLOYMENTS)?.uid === deployment.metadata.uid && set.spec.replicas !== 0,
    );
    for (const set of sets) {
      const { metadata, status } = await this.#steer(REPLICA_SETS, set, ctx);
      if (status?.observedGeneration !== metadata.generation)
        throw new CapdError(
          "Conflict",
          `the controller of the ReplicaSet ${metadata.name} has yet to see it`,
        );
    }
    const unbound = await this.#client.list(PODS, { ...SYSTEM, fieldSelector: "spec.nodeName=" }, ctx);
    for (const pod of unbound.items) {
      const owned = sets.some(({ metadata }) => metadata.uid === ownerOf(pod, REPLICA_SETS)?.uid);
      if (owned && steeredAway(pod.spec) && !isDeleting(pod))
        await this.#client.delete(PODS, pod.metadata, ctx, pod.metadata.resourceVersion);
    }
  }

  async #steer(kind: Resource<PodOwner>, owner: PodOwner, ctx: Context): Promise<PodOwner> {
    const spec = steeredAway(owner.spec.template.spec);
    return spec ? this.#client.patch(kind, owner, { spec: { template: { spec } } }, ctx) : owner;
  }
}
