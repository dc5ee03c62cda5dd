import { isDeepStrictEqual } from "node:util";
import { backoffDelay, Limiter } from "../base/async.js";
import { pause, scope, type Context } from "../base/context.js";
import { CapdError, toCapdError } from "../base/errors.js";
import type { Container, ContainerRuntime } from "./types.js";

const RECONNECT = { firstMs: 250, longestMs: 5000 };

/** Called with the container that appeared, changed or went; with none when the engine came or went. */
type Listener = (container?: Container) => void;

/** One listing of the containers that have a label, kept current by the engine's changes. */
export class Inventory {
  readonly #runtime: ContainerRuntime;
  readonly #label: string;
  readonly #containers = new Map<string, Container>();
  readonly #listeners: Listener[] = [];
  /** Reads go one at a time, so that a slow answer never overwrites a newer one. */
  readonly #reads = new Limiter(1);
  #error: CapdError | undefined;

  constructor(runtime: ContainerRuntime, label: string) {
    this.#runtime = runtime;
    this.#label = label;
  }

  /** Set while the engine cannot be reached. The listing is then out of date and must not be acted on. */
  get error(): CapdError | undefined {
    return this.#error;
  }

  get(name: string): Container | undefined {
    return this.#containers.get(name);
  }

  list(): Container[] {
    return [...this.#containers.values()];
  }

  onChange(listener: Listener): void {
    this.#listeners.push(listener);
  }

  /** Reads one container again. Whoever changes a container calls this, so as not to wait for the event. */
  refresh(name: string, ctx: Context): Promise<void> {
    return this.#reads.run(async () => this.#store(name, await this.#runtime.find(name, ctx)), ctx);
  }

  /** Follows the engine until `ctx` ends. Resolves after the first listing, or the first failure to get one. */
  start(ctx: Context): Promise<void> {
    return new Promise((started) => void this.#run(started, ctx).finally(started));
  }

  async #run(started: () => void, ctx: Context): Promise<void> {
    for (let failures = 1; !ctx.signal.aborted; failures++) {
      try {
        using session = scope(ctx);
        const changes = await this.#runtime.changes(session);
        await this.#reads.run(() => this.#listAll(session), session);
        failures = 1;
        this.#setError(undefined, ctx);
        started();
        for await (const name of changes) await this.refresh(name, session);
        throw new CapdError("EngineUnavailable", "the engine closed its connection");
      } catch (error) {
        if (ctx.signal.aborted) return;
        this.#setError(toCapdError(error), ctx);
        started();
      }
      await pause(backoffDelay(RECONNECT, failures), ctx);
    }
  }

  async #listAll(ctx: Context): Promise<void> {
    const listed = await this.#runtime.list({ [this.#label]: true }, ctx);
    const found = new Map(listed.map((container) => [container.name, container]));
    for (const name of new Set([...this.#containers.keys(), ...found.keys()]))
      this.#store(name, found.get(name));
  }

  #store(name: string, found: Container | undefined): void {
    const before = this.#containers.get(name);
    const after = found && this.#label in found.labels ? found : undefined;
    if (isDeepStrictEqual(before, after)) return;
    if (after) this.#containers.set(name, after);
    else this.#containers.delete(name);
    if (before && before.id !== after?.id) this.#notify(before);
    if (after) this.#notify(after);
  }

  #setError(error: CapdError | undefined, ctx: Context): void {
    if (error?.message === this.#error?.message) return;
    this.#error = error;
    if (error) ctx.log.warn({ err: error }, "the engine cannot be reached");
    else ctx.log.info({}, "the engine answers again");
    this.#notify();
  }

  #notify(container?: Container): void {
    for (const listener of this.#listeners) listener(container);
  }
}
