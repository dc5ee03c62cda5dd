import { systemClock } from "../base/clock.js";
import { scope, silentLogger, type Context, type Scope } from "../base/context.js";
import { formatDuration } from "../base/duration.js";
import { CapdError } from "../base/errors.js";

export interface ContextOptions extends Partial<Context> {
  /** Calls that are under way then, or made later, reject with the code `Timeout`. */
  timeoutMs?: number;
}

/**
 * By default it logs nothing, has the system's clock, and lasts until it is aborted or disposed of.
 * `createContext({ ...parent, timeoutMs })` gives one that also ends with its parent.
 */
export function createContext(options: ContextOptions = {}): Scope {
  const {
    log = silentLogger,
    clock = systemClock,
    signal = new AbortController().signal,
    timeoutMs: ms,
  } = options;
  if (ms === undefined) return scope({ log, clock, signal });
  if (!(Number.isFinite(ms) && ms > 0)) {
    throw new CapdError("InvalidInput", `timeoutMs is ${ms}`, {
      remedy: "Give a number of milliseconds above 0, or none for no deadline.",
      retryable: false,
    });
  }
  const error = (): Error => new CapdError("Timeout", `the deadline of ${formatDuration(ms)} has passed`);
  return scope({ log, clock, signal }, { ms, error });
}
