import { printf, show } from "./format.js";
import { compare, isTrue, kindOf, TemplateError, zeroLike } from "./values.js";

export type TemplateFunction = (...args: unknown[]) => unknown;

function equal(a: unknown, b: unknown): boolean {
  if (kindOf(a) === "nil" || kindOf(b) === "nil") return kindOf(a) === kindOf(b);
  if (kindOf(a) === "struct" && kindOf(b) === "struct") return show(a, true) === show(b, true);
  return typeof a === "boolean" && typeof b === "boolean" ? a === b : compare(a, b) === 0;
}

function length(value: unknown): number {
  if (typeof value === "string") return Buffer.byteLength(value);
  if (value instanceof Map) return value.size;
  if (Array.isArray(value)) return value.length;
  throw new TemplateError(`${kindOf(value)} has no length`);
}

function element(value: unknown, key: unknown): unknown {
  if (value instanceof Map) {
    const [[someKey, someValue] = [key]] = value;
    if (kindOf(key) !== kindOf(someKey)) throw new TemplateError(`cannot index this map with ${kindOf(key)}`);
    return value.has(key) ? value.get(key) : zeroLike(someValue);
  }
  const items = typeof value === "string" ? Buffer.from(value) : value;
  if (typeof key !== "number" || !(Array.isArray(items) || items instanceof Buffer)) {
    throw new TemplateError(`cannot index ${kindOf(value)} with ${kindOf(key)}`);
  }
  if (key < 0 || key >= items.length) throw new TemplateError(`the index ${key} is out of range`);
  return items[key];
}

/** Go puts a space between two operands when neither is a string. */
function print(...args: unknown[]): string {
  const spaced = (at: number): boolean =>
    at > 0 && typeof args[at] !== "string" && typeof args[at - 1] !== "string";
  return args.map((arg, at) => (spaced(at) ? " " : "") + show(arg)).join("");
}

function taking(
  name: string,
  least: number,
  most: number,
  call: TemplateFunction,
): [string, TemplateFunction] {
  const checked: TemplateFunction = (...args) => {
    if (args.length >= least && args.length <= most) return call(...args);
    throw new TemplateError(
      `${name} takes ${most > least ? "at least " : ""}${least}, not ${args.length}, arguments`,
    );
  };
  return [name, checked];
}

/** For `and` and `or`: the truth of the argument after which no more are evaluated. */
export const STOPS_AT = new Map([
  ["and", false],
  ["or", true],
]);

export const BUILTINS = new Map([
  ...[...STOPS_AT.keys()].map((name) => taking(name, 1, Infinity, (...evaluated) => evaluated.at(-1))),
  taking("not", 1, 1, (value) => !isTrue(value)),
  taking("eq", 2, Infinity, (a, ...others) => others.some((b) => equal(a, b))),
  taking("ne", 2, 2, (a, b) => !equal(a, b)),
  taking("lt", 2, 2, (a, b) => compare(a, b) < 0),
  taking("le", 2, 2, (a, b) => compare(a, b) <= 0),
  taking("gt", 2, 2, (a, b) => compare(a, b) > 0),
  taking("ge", 2, 2, (a, b) => compare(a, b) >= 0),
  taking("len", 1, 1, length),
  taking("index", 1, Infinity, (value, ...keys) => keys.reduce(element, value)),
  taking("print", 0, Infinity, print),
  taking("println", 0, Infinity, (...args) => `${args.map((arg) => show(arg)).join(" ")}\n`),
  taking("printf", 1, Infinity, printf),
]);
