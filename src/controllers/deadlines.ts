import { onAbort, type Context } from "../base/context.js";
import type { Enqueue } from "./controller.js";

/** A timer cannot be set for much longer. One that fires early is simply set again. */
const LONGEST_MS = 86_400_000;

/** Enqueues objects at times that follow from their stored fields, so a restart loses none. */
export class Deadlines {
  readonly #enqueue: Enqueue;
  readonly #set = new Map<string, { at: number; cancel(): void }>();

  constructor(enqueue: Enqueue) {
    this.#enqueue = enqueue;
  }

  /** Whether that time has come. If it has not, the object is enqueued when it does, or sooner. */
  passed(key: string, time: number, ctx: Context): boolean {
    const now = ctx.clock.now();
    if (now >= time) return true;
    const at = Math.min(time, now + LONGEST_MS);
    if ((this.#set.get(key)?.at ?? Infinity) <= at) return false;
    this.forget(key);
    const stop = ctx.clock.after(at - now, () => {
      this.forget(key);
      this.#enqueue(key);
    });
    const unlink = onAbort(ctx.signal, stop);
    const cancel = (): void => {
      stop();
      unlink();
    };
    this.#set.set(key, { at, cancel });
    return false;
  }

  forget(key: string): void {
    this.#set.get(key)?.cancel();
    this.#set.delete(key);
  }
}
