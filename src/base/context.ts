import { setMaxListeners } from "node:events";
import type { Clock } from "./clock.js";
import { messageOf } from "./errors.js";

type LogMethod = (fields: object, message: string) => void;

/** The part of pino's logger that we use. An error goes under the key `err`. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
  child(fields: object): Logger;
}

const ignore: LogMethod = () => undefined;

export const silentLogger: Logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ignore,
  child: () => silentLogger,
};

/** Handed to every call that can block. An abort makes that call reject with the signal's reason. */
export interface Context {
  readonly log: Logger;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  /**
   * Throws if the work is under a lock that has been lost. It is called right before each request and each change to a
   * file: the signal comes later, and not at all for uninterruptible work.
   * @internal
   */
  readonly fence?: () => void;
}

export interface Scope extends Context, Disposable {
  abort(reason?: unknown): void;
}

/** Runs `listener` when `signal` aborts, at once if it already has. Returns a function that cancels this. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) listener();
  else signal.addEventListener("abort", listener, { once: true });
  return () => signal.removeEventListener("abort", listener);
}

/**
 * A context that ends with its parent, when aborted, when disposed of, or at its deadline.
 * Not `AbortSignal.any`: on Node 20 garbage collection can drop its time-outs.
 */
export function scope(parent: Context, deadline?: { ms: number; error: () => Error }): Scope {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const abort = (reason?: unknown): void => controller.abort(reason);
  const unlink = onAbort(parent.signal, () => abort(parent.signal.reason));
  const cancel = deadline && parent.clock.after(deadline.ms, () => abort(deadline.error()));
  onAbort(controller.signal, () => {
    unlink();
    cancel?.();
  });
  const { log, clock, fence } = parent;
  return { log, clock, fence, signal: controller.signal, abort, [Symbol.dispose]: () => abort() };
}

/** For work that must not be cut off half-way, such as a create whose result we need in order to undo it. */
export function uninterruptible(ctx: Context): Context {
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  return { log: ctx.log, clock: ctx.clock, fence: ctx.fence, signal };
}

/** Settles as `promise` does, or rejects on abort. The work behind `promise` goes on. */
export function abortable<T>(promise: Promise<T>, ctx: Context): Promise<T> {
  return new Promise((resolve, reject) => {
    const unlink = onAbort(ctx.signal, () => reject(ctx.signal.reason));
    promise.then(resolve, reject).finally(unlink);
  });
}

export async function sleep(ms: number, ctx: Context): Promise<void> {
  let cancel: (() => void) | undefined;
  try {
    await abortable(new Promise<void>((resolve) => (cancel = ctx.clock.after(ms, resolve))), ctx);
  } finally {
    cancel?.();
  }
}

/** Like `sleep`, for loops that test the signal themselves: an abort only ends it early. */
export function pause(ms: number, ctx: Context): Promise<void> {
  return sleep(ms, ctx).catch(() => undefined);
}

/** Resolves when the context ends. */
export function untilAborted(ctx: Context): Promise<void> {
  return new Promise((resolve) => onAbort(ctx.signal, resolve));
}

/** For a person: it passes on warnings and errors alone, each as one text. */
export function warningLogger(print: (message: string) => void): Logger {
  const warn = ({ err }: { err?: unknown }, message: string): void =>
    print(`${message}${err ? `: ${messageOf(err)}` : ""}`);
  const log: Logger = { ...silentLogger, warn, error: warn, child: () => log };
  return log;
}
