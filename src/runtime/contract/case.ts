import { abortable, type Context } from "../../base/context.js";
import { createContext } from "../create-context.js";

/** One test. `test(name, run)` registers it with vitest, Jest or node:test. */
export interface ContractCase {
  /** Holds the word "privileged" if the case runs a privileged container. */
  readonly name: string;
  /** Rejects if the runtime breaks the contract. It removes what it has made, after a failure or an abort too. */
  readonly run: (options?: { signal?: AbortSignal }) => Promise<void>;
}

export interface Closable {
  /** Called when the case has ended and cleaned up. */
  close?: () => unknown;
}

/** Adds a step for the case's end. The last one added runs first. */
export type Defer = (step: () => unknown) => void;

/** Cases by name. */
export type Topic<Fixture> = Readonly<Record<string, (fixture: Fixture) => Promise<void>>>;

/** Each case gets a harness and a fixture of its own. */
export function casesOf<Harness extends Closable, Fixture>(
  topic: Topic<Fixture>,
  open: () => Harness | Promise<Harness>,
  setUp: (harness: Harness, ctx: Context, defer: Defer) => Fixture | Promise<Fixture>,
): ContractCase[] {
  return Object.entries(topic).map(([name, body]) => ({
    name,
    async run({ signal } = {}) {
      using ctx = createContext({ signal });
      const steps: (() => unknown)[] = [];
      const errors: unknown[] = [];
      try {
        const harness = await open();
        steps.push(() => harness.close?.());
        const fixture = await setUp(harness, ctx, (step) => void steps.push(step));
        ctx.signal.throwIfAborted();
        await abortable(body(fixture), ctx);
      } catch (error) {
        errors.push(error);
      }
      for (const step of steps.toReversed()) {
        try {
          await step();
        } catch (error) {
          errors.push(error);
        }
      }
      // A failure to clean up is often a consequence, and must not hide its cause.
      if (errors.length > 0) throw errors[0];
    },
  }));
}
