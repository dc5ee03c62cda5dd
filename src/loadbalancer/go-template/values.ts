/**
 * Go's values in JavaScript: a number is an int, a plain object a struct, a `Map` a map, an array a slice,
 * and `undefined` is nil or a missing value.
 */

/** Go neither compares nor prints 1.0 as it does 1. */
export class Float {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }
}

/** A fault of the template. Whoever knows the line fills it in on the way out. */
export class TemplateError extends Error {
  line: number | undefined;

  constructor(message: string, line?: number) {
    super(message);
    this.line = line;
  }
}

/** In characters, for the template, its output and every text between. */
export const MAX_LENGTH = 1 << 20;

export function checkLength(length: number): void {
  if (length > MAX_LENGTH) throw new TemplateError("more than 1 MiB of text");
}

export type Kind = "nil" | "bool" | "int" | "float64" | "string" | "slice" | "map" | "struct";

export function kindOf(value: unknown): Kind {
  if (value === undefined || value === null) return "nil";
  if (typeof value === "boolean") return "bool";
  if (typeof value === "number") return "int";
  if (typeof value === "string") return "string";
  if (value instanceof Float) return "float64";
  if (value instanceof Map) return "map";
  return Array.isArray(value) ? "slice" : "struct";
}

export function isTrue(value: unknown): boolean {
  if (value instanceof Float) return value.value !== 0;
  if (value instanceof Map) return value.size > 0;
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}

/** Negative, zero or positive. */
export function compare(a: unknown, b: unknown): number {
  if (typeof a === "string" && typeof b === "string") return Buffer.compare(Buffer.from(a), Buffer.from(b));
  if (typeof a === "number" && typeof b === "number") return a - b;
  if (a instanceof Float && b instanceof Float) return a.value - b.value;
  throw new TemplateError(`cannot compare ${kindOf(a)} with ${kindOf(b)}`);
}

export function sortedEntries(map: ReadonlyMap<unknown, unknown>): [unknown, unknown][] {
  return [...map].toSorted(([a], [b]) => compare(a, b));
}

export function fieldOf(value: unknown, name: string): unknown {
  if (value instanceof Map) return value.get(name);
  if (kindOf(value) === "nil") return undefined;
  const fields = kindOf(value) === "struct" ? (value as Record<string, unknown>) : {};
  if (Object.hasOwn(fields, name)) return fields[name];
  const known = Object.keys(fields).map((field) => `.${field}`);
  throw new TemplateError(
    `there is no field .${name} in this ${kindOf(value)}${known.length > 0 ? `, only ${known.join(", ")}` : ""}`,
  );
}

/** The zero value of the type that `sample` has. */
export function zeroLike(sample: unknown): unknown {
  const kind = kindOf(sample);
  if (kind !== "struct") {
    return {
      nil: undefined,
      bool: false,
      int: 0,
      float64: new Float(0),
      string: "",
      slice: [],
      map: new Map(),
    }[kind];
  }
  return Object.fromEntries(Object.entries(sample as object).map(([name, value]) => [name, zeroLike(value)]));
}
