import { resolve } from "node:path";
import { systemClock } from "../base/clock.js";
import { scope, warningLogger, type Context, type Logger } from "../base/context.js";
import { formatDuration } from "../base/duration.js";
import { CapdError } from "../base/errors.js";
import { homeDirectory, type Session } from "../local/operations/index.js";
import type { Patience, Place } from "./types.js";

export const BRIEF_MS = 120_000;
export const LONG_MS = 600_000;
/** A wait that reaches its deadline says what is missing. This much later, whatever still hangs is cut off. */
const GRACE_MS = 5000;

/** Turns a user's call into one on `src/local`. */
export class Calls {
  readonly warn: (message: string) => void;
  /** Private, so that a test that prints a handle does not print the environment. */
  readonly #session: Session;
  readonly #log: Logger;
  #phase = "";

  constructor(place: Place) {
    const { home, runtime, socket } = place;
    const env = { ...process.env };
    const phase = (message: string): void => {
      if (message !== this.#phase) place.onProgress?.(message);
      this.#phase = message;
    };
    this.#session = {
      home: home ? resolve(home) : homeDirectory(env),
      env,
      engine: { runtime, socket },
      progress: { phase, clusters: () => undefined },
    };
    this.warn = (message) =>
      place.onProgress ? place.onProgress(message) : void process.stderr.write(`capd: ${message}\n`);
    this.#log = warningLogger(this.warn);
  }

  get session(): Session {
    return this.#session;
  }

  /** `work` is given what is left of the time. */
  async run<T>(
    what: string,
    { timeoutMs, signal }: Patience,
    usualMs: number,
    work: (ctx: Context, left: () => number) => Promise<T>,
  ): Promise<T> {
    const ms = timeoutMs ?? usualMs;
    if (!(ms > 0 && ms < 2 ** 31 - GRACE_MS))
      throw new CapdError("Usage", `timeoutMs is ${ms}`, {
        remedy: "Give a number of milliseconds above 0, and below 24 days.",
      });
    signal?.throwIfAborted();
    this.#phase = "";
    const error = (): Error =>
      new CapdError(
        "Timeout",
        `${what} has not ended after ${formatDuration(ms)}${this.#phase && `. It was at: ${this.#phase}`}`,
        {
          remedy: "Give it a longer timeoutMs.",
        },
      );
    const deadline = systemClock.now() + ms;
    using ctx = scope(
      { log: this.#log, clock: systemClock, signal: signal ?? new AbortController().signal },
      { ms: ms + GRACE_MS, error },
    );
    return await work(ctx, () => Math.max(1, deadline - systemClock.now()));
  }
}
