import { backoffDelay, type Backoff } from "../base/async.js";
import { untilAborted, type Context } from "../base/context.js";
import { hasCode, toCapdError } from "../base/errors.js";

export interface QueueOptions {
  /** An error means another try after a delay, unless it is marked as not retryable. */
  reconcile(key: string, ctx: Context): Promise<void>;
  concurrency: number;
  observe?(result: "success" | "error" | "conflict", seconds: number): void;
}

const RETRY: Backoff = { firstMs: 50, longestMs: 60_000 };

/**
 * Keys to reconcile. One key is never worked on twice at once; added any number of times while it waits or
 * runs, it runs once more.
 */
export class WorkQueue {
  readonly #options: QueueOptions;
  readonly #waiting = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #retries = new Map<string, { failures: number; cancel(): void }>();
  #ctx: Context | undefined;

  constructor(options: QueueOptions) {
    this.#options = options;
  }

  get depth(): number {
    return this.#waiting.size;
  }

  readonly add = (key: string): void => {
    this.#waiting.add(key);
    // Later, so that a listing is stored whole before anything is decided from it.
    queueMicrotask(() => this.#dispatch());
  };

  /** Works until `ctx` ends, then waits for the reconciles under way. Keys added earlier are kept for it. */
  async run(ctx: Context): Promise<void> {
    this.#ctx = ctx;
    this.#dispatch();
    await untilAborted(ctx);
    await Promise.all(this.#running.values());
    for (const retry of this.#retries.values()) retry.cancel();
  }

  #dispatch(): void {
    const ctx = this.#ctx;
    if (!ctx || ctx.signal.aborted) return;
    for (const key of this.#waiting) {
      if (this.#running.size >= this.#options.concurrency) return;
      if (this.#running.has(key)) continue;
      this.#waiting.delete(key);
      const done = this.#process(key, { ...ctx, log: ctx.log.child({ object: key }) }).then(() => {
        this.#running.delete(key);
        this.#dispatch();
      });
      this.#running.set(key, done);
    }
  }

  async #process(key: string, ctx: Context): Promise<void> {
    const failures = (this.#retries.get(key)?.failures ?? 0) + 1;
    this.#retries.get(key)?.cancel();
    this.#retries.delete(key);
    const began = ctx.clock.now();
    let result: "success" | "error" | "conflict" = "success";
    try {
      await this.#options.reconcile(key, ctx);
    } catch (error) {
      if (ctx.signal.aborted) return;
      // Both only say that our copy was behind the server's, which is routine.
      result = hasCode(error, "Conflict", "NotFound") ? "conflict" : "error";
      ctx.log[result === "error" ? "error" : "debug"]({ err: error, failures }, "reconcile failed");
      if (toCapdError(error).retryable) {
        const cancel = ctx.clock.after(backoffDelay(RETRY, failures), () => this.add(key));
        this.#retries.set(key, { failures, cancel });
      }
    }
    this.#options.observe?.(result, (ctx.clock.now() - began) / 1000);
  }
}
