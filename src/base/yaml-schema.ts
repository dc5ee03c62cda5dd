import { FAILSAFE_SCHEMA, Type, type Schema } from "js-yaml";

/**
 * Whose reading of YAML 1.1 to follow. They differ on plain scalars: `y`, `n`, `1e3` and `0o644` are
 * text to cloud-init (PyYAML) and typed values to kubectl. Dates and `1:30` stay text under both, since
 * no field that we read wants anything else. `as-typed` is kubectl's, but gives a PlainScalar for each
 * number and boolean, and keeps keys as they are written.
 */
export type Profile = "kubectl" | "cloud-init" | "as-typed";

/** An unquoted scalar such as `1.10` or `no`, of which only its field can tell whether it is text. */
export class PlainScalar {
  constructor(
    readonly text: string,
    readonly value: number | boolean,
  ) {}

  /** The parser takes an object's `toString` for a key only if it has this. */
  get [Symbol.toStringTag](): string {
    return "PlainScalar";
  }

  toString(): string {
    return this.text;
  }
}

const TAG = "tag:yaml.org,2002:";
const DECIMAL = String.raw`[-+]?(?:\d[\d_]*(?:\.[\d_]*)?|\.\d[\d_]*)`;
const SPECIAL = String.raw`[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)`;
const BOOLEAN = "[Yy]es|YES|[Nn]o|NO|[Tt]rue|TRUE|[Ff]alse|FALSE|[Oo]n|ON|[Oo]ff|OFF";
const INTEGER = String.raw`0b_*[01][01_]*|0x_*[\da-fA-F][\da-fA-F_]*|\d[\d_]*`;

const KUBECTL = {
  bool: `[YyNn]|${BOOLEAN}`,
  int: `[-+]?(?:0o[0-7][0-7_]*|${INTEGER})`,
  float: String.raw`${DECIMAL}(?:[eE][-+]?\d+)?|${SPECIAL}`,
};
const CLOUD_INIT = {
  bool: BOOLEAN,
  int: `[-+]?(?:${INTEGER})`,
  float: String.raw`${DECIMAL}|(?=.*\.)${DECIMAL}[eE][-+]\d+|${SPECIAL}`,
};

const READERS = {
  bool: (text: string): boolean => /^(y|t|on)/i.test(text),
  int(text: string): number {
    const digits = text.replace(/[-+_]/g, "");
    return (text.startsWith("-") ? -1 : 1) * Number(/^0[0-7]+$/.test(digits) ? `0o${digits}` : digits);
  },
  float: (text: string): number => Number(text.replaceAll("_", "").replace(/\.inf/i, "Infinity")),
};

export function schemaOf(profile: Profile): Schema {
  const scalar = (name: string, pattern: string, construct: (text: string) => unknown): Type => {
    const whole = new RegExp(`^(?:${pattern})$`);
    const resolve = (text: string | null): boolean => whole.test(text ?? "");
    return new Type(TAG + name, { kind: "scalar", resolve, construct });
  };
  const patterns = profile === "cloud-init" ? CLOUD_INIT : KUBECTL;
  const typed = (["bool", "int", "float"] as const).map((name) => {
    const read = READERS[name];
    const kept = (text: string): PlainScalar => new PlainScalar(text, read(text));
    return scalar(name, patterns[name], profile === "as-typed" ? kept : read);
  });
  // Any other tag is passed over, as it is by kubectl.
  const others = (["scalar", "sequence", "mapping"] as const).map(
    (kind) => new Type("", { kind, multi: true }),
  );
  return FAILSAFE_SCHEMA.extend({
    implicit: [scalar("null", "|~|[Nn]ull|NULL", () => null), ...typed, scalar("merge", "<<", String)],
    explicit: [scalar("binary", "[^]*", (text) => Buffer.from(text ?? "", "base64")), ...others],
  });
}
