import { backoffDelay } from "../base/async.js";
import { pause, scope, type Context } from "../base/context.js";
import { CapdError, hasCode, toCapdError } from "../base/errors.js";
import { keyOf, type KubeObject, type Resource } from "../base/objects.js";
import type { KubeClient, Listing, Selection } from "./client.js";
import { statusError } from "./transport.js";

/** The server ends each watch after this long. If it has not, a little later, the connection is dead. */
export const WATCH_SECONDS = 120;
export const WATCH_GRACE_SECONDS = 10;
const RETRY = { firstMs: 100, longestMs: 5000 };
const PAGE_SIZE = 500;

/** `before` is absent for a new object, and `after` for a deleted one. */
export type Listener<T> = (change: { object: T; before?: T; after?: T }) => void;

export interface InformerOptions<T> {
  /** What to keep of each object: its name, namespace and version at least. Listings then come in pages. */
  trim?(object: T): T;
}

/** A copy of a set of objects, kept current by a watch. It never gives up. */
export class Informer<T extends KubeObject> {
  readonly #client: KubeClient;
  readonly #resource: Resource<T>;
  readonly #selection: Selection;
  readonly #options: InformerOptions<T>;
  readonly #objects = new Map<string, T>();
  readonly #listeners: Listener<T>[] = [];
  readonly #errorListeners: (() => void)[] = [];
  #version: string | undefined;
  #synced = false;
  #error: CapdError | undefined;

  constructor(
    client: KubeClient,
    resource: Resource<T>,
    selection: Selection = {},
    options: InformerOptions<T> = {},
  ) {
    this.#client = client;
    this.#resource = resource;
    this.#selection = selection;
    this.#options = options;
  }

  /** Whether a first listing has arrived. Until then an object's absence means nothing. */
  get synced(): boolean {
    return this.#synced;
  }

  /** The latest failure, until the server answers again. */
  get error(): CapdError | undefined {
    return this.#error;
  }

  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  list(): T[] {
    return [...this.#objects.values()];
  }

  onChange(listener: Listener<T>): void {
    this.#listeners.push(listener);
  }

  /** Called when `error` turns into another. */
  onError(listener: () => void): void {
    this.#errorListeners.push(listener);
  }

  /** Follows the server until `ctx` ends. Resolves after the first listing, or when `ctx` ends. */
  start(ctx: Context): Promise<void> {
    return new Promise((synced) => void this.#run(synced, ctx).finally(synced));
  }

  async #run(synced: () => void, ctx: Context): Promise<void> {
    let failures = 0;
    while (!ctx.signal.aborted) {
      const began = ctx.clock.now();
      try {
        this.#version ??= await this.#list(ctx);
        synced();
        await this.#watch(this.#version, ctx);
      } catch (error) {
        if (ctx.signal.aborted) return;
        // After any failure the server may be another one, or may have lost its history: list again.
        this.#version = undefined;
        if (!hasCode(error, "Expired")) this.#fail(toCapdError(error), ctx);
      }
      // A server that ends every watch at once counts as failing, or we would spin.
      failures = ctx.clock.now() - began > RETRY.longestMs ? 0 : failures + 1;
      if (failures > 0) await pause(backoffDelay(RETRY, failures), ctx);
    }
  }

  async #list(ctx: Context): Promise<string> {
    const listed = new Map<string, T>();
    const limit = this.#options.trim && String(PAGE_SIZE);
    let page: Listing<T> | undefined;
    do {
      page = await this.#client.list(
        this.#resource,
        { ...this.#selection, limit, continue: page?.continue },
        ctx,
      );
      for (const item of page.items) listed.set(keyOf(item.metadata), this.#trim(item));
    } while (page.continue);
    this.#synced = true;
    this.#error = undefined;
    for (const key of new Set([...this.#objects.keys(), ...listed.keys()])) this.#store(key, listed.get(key));
    return page.resourceVersion;
  }

  async #watch(resourceVersion: string, ctx: Context): Promise<void> {
    const error = (): Error => new CapdError("Expired", "the watch went silent");
    using watch = scope(ctx, { ms: (WATCH_SECONDS + WATCH_GRACE_SECONDS) * 1000, error });
    const from = { ...this.#selection, resourceVersion, timeoutSeconds: WATCH_SECONDS };
    for await (const event of this.#client.watch(this.#resource, from, watch)) {
      if (event.type === "ERROR") throw statusError(event.object);
      this.#version = event.object.metadata.resourceVersion;
      if (event.type === "BOOKMARK") continue;
      this.#store(
        keyOf(event.object.metadata),
        event.type === "DELETED" ? undefined : this.#trim(event.object),
      );
    }
  }

  #trim(object: T): T {
    return this.#options.trim?.(object) ?? object;
  }

  #store(key: string, after: T | undefined): void {
    const before = this.#objects.get(key);
    const object = after ?? before;
    if (!object || before?.metadata.resourceVersion === after?.metadata.resourceVersion) return;
    // Often the larger half of an object, and we never read it.
    if (after) Reflect.deleteProperty(after.metadata, "managedFields");
    if (after) this.#objects.set(key, after);
    else this.#objects.delete(key);
    for (const listener of this.#listeners) listener({ object, before, after });
  }

  #fail(error: CapdError, ctx: Context): void {
    if (error.message === this.#error?.message) return;
    ctx.log.warn({ err: error, kind: this.#resource.kind }, "cannot watch; retrying");
    this.#error = error;
    for (const listener of this.#errorListeners) listener();
  }
}
