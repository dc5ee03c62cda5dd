import { setMaxListeners } from "node:events";
import { onAbort, scope, sleep, type Context, type Scope } from "../../base/context.js";
import { CapdError, type ErrorCode } from "../../base/errors.js";
import { PortInUse } from "../port-in-use.js";
import type { ContainerRuntime } from "../types.js";

export type Method = Exclude<
  keyof ContainerRuntime,
  "capabilities" | "listOrphans" | "removeOrphan" | "ownContainer" | "whereabouts" | "hostSize"
>;

const METHODS: Record<Method, true> = {
  info: true,
  create: true,
  start: true,
  stop: true,
  pause: true,
  unpause: true,
  remove: true,
  find: true,
  list: true,
  changes: true,
  exec: true,
  putFiles: true,
  getFile: true,
  logs: true,
  ensureImage: true,
  exportImage: true,
  importImages: true,
  imageId: true,
  addressesOn: true,
  createNetwork: true,
  findNetwork: true,
  listNetworks: true,
  joinNetwork: true,
  networkMembers: true,
  removeNetwork: true,
  removeVolume: true,
};

const CODES = [
  "EngineUnavailable",
  "EnginePermissionDenied",
  "EngineIncompatible",
  "EngineError",
  "ImageUnavailable",
  "NameInUse",
  "AddressInUse",
  "PortInUse",
  "NotRunning",
  "NotFound",
  "Timeout",
  "InvalidInput",
  "Unsupported",
] as const satisfies ErrorCode[];

interface Calls {
  /** How many of the next calls, 1 by default. May be `Infinity`. */
  times?: number;
  /** Only calls about this container, image, network or volume. */
  name?: string;
}

interface Failure extends Calls {
  /** `EngineError` by default. */
  code?: (typeof CODES)[number];
  /** `before`, the default, leaves the engine as it was. With `after` the call takes effect, and its answer is lost. */
  when?: "before" | "after";
}

/** What a test can make a fake engine do wrong. A call meets the oldest delay and the oldest failure that match it. */
export interface Faults {
  fail(method: Method, options?: Failure): void;
  /** The call waits that long on its context's clock, then goes on. */
  delay(method: Method, ms: number, options?: Calls): void;
  /** Calls reject with `EngineUnavailable`, as do those under way and open streams. Containers keep running. */
  down(): void;
  up(): void;
  /** Drops the failures and delays that are left. */
  clear(): void;
}

type Rule<T> = T & { method: Method; times: number; name: string | undefined };

function check(valid: boolean, what: string, value: unknown, remedy: string): void {
  if (!valid)
    throw new CapdError("InvalidInput", `a fault cannot have the ${what} ${String(value)}`, {
      remedy,
      retryable: false,
    });
}

function take<T>(rules: Rule<T>[], method: Method, name: string): T | undefined {
  const rule = rules.find((each) => each.method === method && (each.name ?? name) === name);
  if (rule && --rule.times === 0) rules.splice(rules.indexOf(rule), 1);
  return rule;
}

function connection(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Stands between a fake engine and its callers. */
export class FaultInjector implements Faults {
  #failures: Rule<Required<Pick<Failure, "code" | "when">>>[] = [];
  #delays: Rule<{ ms: number }>[] = [];
  #connection = connection();

  fail(method: Method, { code = "EngineError", when = "before", ...calls }: Failure = {}): void {
    check(CODES.includes(code), "code", code, `Use one of ${CODES.join(", ")}.`);
    check(["before", "after"].includes(when), "moment", when, 'Use "before" or "after".');
    this.#failures.push({ ...this.#calls(method, calls), code, when });
  }

  delay(method: Method, ms: number, calls: Calls = {}): void {
    check(typeof ms === "number" && ms >= 0, "delay", ms, "Give milliseconds, 0 or more.");
    this.#delays.push({ ...this.#calls(method, calls), ms });
  }

  down(): void {
    const details = { remedy: "Call faults.up()." };
    this.#connection.abort(new CapdError("EngineUnavailable", "the fake engine is down", details));
  }

  up(): void {
    if (this.#connection.signal.aborted) this.#connection = connection();
  }

  clear(): void {
    this.#failures = [];
    this.#delays = [];
  }

  /** An error of `effect`'s own comes before a failure that is due after it. */
  async call<T>(
    method: Method,
    name: string,
    ctx: Context,
    effect: (ctx: Context) => Promise<T>,
  ): Promise<T> {
    using connected = within(this.#connection.signal, ctx);
    connected.signal.throwIfAborted();
    ctx.fence?.();
    const [delay, failure] = [take(this.#delays, method, name), take(this.#failures, method, name)];
    if (delay) await sleep(delay.ms, connected);
    if (!failure) return await effect(connected);
    if (failure.when === "after") await effect(connected);
    const message = `an injected failure of ${method} ${name}`.trim();
    throw failure.code === "PortInUse"
      ? new PortInUse(message, undefined)
      : new CapdError(failure.code, message);
  }

  /** A stream that breaks when the engine goes down, even if it is up again by the first read. */
  stream<T>(ctx: Context, open: (ctx: Context) => AsyncIterable<T>): AsyncIterable<T> {
    const { signal } = this.#connection;
    return (async function* () {
      using connected = within(signal, ctx);
      signal.throwIfAborted();
      for await (const item of open(connected)) {
        yield item;
        signal.throwIfAborted();
      }
    })();
  }

  #calls(method: Method, { times = 1, name }: Calls): Rule<object> {
    check(Object.hasOwn(METHODS, method), "method", method, "Name a method of ContainerRuntime.");
    const whole = Number.isInteger(times) || times === Infinity;
    check(whole && times > 0, "count", times, "Give a whole number above 0, or Infinity.");
    return { method, times, name };
  }
}

/** A context that ends with `signal` too. */
function within(signal: AbortSignal, ctx: Context): Scope {
  const inner = scope(ctx);
  onAbort(
    inner.signal,
    onAbort(signal, () => inner.abort(signal.reason)),
  );
  return inner;
}
