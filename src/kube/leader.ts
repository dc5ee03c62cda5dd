import { microTimestamp } from "../base/clock.js";
import { pause, scope, sleep, uninterruptible, type Context } from "../base/context.js";
import { formatDuration } from "../base/duration.js";
import { CapdError, ignoring } from "../base/errors.js";
import type { ObjectName } from "../base/objects.js";
import { LEASES, type Lease } from "./builtins.js";
import type { KubeClient } from "./client.js";

export interface Election {
  lease: ObjectName;
  identity: string;
  /** How long others wait for a holder that has gone quiet. */
  leaseMs: number;
  /** How long a holder goes on without a renewal. Shorter than the above, so that two never lead at once. */
  renewDeadlineMs: number;
  retryMs: number;
}

/**
 * Waits to hold the Lease, runs `lead`, and gives the Lease up when that returns. If the Lease is lost,
 * `lead`'s context ends and this rejects.
 */
export async function whileLeading(
  client: KubeClient,
  election: Election,
  lead: (ctx: Context) => Promise<void>,
  ctx: Context,
): Promise<void> {
  const candidate = new Candidate(client, election);
  while (!(await candidate.claim(ctx))) await sleep(election.retryMs, ctx);
  ctx.log.info({ identity: election.identity }, "leading");

  using term = scope(ctx);
  const lost = new CapdError("ApiUnavailable", `lost the leader's Lease ${election.lease.name}`);
  const renewing = (async (): Promise<void> => {
    const setDeadline = (): (() => void) =>
      ctx.clock.after(candidate.remainingMs(ctx), () => term.abort(lost));
    let cancel = setDeadline();
    for (await pause(election.retryMs, term); !term.signal.aborted; await pause(election.retryMs, term)) {
      if (!(await candidate.claim(term))) continue;
      cancel();
      cancel = setDeadline();
    }
    cancel();
  })();
  try {
    await lead(term);
  } finally {
    term.abort();
    await renewing;
    await candidate.release(ctx);
  }
  if (term.signal.reason === lost) throw lost;
}

class Candidate {
  readonly #client: KubeClient;
  readonly #election: Election;
  /** When the Lease last changed, by our own clock: the holder's may differ. */
  #seen: { version: string | undefined; at: number } | undefined;
  /** When we sent the last write that succeeded. Others may have seen it from then on, however late its answer came. */
  #renewedAt = 0;

  constructor(client: KubeClient, election: Election) {
    this.#client = client;
    this.#election = election;
  }

  /** Takes or renews the Lease. Never rejects. */
  async claim(ctx: Context): Promise<boolean> {
    try {
      return (await this.#claim(ctx).catch(ignoring("Conflict"))) ?? false;
    } catch (error) {
      if (!ctx.signal.aborted) ctx.log.warn({ err: error }, "cannot take or renew the leader's Lease");
      return false;
    }
  }

  /** How long we may lead with no further renewal. */
  remainingMs(ctx: Context): number {
    return Math.max(0, this.#renewedAt + this.#election.renewDeadlineMs - ctx.clock.now());
  }

  /** Lets the next leader begin at once. If this fails, it begins when the Lease runs out. */
  async release(ctx: Context): Promise<void> {
    using brief = scope(uninterruptible(ctx), {
      ms: 2000,
      error: () => new CapdError("Timeout", "no answer"),
    });
    try {
      const lease = await this.#client.get(LEASES, this.#election.lease, brief);
      if (lease?.spec?.holderIdentity !== this.#election.identity) return;
      await this.#client.patch(LEASES, lease, { spec: { holderIdentity: "" } }, brief);
    } catch (error) {
      ctx.log.warn({ err: error }, "cannot give up the leader's Lease");
    }
  }

  async #claim(ctx: Context): Promise<boolean> {
    const lease = await this.#limited(
      (within) => this.#client.get(LEASES, this.#election.lease, within),
      ctx,
    );
    const sentAt = ctx.clock.now();
    if (!(await this.#limited((within) => this.#write(lease, within), ctx))) return false;
    this.#renewedAt = sentAt;
    return true;
  }

  /** A request that hangs must leave time for another. */
  async #limited<T>(request: (ctx: Context) => Promise<T>, ctx: Context): Promise<T> {
    const ms = this.#election.renewDeadlineMs / 2;
    const error = (): Error => new CapdError("Timeout", `no answer within ${formatDuration(ms)}`);
    using within = scope(ctx, { ms, error });
    return await request(within);
  }

  /** Undefined while the Lease is another's. */
  async #write(lease: Lease | undefined, ctx: Context): Promise<Lease | undefined> {
    const { identity, leaseMs } = this.#election;
    const now = ctx.clock.now();
    const time = microTimestamp(ctx.clock);
    const held = {
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(leaseMs / 1000),
      renewTime: time,
    };
    if (!lease) {
      return this.#client.create(
        LEASES,
        { metadata: this.#election.lease, spec: { ...held, acquireTime: time } },
        ctx,
      );
    }
    const { holderIdentity, leaseDurationSeconds = 0, leaseTransitions = 0 } = lease.spec ?? {};
    if (holderIdentity === identity) return this.#client.patch(LEASES, lease, { spec: held }, ctx);

    const version = lease.metadata.resourceVersion;
    if (!this.#seen || this.#seen.version !== version) this.#seen = { version, at: now };
    if (holderIdentity && now < this.#seen.at + leaseDurationSeconds * 1000) return undefined;
    const spec = { ...held, acquireTime: time, leaseTransitions: leaseTransitions + 1 };
    return this.#client.patch(LEASES, lease, { spec }, ctx);
  }
}
