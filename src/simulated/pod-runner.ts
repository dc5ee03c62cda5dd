import { isDeepStrictEqual } from "node:util";
import { timestamp } from "../base/clock.js";
import type { Context } from "../base/context.js";
import { isDeleting, keyOf, sameContent } from "../base/objects.js";
import type { KubeClient } from "../kube/client.js";
import { Informer } from "../kube/informer.js";
import { WorkQueue } from "../kube/queue.js";
import { freeAddresses, hostAddresses } from "./addresses.js";
import { podStatus } from "./pod-status.js";
import { podStep } from "./pod-step.js";
import { addressesOf, hasEnded, isSystemPod, PODS, trimPod, type Pod } from "./pod.js";

const CONCURRENCY = 8;

/** The addresses of each Pod on one Node that has not ended, those included that the server has yet to show. */
type Tenants = Map<string, readonly string[]>;

/** Runs and ends the Pods of the Nodes that it is told to serve. */
export class PodRunner {
  readonly #client: KubeClient;
  readonly #pods: Informer<Pod>;
  readonly #queue = new WorkQueue({
    concurrency: CONCURRENCY,
    reconcile: (key, ctx) => this.#reconcile(key, ctx),
  });
  /** The Pod ranges of each served Node. */
  readonly #served = new Map<string, readonly string[]>();
  /** For every Node, since one may come to be served after its Pods were seen. */
  readonly #tenants = new Map<string, Tenants>();
  readonly #timers = new Map<string, () => void>();

  constructor(client: KubeClient) {
    this.#client = client;
    this.#pods = new Informer(client, PODS, { fieldSelector: "spec.nodeName!=" }, { trim: trimPod });
    this.#pods.onChange(({ before, after }) => {
      if (before && before.metadata.uid !== after?.metadata.uid) this.#forget(before);
      if (after) this.#note(after);
    });
  }

  async run(ctx: Context): Promise<void> {
    await this.#pods.start(ctx);
    await this.#queue.run(ctx);
    for (const cancel of this.#timers.values()) cancel();
  }

  serve(node: string, ranges: readonly string[]): void {
    if (isDeepStrictEqual(this.#served.get(node), ranges)) return;
    this.#served.set(node, ranges);
    for (const key of this.#tenants.get(node)?.keys() ?? []) this.#queue.add(key);
  }

  drop(node: string): void {
    this.#served.delete(node);
  }

  #note(pod: Pod): void {
    const [key, node] = [keyOf(pod.metadata), pod.spec.nodeName];
    const tenants: Tenants = this.#tenants.get(node) ?? new Map();
    this.#tenants.set(node, tenants);
    const [held = [], shown] = [tenants.get(key), addressesOf(pod)];
    tenants.set(key, hasEnded(pod) ? [] : shown.length > 0 ? shown : held);
    if (this.#served.has(node)) this.#queue.add(key);
    if (hasEnded(pod) && held.length > 0) this.#offerAddress(node);
  }

  #forget({ metadata, spec }: Pod): void {
    const key = keyOf(metadata);
    const tenants = this.#tenants.get(spec.nodeName);
    const held = tenants?.get(key) ?? [];
    tenants?.delete(key);
    if (tenants?.size === 0) this.#tenants.delete(spec.nodeName);
    this.#wake(key, undefined);
    if (held.length > 0) this.#offerAddress(spec.nodeName);
  }

  /** An address has come free, for which a Pod may have been waiting. */
  #offerAddress(node: string): void {
    if (!this.#served.has(node)) return;
    for (const [key, held] of this.#tenants.get(node) ?? []) {
      if (held.length === 0 && this.#pods.get(key)?.status.phase === "Pending") this.#queue.add(key);
    }
  }

  #wake(key: string, cancel: (() => void) | undefined): void {
    this.#timers.get(key)?.();
    if (cancel) this.#timers.set(key, cancel);
    else this.#timers.delete(key);
  }

  /** Reserves them before anything is awaited, so that no two Pods get the same. */
  #addressesFor(pod: Pod, ranges: readonly string[]): readonly string[] {
    if (hasEnded(pod) || isDeleting(pod) || isSystemPod(pod)) return addressesOf(pod);
    if (pod.spec.hostNetwork) return hostAddresses(ranges);
    const key = keyOf(pod.metadata);
    const tenants = this.#tenants.get(pod.spec.nodeName);
    if (tenants?.get(key)?.length === 0)
      tenants.set(key, freeAddresses(ranges, new Set([...tenants.values()].flat())));
    return tenants?.get(key) ?? [];
  }

  async #reconcile(key: string, ctx: Context): Promise<void> {
    const pod = this.#pods.get(key);
    const ranges = pod && this.#served.get(pod.spec.nodeName);
    if (!pod || !ranges) return;
    const podAddresses = this.#addressesFor(pod, ranges);
    const step = podStep(pod, pod.spec.hostNetwork || podAddresses.length > 0, ctx.clock.now());
    if (step.kind === "delete") await this.#client.deleteAtOnce(PODS, pod, ctx);
    if (step.kind !== "report") return;

    const { stage, againInMs } = step;
    this.#wake(key, againInMs ? ctx.clock.after(againInMs, () => this.#queue.add(key)) : undefined);
    const placement = { hostAddresses: hostAddresses(ranges), podAddresses };
    const status = podStatus(pod, stage, placement, timestamp(ctx.clock));
    if (sameContent(status, pod.status)) return;
    const first = { hostIP: placement.hostAddresses[0], podIP: podAddresses[0] };
    await this.#client.patchStatus(PODS, pod, { ...status, ...first }, ctx);
  }
}
