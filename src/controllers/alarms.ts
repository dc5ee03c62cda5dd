import { onAbort, type Context } from "../base/context.js";

/** A timer cannot be set for much longer. One that rings early is simply set again. */
const LONGEST_MS = 86_400_000;

/** Wakes objects at times that follow from their stored fields, so a restart loses none. */
export class Alarms {
  readonly #wake: (key: string) => void;
  readonly #set = new Map<string, { at: number; cancel(): void }>();

  constructor(wake: (key: string) => void) {
    this.#wake = wake;
  }

  /** Whether that time has come. If it has not, the object is woken when it does, or sooner. */
  passed(key: string, time: number, ctx: Context): boolean {
    const now = ctx.clock.now();
    if (now >= time) return true;
    const at = Math.min(time, now + LONGEST_MS);
    if ((this.#set.get(key)?.at ?? Infinity) <= at) return false;
    this.forget(key);
    const stop = ctx.clock.after(at - now, () => {
      this.forget(key);
      this.#wake(key);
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
