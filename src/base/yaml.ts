import {
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  stringify,
  visit,
  type Document,
  type Tags,
} from "yaml";
import { CapdError, messageOf } from "./errors.js";
import { DEEPEST, LARGEST_TEXT, MIB } from "./limits.js";

/**
 * Whose reading of YAML 1.1 to follow. They differ on plain scalars: `y`, `n`, `1e3` and `0o644` are
 * text to cloud-init (PyYAML) and typed values to kubectl. Dates and `1:30` stay text under both, since
 * no field that we read wants anything else.
 */
export type Profile = "kubectl" | "cloud-init";

const TAG = "tag:yaml.org,2002:";
const DIGITS = String.raw`(?:[0-9][0-9_]*(?:\.[0-9_]*)?|\.[0-9][0-9_]*)`;

function tagsOf(profile: Profile, tags: Tags): Tags {
  const kubectl = profile === "kubectl";
  return tags.flatMap((tag): Tags => {
    if (typeof tag === "string" || tag.collection !== undefined || !tag.test) return [tag];
    const { test } = tag;
    const narrowed = (guard: string): Tags => [{ ...tag, test: new RegExp(`^(?=${guard})${test.source}`) }];
    if (tag.tag === `${TAG}timestamp` || tag.format === "TIME") return [];
    if (tag.tag === `${TAG}bool` && !kubectl) return narrowed("..");
    if (tag.format === "EXP")
      return narrowed(kubectl ? `[-+]?${DIGITS}[eE]` : `[-+]?(?=.*\\.)${DIGITS}[eE][-+]`);
    if (tag.tag === `${TAG}float` && test.test("1.5")) return narrowed(`[-+]?${DIGITS}$`);
    if (tag.format === "OCT" && kubectl) {
      const resolve = (text: string): number => Number.parseInt(text.replace(/[o_]/g, ""), 8);
      return [{ ...tag, test: /^[-+]?0o?[0-7][0-7_]*$/, resolve }];
    }
    return [tag];
  });
}

export interface YamlDocument {
  value: unknown;
  /** Where the document's content starts, counted from 1. */
  line: number;
  /** The same for each item, if it is a list or has one under `items`. */
  itemLines?: number[];
}

/**
 * The documents of a text, less the empty ones. An error names `source` and the line, and quotes
 * nothing of the text, which may be secret.
 */
export function parseYaml(text: string, source: string, profile: Profile = "kubectl"): YamlDocument[] {
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, {
    version: "1.1",
    customTags: (tags) => tagsOf(profile, tags),
    // Its own check compares every key with every other.
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: "silent",
    lineCounter,
  });
  const invalid = (offset: number, problem: string): CapdError =>
    new CapdError(
      "InvalidInput",
      `${source}:${lineCounter.linePos(offset).line}: not valid YAML: ${problem}`,
      {
        remedy: "Correct the YAML at that line.",
        retryable: false,
      },
    );

  const result: YamlDocument[] = [];
  // Bootstrap data may unpack to more than a file may hold.
  let room = LARGEST_TEXT + text.length;
  for (const document of documents) {
    const [error] = document.errors;
    if (error) throw invalid(error.pos[0], withoutQuotation(error.message));
    const repeated = profile === "kubectl" ? repeatedKeyIn(document) : undefined;
    if (repeated !== undefined) throw invalid(repeated, "Map keys must be unique");
    const start = document.contents?.range[0] ?? document.range[0];
    let value: unknown;
    try {
      value = document.toJS({ maxAliasCount: 10_000 });
      room = roomAfter(value, room, 0);
    } catch (cause) {
      throw invalid(start, withoutQuotation(messageOf(cause)));
    }
    if (value === null) continue;
    const list = isMap(document.contents) ? document.get("items") : document.contents;
    const lineOf = (node: unknown): number =>
      lineCounter.linePos((isNode(node) && node.range?.[0]) || start).line;
    result.push({
      value,
      line: lineOf(undefined),
      ...(isSeq(list) && { itemLines: list.items.map(lineOf) }),
    });
  }
  return result;
}

/** Where a key stands for the second time. */
function repeatedKeyIn(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map((pair) => pair.key).filter(isScalar)) {
        if (seen.has(key.value)) offset ??= key.range?.[0];
        seen.add(key.value);
      }
    },
  });
  return offset;
}

/** An alias shares its value, so only a walk shows how large a document is, or that it holds itself. */
function roomAfter(value: unknown, room: number, depth: number): number {
  if (depth > DEEPEST)
    throw new Error(`it is nested more than ${DEEPEST} deep, or an alias lies within its anchor`);
  let left =
    room - (typeof value === "string" || value instanceof Uint8Array ? Math.max(1, value.length) : 1);
  if (left < 0) throw new Error(`its aliases make it more than ${LARGEST_TEXT / MIB} MiB larger`);
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return left;
  const parts =
    Array.isArray(value) || value instanceof Map || value instanceof Set
      ? value
      : Object.entries(value).flat();
  for (const part of parts) left = roomAfter(part, left, depth + 1);
  return left;
}

/** The parser puts what it quotes of the text after a colon, or begins it with a backslash. */
function withoutQuotation(message: string): string {
  return message.replace(/(: | \\).*/s, "");
}

/** Documents that YAML 1.1 and 1.2 readers understand alike, with no anchors and no folded lines. */
export function formatYaml(...documents: unknown[]): string {
  return documents
    .map((document) =>
      stringify(document, { compat: "yaml-1.1", aliasDuplicateObjects: false, lineWidth: 0 }),
    )
    .join("---\n");
}
