import { backoffDelay } from "../base/async.js";
import { pause, scope, type Context, type Scope } from "../base/context.js";
import { toCapdError, type CapdError } from "../base/errors.js";
import type { Enqueue } from "./controller.js";
import { repeats, type Failure } from "./repeats.js";

/**
 * Says what the work is doing. With `undefined`, the controller's own words for the step show again. Work that
 * follows something else adds what it has `seen` there, which takes the place of its own earlier failures.
 */
export type Report = (progress: string | undefined, seen?: { keepsFailing?: CapdError }) => void;

export interface Task<T = unknown> {
  name: string;
  /** Whatever the result depends on. Under another input it is another piece of work. */
  input?: string;
  /** It may be aborted, or run again after a crash, at any point. */
  work(ctx: Context, report: Report): Promise<T>;
}

export interface Progress {
  message?: string;
  /** The latest failure. It stays while the work is tried again, so that a condition does not flicker. */
  error?: CapdError;
  /** That failure comes again and again, so more tries are unlikely to help. They go on all the same. */
  repeating?: boolean;
}

interface Operation extends Progress {
  readonly input: string | undefined;
  readonly life: Scope;
  result?: { value: unknown };
}

const RETRY = { firstMs: 250, longestMs: 60_000 };
/** Until a failure is known to repeat: a longer pause would put off that news. */
const EARLY_RETRY = { ...RETRY, longestMs: 8000 };
const FAILURES_KEPT = 32;

/**
 * Slow work for objects, run beside the queue. It enqueues its object whenever there is news. A failure is
 * tried again at growing intervals. All of this is memory only: nothing may depend on it across a restart.
 */
export class Operations {
  readonly #enqueue: Enqueue;
  readonly #byKey = new Map<string, Map<string, Operation>>();
  readonly #unsettled = new Map<Operation, { key: string; done: Promise<void> }>();

  constructor(enqueue: Enqueue) {
    this.#enqueue = enqueue;
  }

  /** What the task gave, if it has succeeded with this input. */
  result<T>(key: string, task: Task<T> | undefined): { value: T } | undefined {
    const operation = task && this.#byKey.get(key)?.get(task.name);
    return operation?.input === task?.input ? (operation?.result as { value: T } | undefined) : undefined;
  }

  /** Starts the task unless it is under way. One that has succeeded starts again: ask `result` first. */
  run(key: string, task: Task, ctx: Context): Progress {
    const operations = this.#byKey.get(key) ?? new Map<string, Operation>();
    this.#byKey.set(key, operations);
    const current = operations.get(task.name);
    if (current && current.input === task.input && !current.result) return current;
    current?.life.abort();

    const operation: Operation = { input: task.input, life: scope(ctx) };
    operations.set(task.name, operation);
    // Aborted work may have a last step to finish, and must not overlap with what replaces it.
    const predecessors = [...this.#unsettled].filter(
      ([other, entry]) => entry.key === key && other.life.signal.aborted,
    );
    const done = Promise.all(predecessors.map(([, entry]) => entry.done))
      .then(() => this.#drive(key, operation, task))
      .finally(() => this.#unsettled.delete(operation));
    this.#unsettled.set(operation, { key, done });
    return operation;
  }

  /** Runs the task unless it has succeeded with this input, in which case the result is undefined. */
  ensure(key: string, task: Task, ctx: Context): Progress | undefined {
    return this.result(key, task) ? undefined : this.run(key, task, ctx);
  }

  /** Forgets every object but these. */
  keep(keys: readonly string[]): void {
    const kept = new Set(keys);
    for (const key of this.keys()) if (!kept.has(key)) this.forget(key);
  }

  /** The objects that it has operations or results for. */
  keys(): string[] {
    return [...this.#byKey.keys()];
  }

  /** Whether the task of this name is running, or is to be tried again. */
  isUnderWay(key: string, name: string): boolean {
    return this.#byKey.get(key)?.get(name)?.life.signal.aborted === false;
  }

  /** Aborts the object's operations whose failure repeats, so that the next `run` starts them afresh. */
  retry(key: string): void {
    const others = [...(this.#byKey.get(key) ?? [])].filter(([, { repeating }]) => !repeating);
    this.stopAllBut(
      key,
      others.map(([name]) => name),
    );
  }

  /** Aborts the object's unfinished operations, apart from those named. */
  stopAllBut(key: string, names: readonly string[]): void {
    const operations = this.#byKey.get(key);
    for (const [name, operation] of operations ?? []) {
      if (operation.result || names.includes(name)) continue;
      operation.life.abort();
      operations?.delete(name);
    }
  }

  /** Aborts the object's operations and drops their results. */
  forget(key: string): void {
    this.stopAllBut(key, []);
    this.#byKey.delete(key);
  }

  /** Resolves when the work of one object, or of all, has come to rest. */
  async settled(key?: string): Promise<void> {
    const entries = [...this.#unsettled.values()].filter((entry) => entry.key === (key ?? entry.key));
    await Promise.all(entries.map(({ done }) => done));
  }

  async #drive(key: string, operation: Operation, task: Task): Promise<void> {
    using life = operation.life;
    let run: Failure[] = [];
    const report: Report = (message, seen) => {
      const error = seen ? seen.keepsFailing : operation.error;
      const news = message !== operation.message || error?.message !== operation.error?.message;
      if (seen) [run, operation.repeating] = [[], error !== undefined];
      [operation.message, operation.error] = [message, error];
      if (news) this.#enqueue(key);
    };
    for (let failures = 1; !life.signal.aborted; failures++) {
      try {
        operation.result = { value: await task.work(life, report) };
        this.#enqueue(key);
        return;
      } catch (error) {
        if (life.signal.aborted) return;
        operation.error = toCapdError(error);
        run = [...run.slice(-FAILURES_KEPT), { error: operation.error, at: life.clock.now() }];
        operation.repeating = repeats(run);
        // A Node that has just registered has several writers.
        const level = operation.error.code === "Conflict" && failures < 5 ? "debug" : "warn";
        life.log[level]({ err: error, operation: task.name, failures }, "operation failed");
        this.#enqueue(key);
        if (!operation.error.retryable) return;
      }
      await pause(backoffDelay(operation.repeating ? RETRY : EARLY_RETRY, failures), life);
    }
  }
}
