import { eventually } from "../../base/async.js";
import { scope, type Context } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { LABEL, LABEL_FORMAT } from "../../base/labels.js";
import type { Variables } from "../../base/variables.js";
import { logTail } from "../../runtime/run.js";
import type { Container, ContainerRuntime, ContainerSpec } from "../../runtime/types.js";
import { NETWORK } from "../host/engine.js";
import { planeDown } from "../host/state.js";

/** Begins the part of a cluster's autoscaler, which the plane does not depend on. */
export const AUTOSCALER_PART = "autoscaler-";
/** Likewise that of a registry. */
export const REGISTRY_PART = "registry-";
/** The image cache. The plane does not depend on it either. */
export const CACHE_PART = "cache";

/** Whether the plane's API cannot answer without this part. */
export function servesApi(part: string | undefined): boolean {
  return part === "etcd" || part === "apiserver";
}

/** Whether it stands in for a provider that runs on a host. It ends by itself if that host goes away. */
export function isRelay(container: Container | undefined): boolean {
  return container?.state === "running" && LABEL.onHost in container.labels;
}

export const START_TIMEOUT_MS = 180_000;
const CHECK_EVERY_MS = 1000;
/** A part may well fail once or twice while what it needs is still starting. */
const BOOTS_ALLOWED = 4;

/** The containers that make up one management plane. */
export class Parts {
  readonly runtime: ContainerRuntime;
  readonly #plane: string;
  readonly #env: Variables | undefined;
  readonly #timeoutMs: number;

  /** A part may print what `env` has filled into its manifest. `waitMs` can only shorten a wait. */
  constructor(runtime: ContainerRuntime, plane: string, env?: Variables, waitMs?: number) {
    this.#timeoutMs = Math.min(waitMs || Infinity, START_TIMEOUT_MS);
    this.#env = env;
    this.runtime = runtime;
    this.#plane = plane;
  }

  nameOf(part: string): string {
    return `capd-plane-${this.#plane.slice(0, 8)}-${part}`;
  }

  /** `revision` stands for everything that the container is made from. */
  specOf(part: string, revision: string): Pick<ContainerSpec, "name" | "labels" | "network" | "restart"> {
    const labels = {
      [LABEL.format]: LABEL_FORMAT,
      [LABEL.plane]: this.#plane,
      [LABEL.part]: part,
      [LABEL.revision]: revision,
    };
    return { name: this.nameOf(part), labels, network: NETWORK, restart: true };
  }

  logTail(name: string, ctx: Context): Promise<string> {
    return logTail(this.runtime, name, ctx, this.#env);
  }

  list(ctx: Context): Promise<Container[]> {
    return this.runtime.list({ [LABEL.plane]: this.#plane, [LABEL.part]: true }, ctx);
  }

  /** The part's container, running, if it is of this revision and can run. Otherwise it has to be made again. */
  async resume(part: string, revision: string, ctx: Context): Promise<Container | undefined> {
    const container = await this.runtime.find(this.nameOf(part), ctx);
    if (container?.labels[LABEL.revision] !== revision || container.state === "created") return undefined;
    if (container.state === "running") return container;
    // Its certificate, and those who call it, have the address that it had.
    if (container.state !== "exited" || !container.addresses.ipv4) return undefined;
    try {
      await this.runtime.start(container.name, ctx);
      return container;
    } catch (error) {
      if (hasCode(error, "AddressInUse", "PortInUse", "NotFound")) return undefined;
      throw error;
    }
  }

  /** Tries until the plane can do it. It gives up early, with the part's log, if a part keeps failing. */
  async await<T>(
    attempt: (ctx: Context) => Promise<T>,
    parts: (name: string) => boolean,
    ctx: Context,
  ): Promise<T> {
    const boots = new Map<string, Set<string | undefined>>();
    let checked = ctx.clock.now();
    const check = async (): Promise<void> => {
      if (ctx.clock.now() - checked < CHECK_EVERY_MS) return;
      checked = ctx.clock.now();
      for (const container of (await this.list(ctx)).filter(({ labels }) =>
        parts(labels[LABEL.part] ?? ""),
      )) {
        const seen = (boots.get(container.name) ?? new Set()).add(container.startedAt);
        boots.set(container.name, seen);
        // Not every engine starts it again, or says that it is about to.
        if (
          seen.size >= (container.state === "running" ? 2 : 1) * BOOTS_ALLOWED ||
          container.state === "paused"
        )
          throw await this.#failed(container, ctx);
        if (container.state === "exited") await this.runtime.start(container.name, ctx);
      }
    };
    let last = "it gives no answer";
    const late = (): CapdError =>
      new CapdError(
        "PlaneFailed",
        `the management plane did not come up in ${formatDuration(this.#timeoutMs)}: ${last}`,
        {
          remedy: `Run the command again to keep waiting, or remove the plane with \`capd down --all\`. If capd runs in a container or on another machine than the engine, set CAPD_ENGINE_HOST to the name by which it reaches the engine's host.`,
        },
      );
    // One request to a host that drops it would outlast a short wait.
    using limited = scope(ctx, { ms: this.#timeoutMs, error: late });
    const retrying = (error: CapdError): Promise<void> => ((last = error.message), check());
    const patience = { codes: ["ApiUnavailable", "NotFound"], timeoutMs: Infinity, check: retrying } as const;
    return await eventually(() => attempt(limited), patience, limited);
  }

  async #failed({ name, state, exitCode }: Container, ctx: Context): Promise<CapdError> {
    const what =
      state === "running"
        ? "keeps ending"
        : exitCode === undefined
          ? `is ${state}`
          : `ended with code ${exitCode}`;
    return planeDown(
      `the plane's container ${name} ${what}. Its log ends:\n${await this.logTail(name, ctx)}`,
    );
  }
}
