import { truncate } from "../../base/text.js";
import { Float, TemplateError } from "./values.js";

const ESCAPE = /\\(?:x[\da-fA-F]{2}|[0-3][0-7]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)|[^\\]+/gs;
const SIMPLE: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13, "\\": 92 };

/** The number that an escape such as `\n` or `\x41` stands for. */
function codeOf(escape: string, quote: string): number {
  const letter = escape.charAt(1);
  if (escape.length > 2) {
    const code = /\d/.test(letter)
      ? Number.parseInt(escape.slice(1), 8)
      : Number.parseInt(escape.slice(2), 16);
    if (code <= 0x10ffff) return code;
  }
  const code = letter === quote ? quote.charCodeAt(0) : SIMPLE[letter];
  if (code === undefined) throw new TemplateError(`${escape} is not an escape`);
  return code;
}

/** The value of a quoted string, a raw string or a character constant. */
export function unquote(literal: string): string | number {
  const quote = literal.charAt(0);
  const body = literal.slice(1, -1);
  if (quote === "`") return body.replaceAll("\r", "");
  const pieces = body.match(ESCAPE) ?? [];
  if (quote === "'") {
    if (pieces.length === 1 && body.startsWith("\\")) return codeOf(body, quote);
    if (/^.$/su.test(body)) return body.codePointAt(0) ?? 0;
    throw new TemplateError(`${truncate(literal, 40)} is not one character`);
  }
  const bytes = pieces.map((piece) => {
    if (!piece.startsWith("\\")) return Buffer.from(piece);
    const code = codeOf(piece, quote);
    return /^\\u/i.test(piece) ? Buffer.from(String.fromCodePoint(code)) : Buffer.of(code);
  });
  return Buffer.concat(bytes).toString();
}

export function toNumber(literal: string): number | Float {
  const text = literal.replace(/^[-+]/, "").replaceAll("_", "").toLowerCase();
  const signed = (size: number): number => (literal.startsWith("-") ? 0 - size : size);
  if (/^(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/.test(text)) {
    const size = Number(text.replace(/^0(?=\d)/, "0o"));
    if (Number.isSafeInteger(size)) return signed(size);
    throw new TemplateError("integers beyond 2^53 are not supported");
  }
  const [, whole, fraction = "", power] = /^0x([\da-f]*)(?:\.([\da-f]*))?p([-+]?\d+)$/.exec(text) ?? [];
  const size = power
    ? Number(`0x${whole}${fraction}`) * 2 ** (Number(power) - 4 * fraction.length)
    : Number(text);
  if (/[.ep]/.test(text) && Number.isFinite(size)) return new Float(signed(size));
  throw new TemplateError(
    text.endsWith("i") ? "complex numbers are not supported" : `${truncate(literal, 40)} is not a number`,
  );
}
