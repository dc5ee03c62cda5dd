import type { z } from "zod";
import { CapdError } from "../../base/errors.js";
import { isRecord } from "../../base/objects.js";
import { similarTo } from "../../base/similar.js";
import { firstOf } from "../../base/text.js";

const SHOWN = 20;

function pathOf(path: readonly PropertyKey[]): string {
  const step = (key: PropertyKey): string =>
    typeof key === "string" && /^[A-Za-z]\w*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return path.map(step).join("").replace(/^\./, "");
}

/** Every fault at once. Each line begins with its field. */
export function refusal(source: string, faults: readonly string[], remedy: string): CapdError {
  const lines = firstOf(faults, SHOWN);
  const message = faults.length === 1 ? `${source}: ${faults[0]}` : `${source}:\n  ${lines.join("\n  ")}`;
  return new CapdError("InvalidInput", message, { remedy, retryable: false });
}

function messageFor(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type") {
    const kinds: Record<string, string> = {
      string: "text, in quotes if it looks like anything else",
      number: "a number",
      int: "a whole number",
      boolean: "true or false",
      array: "a list",
    };
    return issue.input === undefined ? "is missing" : `must be ${kinds[issue.expected] ?? "a mapping"}`;
  }
  if (issue.code !== "unrecognized_keys") return undefined;
  const known = Object.keys((issue.inst as z.ZodObject).shape);
  const lines = issue.keys.map((key) => {
    const guess = similarTo(key, known).join(" or ");
    return `is not a field that capd takes here: ${guess ? `did you mean ${guess}?` : `use ${known.join(", ")}`}`;
  });
  return lines.join("\n");
}

/** A field with no value counts as absent, as it does to Go's readers. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, inner]) => inner !== null && inner !== undefined);
  return Object.fromEntries(entries.map(([key, inner]) => [key, withoutNulls(inner)]));
}

export function check<T>(schema: z.ZodType<T>, value: unknown, source: string, remedy: string): T {
  const result = schema.safeParse(withoutNulls(value), { error: messageFor });
  if (result.success) return result.data;
  const faults = result.error.issues.flatMap((issue) =>
    issue.code === "unrecognized_keys"
      ? issue.keys.map((key, index) => `${pathOf([...issue.path, key])}: ${issue.message.split("\n")[index]}`)
      : `${pathOf(issue.path) || "the whole"}: ${issue.message}`,
  );
  throw refusal(source, faults, remedy);
}
