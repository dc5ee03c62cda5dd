import { join, resolve } from "node:path";
import { CapdError, messageOf } from "../base/errors.js";
import { randomId } from "../base/text.js";
import { collectLogs } from "../local/operations/logs.js";
import { hasPlane } from "../local/operations/temporary.js";
import type { ClusterName } from "../local/operations/index.js";
import { BRIEF_MS, LONG_MS, type Calls } from "./calls.js";
import { leaseDirectory, writeLease } from "./leases.js";
import { reap } from "./reap.js";
import { tellReaper } from "./tell-reaper.js";
import type { Patience, StartOptions } from "./types.js";

const KEEP = ["never", "on-failure", "always"];

/** One user's hold on the plane and perhaps a cluster: what is to go when it ends, and what a failure leaves behind. */
export class LeaseHolder {
  readonly #id = randomId();
  readonly #calls: Calls;
  readonly #keep: string;
  readonly #logs: string;
  #cluster: string | undefined;
  #owned = false;
  #others: ClusterName[] = [];
  #ended: Promise<void> | undefined;

  constructor(
    calls: Calls,
    cluster: string | undefined,
    { keep, logsDirectory }: Pick<StartOptions, "keep" | "logsDirectory">,
  ) {
    const { env } = calls.session;
    this.#calls = calls;
    this.#cluster = cluster;
    this.#keep = keep ?? (env.CAPD_KEEP || "never");
    this.#logs = resolve(logsDirectory ?? (env.CAPD_LOGS || "capd-logs"));
    if (!KEEP.includes(this.#keep))
      throw new CapdError("Usage", `${keep ? "keep" : "CAPD_KEEP"} is ${JSON.stringify(this.#keep)}`, {
        remedy: `Give one of ${KEEP.join(", ")}.`,
      });
  }

  /** For a file that goes with it. */
  pathOf(name: string): string {
    return join(leaseDirectory(this.#calls.session.home, this.#id), name);
  }

  /** `owned`: the cluster goes with it. */
  async begin(owned: boolean): Promise<void> {
    tellReaper(this.#calls, this.#id);
    await this.#own(owned && this.#keep !== "always");
  }

  /**
   * Takes on the Clusters that are about to be made. One whose name is not made from ours could be another test's or
   * the user's, so it cannot be removed, and is refused.
   */
  async include(clusters: readonly ClusterName[]): Promise<void> {
    const others = clusters.filter(({ name }) => name !== this.#cluster);
    const named = clusters.length - others.length;
    if (named !== 1) {
      throw new CapdError("InvalidInput", `the manifests have ${named} Clusters named \${CLUSTER_NAME}`, {
        remedy: "Give exactly one that name. It is the one that the test gets.",
      });
    }
    if (!this.#owned || others.length === 0) return;
    const fixed = others.find(({ name }) => !name.includes(this.#cluster ?? ""));
    if (fixed) {
      throw new CapdError("InvalidInput", `the Cluster ${fixed.name} would have that name in every test`, {
        remedy: `Make its name from the variable, such as \${CLUSTER_NAME}-${fixed.name}, so that it can go with its test.`,
      });
    }
    this.#others = others;
    await this.#own(true);
  }

  /** It is for this cluster instead, before any was made. */
  change(cluster: string): Promise<void> {
    this.#cluster = cluster;
    return this.#own(this.#owned);
  }

  collectLogs(directory: string | undefined, patience: Patience): Promise<string> {
    const { session } = this.#calls;
    const target =
      directory ?? join(this.#logs, `${this.#cluster}-${new Date().toISOString().replace(/\D/g, "")}`);
    const choice = this.#cluster ? { name: this.#cluster } : "all";
    return this.#calls.run(
      "collectLogs",
      patience,
      BRIEF_MS,
      async (ctx) => (await collectLogs(session, target, choice, ctx)).directory,
    );
  }

  /** It never rejects: the test's own failure is the one to be seen. */
  async fail(): Promise<void> {
    const { warn, session } = this.#calls;
    if (this.#ended) return;
    try {
      if (this.#owned && this.#keep === "on-failure") {
        await this.#own(false);
        for (const name of [this.#cluster, ...this.#others.map((other) => other.name)])
          warn(
            `the cluster ${name} is kept: \`capd kubeconfig ${name}\` gives access, and \`capd down ${name}\` removes it`,
          );
      }
      if (await hasPlane(session))
        warn(`the logs of ${this.#cluster} are in ${await this.collectLogs(undefined, {})}`);
    } catch (error) {
      warn(`there are no logs of ${this.#cluster}: ${messageOf(error)}`);
    }
  }

  /** If it fails, the reaper tries again when the process ends. */
  end(patience: Patience): Promise<void> {
    const { session } = this.#calls;
    return (this.#ended ??= this.#calls.run("stop", patience, LONG_MS, (ctx, left) =>
      reap(session, this.#id, left(), ctx),
    ));
  }

  #own(owned: boolean): Promise<void> {
    const { home, engine } = this.#calls.session;
    this.#owned = owned;
    return writeLease(home, this.#id, {
      pid: process.pid,
      engine,
      cluster: owned ? this.#cluster : undefined,
      others: owned && this.#others.length > 0 ? this.#others : undefined,
    });
  }
}
