import type { z } from "zod";
import { CapdError } from "../../base/errors.js";
import { similarTo } from "../../base/similar.js";
import { firstOf } from "../../base/text.js";
import { resolveScalars } from "./scalars.js";

const SHOWN = 20;

function pathOf(path: readonly PropertyKey[], within: string): string {
  const step = (key: PropertyKey): string =>
    typeof key === "string" && /^[A-Za-z]\w*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return (within + path.map(step).join("")).replace(/^\./, "");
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
      string: "text",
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

/** The value, or else its faults. `within` is the field that holds it. */
export function examine<T>(
  schema: z.ZodType<T>,
  value: unknown,
  within = "",
): { data?: T; faults: string[] } {
  const { data, error } = schema.safeParse(resolveScalars(value, [schema]), { error: messageFor });
  const faults = (error?.issues ?? []).flatMap((issue) =>
    issue.code === "unrecognized_keys"
      ? issue.keys.map(
          (key, index) => `${pathOf([...issue.path, key], within)}: ${issue.message.split("\n")[index]}`,
        )
      : `${pathOf(issue.path, within) || "the whole"}: ${issue.message}`,
  );
  return { data, faults };
}

export function check<T>(schema: z.ZodType<T>, value: unknown, source: string, remedy: string): T {
  const { data, faults } = examine(schema, value);
  if (data === undefined) throw refusal(source, faults, remedy);
  return data;
}
