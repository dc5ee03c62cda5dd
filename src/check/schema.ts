import { isRecord } from "../base/objects.js";
import { at } from "./values.js";

/**
 * The schema of a field, by a path such as `status.addresses.[].type`, where `[]` is a list's item and `*` a map's
 * value. "open" means that the API server would keep whatever is written there, and "absent" that it would drop it.
 */
export function fieldAt(schema: unknown, path: string): Record<string, unknown> | "open" | "absent" {
  let current = schema;
  for (const step of path.split(".")) {
    const inner =
      step === "[]"
        ? at(current, "items")
        : (at(current, "properties", step) ?? at(current, "additionalProperties"));
    if (!isRecord(inner))
      return inner === true || at(current, "x-kubernetes-preserve-unknown-fields") === true
        ? "open"
        : "absent";
    current = inner;
  }
  if (!isRecord(current)) return "absent";
  return current.type === undefined && current["x-kubernetes-preserve-unknown-fields"] === true
    ? "open"
    : current;
}
