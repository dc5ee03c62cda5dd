import { abortable, sleep, type Context } from "./context.js";
import { hasCode, type CapdError, type ErrorCode } from "./errors.js";

export interface Backoff {
  readonly firstMs: number;
  readonly longestMs: number;
}

/** The delay after that many failures in a row: it doubles each time, up to the longest. */
export function backoffDelay(backoff: Backoff, failures: number): number {
  return Math.min(backoff.firstMs * 2 ** Math.max(0, failures - 1), backoff.longestMs);
}

/** Like `Promise.all`, but lets every promise settle before it rejects, so that no work goes on unseen. */
export async function allSettled<T>(promises: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

export interface Patience {
  /** The failures that mean "not yet". */
  codes: readonly ErrorCode[];
  timeoutMs: number;
  /** Runs after each such failure. It may throw to give up early. */
  check?(error: CapdError): Promise<void>;
}

/** For what no event announces: tries again every 50 ms, and rejects with the last failure when time is up. */
export async function eventually<T>(attempt: () => Promise<T>, patience: Patience, ctx: Context): Promise<T> {
  const deadline = ctx.clock.now() + patience.timeoutMs;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (ctx.signal.aborted || !hasCode(error, ...patience.codes) || ctx.clock.now() >= deadline)
        throw error;
      await patience.check?.(error);
    }
    await sleep(50, ctx);
  }
}

/** Lets at most `limit` tasks run at once, in the order in which they came. */
export class Limiter {
  #free: number;
  readonly #waiting = new Set<() => void>();

  constructor(limit: number) {
    this.#free = limit;
  }

  async run<T>(task: () => Promise<T>, ctx: Context): Promise<T> {
    await this.#acquire(ctx);
    try {
      return await task();
    } finally {
      this.#release();
    }
  }

  async #acquire(ctx: Context): Promise<void> {
    if (this.#free > 0) {
      this.#free--;
      return;
    }
    let admit!: () => void;
    const turn = new Promise<void>((resolve) => (admit = resolve));
    this.#waiting.add(admit);
    try {
      await abortable(turn, ctx);
    } catch (error) {
      // No longer in line means that the turn came together with the abort: pass it on.
      if (!this.#waiting.delete(admit)) this.#release();
      throw error;
    }
  }

  #release(): void {
    const [next] = this.#waiting;
    if (!next) {
      this.#free++;
      return;
    }
    this.#waiting.delete(next);
    next();
  }
}

/** A flag that wakes one waiter. Any number of `raise` calls between two waits count as one. */
export class Wakeup {
  #raised = false;
  #wake: (() => void) | undefined;

  readonly raise = (): void => {
    this.#raised = true;
    this.#wake?.();
  };

  async wait(ctx: Context): Promise<void> {
    ctx.signal.throwIfAborted();
    if (!this.#raised) await abortable(new Promise<void>((resolve) => (this.#wake = resolve)), ctx);
    this.#raised = false;
  }
}
