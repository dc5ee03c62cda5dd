import { microTimestamp } from "../base/clock.js";
import { scope, type Context } from "../base/context.js";
import { CapdError, ignoring } from "../base/errors.js";
import { referenceTo, type OwnerReference } from "../base/objects.js";
import { LEASES, type Lease, type Node } from "../kube/builtins.js";
import type { KubeClient } from "../kube/client.js";
import { WorkQueue } from "../kube/queue.js";

/** A kubelet's own figures. */
const RENEW_MS = 10_000;
const LEASE_SECONDS = 40;

/** Renewals are most of what a large cluster's servers do, so beyond this many Nodes each renews less often. */
const NODES_AT_FULL_RATE = 200;
/** As a multiple of the interval. A Node counts as lost after four, or five from Kubernetes 1.32. */
const SLOWEST = 2.5;

const CONCURRENCY = 16;
/** Its multiples, modulo 1, lie evenly apart however many are taken. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

interface Beat {
  owner: OwnerReference;
  /** Whether the Lease is known to exist and to be this Node's. */
  written: boolean;
  cancel?(): void;
}

/** Renews Nodes' Leases, each at its own moment of the interval. The queue is its own, so nothing else delays it. */
export class Heartbeats {
  readonly #client: KubeClient;
  readonly #renewMs: number;
  readonly #beats = new Map<string, Beat>();
  readonly #queue = new WorkQueue({
    concurrency: CONCURRENCY,
    reconcile: (name, ctx) => this.#renew(name, ctx),
  });
  #added = 0;
  #quietUntil = 0;

  constructor(client: KubeClient, renewMs = RENEW_MS) {
    this.#client = client;
    this.#renewMs = renewMs;
  }

  async run(ctx: Context): Promise<void> {
    await this.#queue.run(ctx);
    for (const name of this.#beats.keys()) this.drop(name);
  }

  /** The first renewal is at once, since the Lease may be about to run out. */
  serve(node: Node, { clock }: Context): void {
    const { name, uid } = node.metadata;
    if (this.#beats.get(name)?.owner.uid === uid) return;
    this.drop(name);
    const beat: Beat = { owner: referenceTo(node), written: false };
    this.#beats.set(name, beat);
    const phase = (this.#added++ * GOLDEN_RATIO) % 1;
    const tick = (): void => {
      const interval = this.#renewMs * (this.#beats.size > NODES_AT_FULL_RATE ? SLOWEST : 1);
      const moment = Math.floor(phase * interval);
      this.#queue.add(name);
      // To the next such moment that is not close by: a timer may fire a little early.
      const wait = interval - ((clock.now() - moment) % interval);
      beat.cancel = clock.after(wait < interval / 10 ? wait + interval : wait, tick);
    };
    tick();
  }

  drop(name: string): void {
    this.#beats.get(name)?.cancel?.();
    this.#beats.delete(name);
  }

  /** A failure waits for the next turn: quick retries for every Node would flood a server that is coming back. */
  async #renew(name: string, ctx: Context): Promise<void> {
    const beat = this.#beats.get(name);
    if (!beat) return;
    const error = (): Error => new CapdError("Timeout", "the API server did not answer in time");
    using limited = scope(ctx, { ms: RENEW_MS, error });
    try {
      await this.#write(beat, limited);
    } catch (err) {
      if (ctx.signal.aborted || ctx.clock.now() < this.#quietUntil) return;
      this.#quietUntil = ctx.clock.now() + LEASE_SECONDS * 1000;
      ctx.log.warn({ err }, "cannot renew the Lease of a simulated Node");
    }
  }

  async #write(beat: Beat, ctx: Context): Promise<void> {
    const { name } = beat.owner;
    const renewTime = microTimestamp(ctx.clock);
    const lease: Lease = {
      apiVersion: LEASES.apiVersion,
      kind: LEASES.kind,
      metadata: { name, namespace: "kube-node-lease", ownerReferences: [beat.owner] },
      spec: { holderIdentity: name, leaseDurationSeconds: LEASE_SECONDS, renewTime },
    };
    // A patch costs the server less than an apply, but cannot create.
    const patched =
      beat.written &&
      (await this.#client.patch(LEASES, lease, { spec: { renewTime } }, ctx).catch(ignoring("NotFound")));
    if (!patched) await this.#client.apply(LEASES, lease, ctx);
    beat.written = true;
  }
}
