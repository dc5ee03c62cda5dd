import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { systemClock, type Clock } from "../../src/base/clock.js";
import { scope, silentLogger } from "../../src/base/context.js";

export function rootContext(clock: Clock = systemClock) {
  return scope({ log: silentLogger, clock, signal: new AbortController().signal });
}

/** Ends with the test. */
export function testContext(clock?: Clock) {
  const ctx = rootContext(clock);
  onTestFinished(() => ctx.abort());
  return ctx;
}

/** Removed when the test ends. */
export function scratch() {
  const directory = mkdtempSync(join(tmpdir(), "capd-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Tries `check` until it no longer throws. */
export function until<T>(check: () => T | Promise<T>, timeout = 30_000, interval = 25) {
  return vi.waitFor(check, { timeout, interval });
}

export const settle = () => new Promise((resolve) => setImmediate(resolve));

/** Pauses of under a second take no time, and deadlines hold. */
export const hastyClock: Clock = {
  ...systemClock,
  after: (ms, callback) => systemClock.after(ms < 1000 ? 0 : ms, callback),
};

/** Moves only when told to. */
export class FakeClock implements Clock {
  #now = Date.UTC(2026, 0, 1);
  #timers = new Set<{ at: number; callback: () => void }>();

  now() {
    return this.#now;
  }

  after(ms: number, callback: () => void) {
    const timer = { at: this.#now + ms, callback };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  get pending() {
    return this.#timers.size;
  }

  async advance(ms: number) {
    const end = this.#now + ms;
    for (await settle(); ; await settle()) {
      const [next] = [...this.#timers].filter(({ at }) => at <= end).toSorted((a, b) => a.at - b.at);
      if (!next) break;
      this.#timers.delete(next);
      this.#now = next.at;
      next.callback();
    }
    this.#now = end;
  }
}
