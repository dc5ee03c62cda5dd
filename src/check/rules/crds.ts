import { isDeepStrictEqual } from "node:util";
import { finding, type Finding } from "../catalog.js";
import { UNREFERENCED, type Definition, type Infrastructure } from "../definitions.js";
import { pluralOf } from "../plural.js";
import { at, entriesAt, textAt } from "../values.js";

/** Why the API server would refuse the CRD, as far as the other rules depend on it. */
export function invalidity({ entry, group, kind, plural, versions }: Definition): Finding | undefined {
  const invalid = (message: string, fix: string): Finding => finding("crd-valid", entry, message, fix);
  if (entry.version !== "v1")
    return invalid(
      `Kubernetes no longer serves CRDs as ${entry.version}`,
      "Generate it as apiextensions.k8s.io/v1.",
    );
  if (!group || !kind || !plural)
    return invalid(
      "it lacks its group, kind or plural",
      "Set spec.group, spec.names.kind and spec.names.plural.",
    );
  if (versions.some(({ name, schema }) => !name || !schema))
    return invalid(
      "a version lacks its name or schema",
      "Give each of spec.versions a name and a schema.openAPIV3Schema.",
    );
  const stored = versions.filter(({ storage }) => storage).length;
  if (stored !== 1)
    return invalid(`it has ${stored} storage versions`, "Set storage: true on exactly one of spec.versions.");
  return undefined;
}

/** clusterctl holds every CRD to this, whether or not the contract applies to its kind. */
export function* checkName({ entry, group, kind, plural, unreferenced }: Definition): Generator<Finding> {
  const expected = (unreferenced ? undefined : pluralOf(kind)) ?? plural;
  const name = `${expected}.${group}`;
  if (expected !== plural) {
    yield finding(
      "crd-name",
      entry,
      `Cluster API looks ${kind} up as ${name}, and its plural is ${plural}`,
      `Name it ${name}, with the plural ${expected}. If no object of Cluster API's refers to the kind, annotate it with ${UNREFERENCED} instead.`,
    );
  } else if (entry.name !== name) {
    yield finding("crd-name", entry, "its name is not its plural and its group", `Name it ${name}.`);
  }
}

export function* checkDefinition({ entry, kind, role, claims }: Infrastructure): Generator<Finding> {
  if (textAt(entry.body, "spec", "scope") !== "Namespaced")
    yield finding("crd-scope", entry, `${kind} is not namespaced`, "Set spec.scope to Namespaced.");

  // The API server fills in the right one.
  const listKind = textAt(entry.body, "spec", "names", "listKind") || `${kind}List`;
  if (listKind !== `${kind}List`)
    yield finding(
      "list-kind",
      entry,
      `its list kind is ${listKind}`,
      `Set spec.names.listKind to ${kind}List.`,
    );

  const used = [...new Set(claims.flatMap(({ version }) => version ?? []))];
  for (const { name, hasStatus } of used) {
    if (hasStatus || role.endsWith("Template")) continue;
    const message = `${name} has no status subresource, so a controller's writes to /status fail`;
    yield finding("status-subresource", entry, message, `Add subresources: { status: {} } to ${name}.`);
  }

  const [first, second] = used;
  const converts = textAt(entry.body, "spec", "conversion", "strategy") === "Webhook";
  if (first && second && !converts && !isDeepStrictEqual(fieldsOf(first.schema), fieldsOf(second.schema))) {
    yield finding(
      "conversion",
      entry,
      `${first.name} and ${second.name} have different fields, and nothing converts between them`,
      "Set spec.conversion to a webhook, or serve one version.",
    );
  }
}

/** A schema's fields and their types, without its descriptions and bounds. */
function fieldsOf(schema: unknown): unknown {
  if (!schema) return undefined;
  const fields = entriesAt(schema, "properties").map(([name, inner]) => [name, fieldsOf(inner)]);
  return [at(schema, "type"), Object.fromEntries(fields), fieldsOf(at(schema, "items"))];
}
