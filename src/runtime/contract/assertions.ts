import assert from "node:assert/strict";
import { inspect } from "node:util";
import { sleep, type Context } from "../../base/context.js";
import type { ErrorCode } from "../../base/errors.js";
import { copyOf } from "../../base/objects.js";

const PATIENCE_MS = 30_000;
const INTERVAL_MS = 25;

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function plain(value: unknown): unknown {
  if (Array.isArray(value)) return Array.from(value, plain);
  if (!isObject(value)) return value;
  const defined = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(defined.map(([key, field]) => [key, plain(field)]));
}

/** The part of `value` that has the shape of `model`. */
function partLike(value: unknown, model: unknown): unknown {
  if (Array.isArray(value) && Array.isArray(model))
    return value.map((item, index) => partLike(item, model[index]));
  if (!isObject(value) || !isObject(model)) return value;
  const shared = Object.keys(model).filter((key) => key in value);
  return Object.fromEntries(shared.map((key) => [key, partLike(value[key], model[key])]));
}

/** Deep equality of plain data, in which a field that is undefined counts as absent. */
export function same(actual: unknown, expected: unknown): void {
  assert.deepEqual(plain(actual), plain(expected));
}

/** At every depth, objects may have more fields than those expected. Arrays may not have more items. */
export function like(actual: unknown, expected: object): void {
  assert.deepEqual(copyOf(partLike(actual, expected)), copyOf(expected));
}

export function contains(text: unknown, part: string): void {
  assert.ok(
    typeof text === "string" && text.includes(part),
    `${JSON.stringify(text)} does not contain ${JSON.stringify(part)}`,
  );
}

export function oneOf(actual: string, allowed: readonly string[]): void {
  assert.ok(allowed.includes(actual), `${JSON.stringify(actual)} is none of ${JSON.stringify(allowed)}`);
}

/** Resolves to the error, which has to have this code. */
export async function refused(call: Promise<unknown>, code: ErrorCode): Promise<Record<string, unknown>> {
  const error = await call.then(
    () => assert.fail(`the call succeeded, where it has to reject with ${code}`),
    (reason: unknown) => reason,
  );
  if (isObject(error) && error.code === code) return error;
  assert.fail(`the call has to reject with ${code}, not with ${inspect(error)}`);
}

/** Tries `check` until it no longer throws. */
export async function until(check: () => unknown, ctx: Context): Promise<void> {
  const deadline = ctx.clock.now() + PATIENCE_MS;
  for (; ; await sleep(INTERVAL_MS, ctx)) {
    try {
      await check();
      return;
    } catch (error) {
      if (ctx.clock.now() >= deadline) throw error;
    }
  }
}
