import { checkLength, Float, kindOf, sortedEntries, TemplateError } from "./values.js";

/** What Go's %v prints, or with `names` its %+v. */
export function show(value: unknown, names = false): string {
  const inner = (item: unknown): string => show(item, names);
  if (kindOf(value) === "nil") return "<nil>";
  if (value instanceof Float) return shortest(value.value);
  if (Array.isArray(value)) return `[${value.map(inner).join(" ")}]`;
  if (value instanceof Map) {
    return `map[${sortedEntries(value)
      .map((entry) => entry.map(inner).join(":"))
      .join(" ")}]`;
  }
  if (kindOf(value) !== "struct") return String(value);
  const fields = Object.entries(value as object).map(
    ([name, item]) => (names ? `${name}:` : "") + inner(item),
  );
  return `{${fields.join(" ")}}`;
}

function shortest(value: number): string {
  const size = Math.abs(value);
  return size !== 0 && (size < 1e-4 || size >= 1e6) ? exponential(value) : String(value);
}

function exponential(value: number, digits?: number): string {
  return value.toExponential(digits).replace(/e([-+])(\d)$/, "e$10$2");
}

/** Go rounds an exact tie to even, where `toFixed` rounds it up. */
function fixed(value: number, digits: number): string {
  const cut = new RegExp(String.raw`^(\d+\.\d{${digits}})50*$`)
    .exec(value.toFixed(20))?.[1]
    ?.replace(/\.$/, "");
  return cut && /[02468]$/.test(cut) ? cut : value.toFixed(digits);
}

const VERB = /%([-+# 0]*)(\d*)(?:\.(\d*))?(.?)/gs;
const RADIX: Record<string, number> = { v: 10, d: 10, b: 2, o: 8, x: 16, X: 16 };
const RADIX_PREFIX: Record<string, string> = { b: "0b", o: "0", x: "0x", X: "0X" };

interface Directive {
  flags: string;
  width: number;
  precision: number | undefined;
  verb: string;
}

/** Where Go would print a complaint such as `%!d(string=a)` into the output, this fails. */
export function printf(format: unknown, ...args: unknown[]): string {
  if (typeof format !== "string") throw new TemplateError("printf needs a string as its first argument");
  let used = 0;
  let length = 0;
  const text = format.replace(
    VERB,
    (whole, flags: string, width: string, digits: string | undefined, verb: string) => {
      if (verb === "%") return "%";
      if (used === args.length) throw new TemplateError(`printf has no argument for ${whole}`);
      const directive = {
        flags,
        width: Number(width),
        precision: digits === undefined ? undefined : Number(digits),
        verb,
      };
      checkLength(directive.width + (directive.precision ?? 0));
      const value = args[used++];
      const piece = formatNumber(value, directive) ?? formatText(value, directive);
      if (piece === undefined)
        throw new TemplateError(`printf's ${whole} is not supported for ${kindOf(value)}`);
      const fill = (
        flags.includes("0") && !flags.includes("-") && typeof value === "string" ? "0" : " "
      ).repeat(Math.max(0, directive.width - Array.from(piece).length));
      checkLength((length += piece.length + fill.length));
      return flags.includes("-") ? piece + fill : fill + piece;
    },
  );
  if (used < args.length) throw new TemplateError("printf has more arguments than verbs");
  return text;
}

function formatNumber(value: unknown, { flags, width, precision, verb }: Directive): string | undefined {
  const signed = (number: number, digits: string, zeros: boolean): string => {
    const sign =
      number < 0 ? "-" : flags.includes("+") && verb !== "v" ? "+" : flags.includes(" ") ? " " : "";
    return (
      sign +
      digits.padStart(zeros && flags.includes("0") && !flags.includes("-") ? width - sign.length : 0, "0")
    );
  };
  if (typeof value === "number" && RADIX[verb]) {
    const plain = Math.abs(value)
      .toString(RADIX[verb])
      .padStart(precision ?? 0, "0");
    const text = signed(value, verb === "X" ? plain.toUpperCase() : plain, precision === undefined);
    const prefixed = flags.includes("#") && !(verb === "o" && /^\W*0/.test(text));
    return prefixed ? text.replace(/\w/, `${RADIX_PREFIX[verb] ?? ""}$&`) : text;
  }
  if (!(value instanceof Float) || (precision ?? 0) > 99) return undefined;
  const size = Math.abs(value.value);
  if (verb === "f" && size < 1e21) return signed(value.value, fixed(size, precision ?? 6), true);
  if (verb === "e") return signed(value.value, exponential(size, precision ?? 6), true);
  return /[gv]/.test(verb) && precision === undefined ? signed(value.value, shortest(size), true) : undefined;
}

function formatText(value: unknown, { flags, width, precision, verb }: Directive): string | undefined {
  if (flags.includes("#")) return undefined;
  if (typeof value === "string") {
    const text = Array.from(value).slice(0, precision).join("");
    if (verb === "s" || verb === "v") return text;
    if (verb === "q") return JSON.stringify(text);
    const hex = Buffer.from(text).toString("hex");
    return verb === "x" ? hex : verb === "X" ? hex.toUpperCase() : undefined;
  }
  if (verb === "c" && typeof value === "number") {
    return String.fromCodePoint(value >= 0 && value <= 0x10ffff ? value : 0xfffd);
  }
  // Go would pad each element.
  if (width > 0 && typeof value === "object") return undefined;
  const fits = verb === "v" || (verb === "t" && typeof value === "boolean");
  return fits && precision === undefined ? show(value, flags.includes("+")) : undefined;
}
