import { groupOf } from "../base/objects.js";
import { finding, type Finding, type Place } from "./catalog.js";
import { at, listAt, textAt } from "./values.js";
import { fillVariables } from "./variables.js";
import { parse } from "./yaml.js";

export interface SourceFile {
  /** Its path, for messages. */
  source: string;
  text: string;
}

/** An object of a file. Only what is named here is known to be there. */
export interface Entry extends Place {
  group: string;
  version: string;
  kind: string;
  name: string;
  /** Empty if it names none. */
  namespace: string;
  body: unknown;
}

export interface Contents {
  file: string;
  /** Absent if the file cannot be parsed. */
  entries?: Entry[];
  variables: Map<string, number>;
  findings: Finding[];
}

/** The objects that clusterctl would find in a file. */
export function contentsOf({ source: file, text }: SourceFile): Contents {
  const { text: filled, used: variables, findings } = fillVariables(text, file);
  if (filled === undefined) return { file, variables, findings };
  const { documents, findings: problems } = parse(filled, file);
  findings.push(...problems);
  if (!documents) return { file, variables, findings };
  const entries: Entry[] = [];

  function add(body: unknown, line: number): void {
    const [apiVersion, kind, name] = [
      textAt(body, "apiVersion"),
      textAt(body, "kind"),
      textAt(body, "metadata", "name"),
    ];
    const lacking = Object.entries({ apiVersion, kind, "metadata.name": name }).filter(([, value]) => !value);
    if (lacking.length > 0) {
      const message = `this is not a Kubernetes object: it has no text for ${lacking.map(([field]) => field).join(", ")}`;
      findings.push(
        finding("object", { file, line }, message, "Add what is missing, or remove the document."),
      );
      return;
    }
    const version = apiVersion.slice(apiVersion.indexOf("/") + 1);
    const namespace = textAt(body, "metadata", "namespace");
    entries.push({
      file,
      line,
      object: `${kind}/${name}`,
      group: groupOf(apiVersion),
      version,
      kind,
      name,
      namespace,
      body,
    });
  }

  for (const { value, line, itemLines } of documents) {
    const isList =
      Array.isArray(value) || (textAt(value, "kind").endsWith("List") && at(value, "items") !== undefined);
    if (!isList) {
      add(value, line);
      continue;
    }
    const fix = "Write each item as a document of its own, with --- between them.";
    findings.push(finding("object", { file, line }, "clusterctl does not unpack a list of objects", fix));
    const items: unknown[] = Array.isArray(value) ? value : listAt(value, "items");
    for (const [index, item] of items.entries()) add(item, itemLines?.[index] ?? line);
  }
  return { file, entries, variables, findings };
}

export function entriesOfKind(entries: readonly Entry[], ...kinds: string[]): Entry[] {
  return entries.filter(({ kind }) => kinds.includes(kind));
}

export function labelOf({ body }: Entry, key: string): string {
  return textAt(body, "metadata", "labels", key);
}
