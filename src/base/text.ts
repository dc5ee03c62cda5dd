import { createHash, randomBytes } from "node:crypto";
import { stripVTControlCharacters } from "node:util";

/** A hexadecimal SHA-256 prefix of any JSON value. Names and addresses derive from it, so it never changes. */
export function digest(value: unknown, length = 16): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, length);
}

/** A whole number below `limit` that depends on `value` alone. */
export function pick(value: unknown, limit: number): number {
  return Number.parseInt(digest(value, 12), 16) % limit;
}

export function randomId(): string {
  return randomBytes(8).toString("hex");
}

/** The last lines of a program's output, without colours or blank lines, and of bounded size. */
export function lastLines(output: string, count: number): string {
  return stripVTControlCharacters(output)
    .split(/\r\n|[\r\n]/)
    .filter((line) => line.trim())
    .slice(-count)
    .map((line) => truncate(line.trimEnd(), 400))
    .join("\n");
}

export function truncate(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** One word of a POSIX shell that stands for exactly this text. */
export function shellQuote(text: string): string {
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** At most that many of them, and then how many more there are. */
export function firstOf(items: readonly string[], most: number): string[] {
  return items.length > most ? [...items.slice(0, most), `and ${items.length - most} more`] : [...items];
}

/** `a=1,b=2`, as flags and label selectors take a mapping. */
export function pairs(mapping: Readonly<Record<string, string | number | boolean>>): string {
  return Object.entries(mapping)
    .map((pair) => pair.join("="))
    .join(",");
}

export function hostPort(host: string, port: number | string): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

export function toBase64(text: string): string {
  return Buffer.from(text).toString("base64");
}

export function fromBase64(encoded: string): string {
  return Buffer.from(encoded, "base64").toString();
}
