import { scope, type Context } from "../base/context.js";
import { CapdError, hasCode, ignoring } from "../base/errors.js";
import { microTimestamp } from "../base/clock.js";
import { LEASES, NAMESPACES, type Lease } from "./builtins.js";
import type { KubeClient } from "./client.js";

/** Where those who take Nodes out of service keep from each other, by a Lease with the Node's name. */
export const MAINTENANCE_NAMESPACE = "kube-node-maintenance";

const ANSWER_MS = 10_000;

/** One holder's dealings with one Node's Lease. Each call rejects with `ApiUnavailable` if the API is down. */
export class MaintenanceLease {
  readonly #client: KubeClient;
  readonly #name: { name: string; namespace: string };
  readonly #holder: string;

  constructor(client: KubeClient, node: string, holder: string) {
    this.#client = client;
    this.#name = { name: node, namespace: MAINTENANCE_NAMESPACE };
    this.#holder = holder;
  }

  /** Takes or renews it. Resolves to the other holder if there is one, and rejects with `Conflict` in a race. */
  take(seconds: number, ctx: Context): Promise<string | undefined> {
    return this.#briefly(async (lease, within) => {
      const other = lease?.spec?.holderIdentity;
      if (lease && other && other !== this.#holder && !hasLapsed(lease, ctx.clock.now())) return other;
      const now = microTimestamp(ctx.clock);
      const spec = {
        holderIdentity: this.#holder,
        leaseDurationSeconds: seconds,
        acquireTime: now,
        renewTime: now,
      };
      if (lease) await this.#client.patch(LEASES, lease, { spec }, within);
      else {
        const metadata = { name: MAINTENANCE_NAMESPACE };
        await this.#client.create(NAMESPACES, { metadata }, within).catch(ignoring("Conflict"));
        await this.#client.create(LEASES, { metadata: this.#name, spec }, within);
      }
      return undefined;
    }, ctx);
  }

  /** Someone else's is left alone. */
  release(ctx: Context): Promise<void> {
    return this.#briefly(async (lease, within) => {
      if (lease?.spec?.holderIdentity === this.#holder)
        await this.#client.delete(LEASES, this.#name, within, lease.metadata.resourceVersion);
    }, ctx);
  }

  async #briefly<T>(work: (lease: Lease | undefined, ctx: Context) => Promise<T>, ctx: Context): Promise<T> {
    const error = (): Error => new CapdError("ApiUnavailable", "the cluster's API does not answer");
    using within = scope(ctx, { ms: ANSWER_MS, error });
    try {
      return await work(await this.#client.get(LEASES, this.#name, within), within);
    } catch (cause) {
      // An API server whose etcd has no quorum still answers.
      throw hasCode(cause, "ApiError") && cause.message.includes("etcdserver") ? error() : cause;
    }
  }
}

/** One that names no time or no duration never does. */
function hasLapsed({ spec }: Lease, now: number): boolean {
  const since = Date.parse(spec?.renewTime ?? spec?.acquireTime ?? "");
  return since + (spec?.leaseDurationSeconds ?? Infinity) * 1000 < now;
}
