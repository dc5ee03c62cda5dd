import { vi } from "vitest";
import { systemClock } from "../../src/base/clock.js";
import { CapdError } from "../../src/base/errors.js";
import { pick } from "../../src/base/text.js";
import { Transport } from "../../src/kube/transport.js";
import type { FakeEngine } from "./fake-images.js";
import type { HostPlane } from "./host-plane.js";

export const FAULTS = ["kill before", "kill after", "fail before", "fail after"];

/** One run of a manager. Each of its calls carries its clock, by which we know whose the call is. */
interface Life {
  saboteur: Saboteur;
  dead: boolean;
  /** How often it has made each call. */
  calls: Map<string, number>;
  stop: () => unknown;
}

const lives = new WeakMap<object, Life>();
/** The same call is a point of its own this many times in one life. More would never end, since a retry repeats it. */
const REPEATS = 2;

/** Puts every API write of a saboteur's manager through it. Returns the way to undo that. */
export function interceptWrites() {
  // oxlint-disable-next-line typescript/unbound-method
  const original = Transport.prototype.text;
  const spy = vi.spyOn(Transport.prototype, "text").mockImplementation(function (request, ctx) {
    const [life, effect] = [lives.get(ctx.clock), () => original.call(this, request, ctx)];
    if (!life || (request.method === "GET" && !life.dead)) return effect();
    const { metadata, spec, status } = request.body ?? {};
    const change = [
      Object.keys(metadata ?? {}),
      metadata?.finalizers,
      Object.keys(spec ?? {}),
      status?.conditions?.map(({ type, reason }) => `${type}=${reason}`),
      Object.keys(status ?? {}),
    ];
    return life.saboteur.pass(
      life,
      `${request.method} ${request.path} ${JSON.stringify(change)}`,
      "ApiUnavailable",
      effect,
    );
  });
  return () => spy.mockRestore();
}

/**
 * Runs a manager for one namespace, and meets each engine call and API write with a fault the first time that it comes:
 * it kills the manager or fails the call, before or after its effect. So the faults move through the work in turn, and
 * through whatever is done to recover from the one before.
 */
export class Saboteur {
  /** The calls that have had their fault. */
  readonly points = new Set<string>();
  readonly #plane: HostPlane;
  readonly #engine: FakeEngine;
  readonly #namespace: string;
  readonly #plan: string | number;
  #life: Life;

  /** `plan` is one of `FAULTS`, or a seed that chooses among them and none for each call. */
  constructor(plane: HostPlane, engine: FakeEngine, namespace: string, plan: string | number) {
    this.#plane = plane;
    this.#engine = engine;
    this.#namespace = namespace;
    this.#plan = plan;
    this.#start();
  }

  /** As SIGKILL: nothing that it does from now on has an effect or an answer, not even its cleaning up. */
  kill() {
    this.#life.dead = true;
    void this.#life.stop();
  }

  async pass(life: Life, call: string, code: string, effect: () => Promise<unknown>) {
    const never = new Promise(() => {});
    if (life.dead) return never;
    // Without the names that are random, so that a seed means the same in each run.
    const general = call
      .replaceAll(this.#namespace, "NS")
      .replace(/probe-\w+|worker-\w+|\bc[\da-f]{6}\b/g, "*");
    const count = Math.min((life.calls.get(general) ?? 0) + 1, REPEATS);
    life.calls.set(general, count);
    const point = `${general} #${count}`;
    const planned =
      typeof this.#plan === "string" ? this.#plan : FAULTS[pick([this.#plan, point], 2 * FAULTS.length)];
    const fault = this.points.has(point) ? undefined : planned;
    if (fault) this.points.add(point);

    const outcome = fault?.endsWith("before") ? undefined : effect();
    await outcome?.catch(() => {});
    if (life.dead) return never;
    if (!fault) return outcome;
    if (fault.startsWith("fail")) throw new CapdError(code, `a staged failure of ${point}`);
    this.kill();
    this.#start();
    return never;
  }

  /** From now on, calls that have had their fault get it again: the same call is another in another phase of the work. */
  nextPhase() {
    const met = [...this.points];
    this.points.clear();
    this.#life.calls.clear();
    return met;
  }

  #start() {
    // Its back-off is cut short. Its deadlines are all longer than that, and stay.
    const backOff = (ms: number) =>
      ms === 60_000 || Number.isInteger(Math.log2(ms / 250)) || Number.isInteger(Math.log2(ms / 50));
    const clock = {
      now: Date.now,
      after: (ms, callback) => systemClock.after(backOff(ms) ? Math.min(ms, 200) : ms, callback),
    };
    const life = {
      saboteur: this,
      dead: false,
      calls: new Map(),
      stop: () => manager.stop().catch(() => {}),
    };
    lives.set(clock, life);
    this.#life = life;
    const engine = new Proxy(this.#engine, {
      get: (target, method: string) =>
        typeof target[method] === "function"
          ? (...args) => {
              const subject = typeof args[0] === "string" ? args[0] : (args[0].name ?? "");
              const detail =
                args[1]?.argv?.[3] ?? args[1]?.[0]?.path ?? (typeof args[1] === "string" ? args[1] : "");
              return this.pass(life, `${method} ${subject} ${detail}`, "EngineUnavailable", () =>
                target[method](...args),
              );
            }
          : target[method],
    });
    const manager = this.#plane.runManager(
      [`--namespace=${this.#namespace}`, "--webhook-port=0"],
      engine,
      clock,
    );
  }
}
