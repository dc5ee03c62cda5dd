import { CapdError } from "../base/errors.js";
import { isRecord, type Manifest } from "../base/objects.js";
import { parseYaml } from "../base/yaml.js";

export interface Located {
  object: Manifest;
  /** `FILE:LINE`, for messages. */
  where: string;
}

/** The objects of a YAML or JSON text. A `List`, and a bare list, give their items. */
export function parseManifests(text: string, source: string): Located[] {
  return parseYaml(text, source).flatMap(({ value, line, itemLines }) =>
    objectsIn(value, source, line, itemLines),
  );
}

function objectsIn(
  value: unknown,
  source: string,
  line: number,
  itemLines: readonly number[] = [],
): Located[] {
  const isList = isRecord(value) && String(value.kind).endsWith("List") && "items" in value;
  const items = isList ? (value.items ?? []) : value;
  if (Array.isArray(items))
    return items.flatMap((item: unknown, index) => objectsIn(item, source, itemLines[index] ?? line));
  const where = `${source}:${line}`;

  const { apiVersion, kind, metadata } = isRecord(value) ? value : ({} as Record<string, unknown>);
  const { name, namespace } = isRecord(metadata) ? metadata : ({} as Record<string, unknown>);
  const texts = { apiVersion, kind, "metadata.name": name, "metadata.namespace": namespace || "default" };
  const lacking = Object.entries(texts).flatMap(([field, text]) =>
    typeof text === "string" && text ? [] : [field],
  );
  if (lacking.length === 0) return [{ object: value as Manifest, where }];
  throw new CapdError(
    "InvalidInput",
    `${where}: not a Kubernetes object: it has no text for ${lacking.join(", ")}`,
    {
      remedy: "Add what is missing, and put a name that looks like a number in quotes.",
      retryable: false,
    },
  );
}
