import { loadAll, YAMLException, type LoadOptions, type State } from "js-yaml";
import { stringify, type ScalarTag } from "yaml";
import { CapdError } from "./errors.js";
import { DEEPEST, LARGEST_TEXT, MIB, MOST_MERGED } from "./limits.js";
import { isRecord } from "./objects.js";
import { PlainScalar, schemaOf, type Profile } from "./yaml-schema.js";

export type { Profile };

export interface YamlDocument {
  value: unknown;
  /** Where the document's content starts, counted from 1. */
  line: number;
  /** The same for each item, if it is a list or has one under `items`. */
  itemLines?: number[];
}

/** A node that the parser has begun. */
interface Open {
  line: number;
  /** Where each of its children starts, if it may be the document's list. */
  lines?: number[];
}

const TOO_DEEP = `it is nested more than ${DEEPEST} deep`;

/**
 * The documents of a text, less the empty ones. An error names `source` and the line, and quotes
 * nothing of the text, which may be secret.
 *
 * js-yaml reads here, since it builds the values as it goes. The package that writes would first build two
 * trees, of up to 500 times the text's size.
 */
export function parseYaml(text: string, source: string, profile: Profile = "kubectl"): YamlDocument[] {
  const invalid = (line: number, problem: string): CapdError =>
    new CapdError("InvalidInput", `${source}:${line}: not valid YAML: ${problem}`, {
      remedy: "Correct the YAML at that line.",
      retryable: false,
    });
  const documents: YamlDocument[] = [];
  const open: Open[] = [];
  const itemLines = new WeakMap<object, number[]>();
  let last: unknown;
  // Bootstrap data may unpack to more than a file may hold.
  let room = LARGEST_TEXT + text.length;

  function begin({ line }: State): void {
    const siblings = open.at(-1)?.lines;
    // What may be a first key is read one level down, and a list in flow style may be one.
    const listed = open.length === 0 || siblings?.length === 0 || last === "items";
    siblings?.push(line + 1);
    open.push({ line: line + 1, lines: listed ? [] : undefined });
  }

  function end(value: unknown): void {
    const { line = 1, lines } = open.pop() ?? {};
    last = value;
    if (open.length < 4 && Array.isArray(value) && lines?.length === value.length && !itemLines.has(value))
      itemLines.set(value, lines);
    if (open.length > 0 || value === null) return;
    room = roomAfter(value, room, 0, (problem) => invalid(line, problem));
    const list = isRecord(value) ? value.items : value;
    const found = Array.isArray(list) && itemLines.get(list);
    documents.push({ value, line, ...(found && { itemLines: found }) });
  }

  const options: LoadOptions & { maxDepth: number; maxTotalMergeKeys: number } = {
    schema: schemaOf(profile),
    // A repeated key takes its last value.
    json: profile === "cloud-init",
    // It counts the innermost scalar, and that level for a first key.
    maxDepth: DEEPEST + 2,
    maxTotalMergeKeys: MOST_MERGED,
    listener: (event, state) => (event === "open" ? begin(state) : end(state.result)),
  };
  try {
    loadAll(text, null, options);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // What is left open is noticed only after the last line.
    const at = Math.min(error.mark.position, text.trimEnd().length);
    // Text from a web page may have these, which look right and are no white space to YAML.
    const odd = text.search(/[:\-\n] *\u00a0/);
    const hint = odd < 0 ? "" : `; line ${lineAt(text, odd + 1)} has a no-break space`;
    throw invalid(lineAt(text, at), problemOf(error) + hint);
  }
  return documents;
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

function problemOf({ reason }: YAMLException): string {
  if (reason.includes("maxDepth")) return TOO_DEEP;
  if (reason.includes("maxTotalMergeKeys")) return `it merges more than ${MOST_MERGED} keys with <<`;
  if (reason === "duplicated mapping key") return "Map keys must be unique";
  if (reason.startsWith("bad indentation")) return `${reason}, or a value that needs quotes`;
  // What the parser quotes of the text follows one of these.
  return reason.replace(/(: | "| !<).*/s, "");
}

/** An alias shares its value, so only a walk shows how large a document is, or that it holds itself. */
function roomAfter(value: unknown, room: number, depth: number, invalid: (problem: string) => Error): number {
  if (depth > DEEPEST) throw invalid(`${TOO_DEEP}, or an alias lies within its anchor`);
  const content = value instanceof PlainScalar ? value.text : value;
  const sized = typeof content === "string" || content instanceof Uint8Array;
  let left = room - (sized ? Math.max(1, content.length) : 1);
  if (left < 0) throw invalid(`its aliases make it more than ${LARGEST_TEXT / MIB} MiB larger`);
  if (Array.isArray(content)) for (const item of content) left = roomAfter(item, left, depth + 1, invalid);
  else if (!sized && isRecord(content))
    for (const key in content) left = roomAfter(content[key], left - key.length, depth + 1, invalid);
  return left;
}

/** To Go's reader these are line breaks, a byte-order mark, or forbidden. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;
/** In a block, it would take this for indentation. */
const INDENTED = /^\n*[\t ]/;
/** It drops underscores before it tries a number, and takes a base in either case. */
const GO_NUMBER = /^[-+]?(?:0[box][-+]?[\da-f]+|(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)$/i;

/** Text that the writer, left to itself, would give a form that Go reads as something else. */
const ESCAPED: ScalarTag = {
  tag: "tag:yaml.org,2002:str",
  default: true,
  // A tag with a test is preferred to the usual one.
  test: /^"/,
  identify: (value) =>
    typeof value === "string" &&
    (value.search(UNPRINTABLE) >= 0 || INDENTED.test(value) || GO_NUMBER.test(value.replaceAll("_", ""))),
  resolve: (text) => text,
  stringify: ({ value }) =>
    JSON.stringify(value).replace(UNPRINTABLE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`),
};

/** Documents that YAML 1.1 and 1.2 readers understand alike, with no anchors and no folded lines. */
export function formatYaml(...documents: unknown[]): string {
  return documents
    .map((document) =>
      stringify(document, {
        compat: "yaml-1.1",
        customTags: [ESCAPED],
        aliasDuplicateObjects: false,
        lineWidth: 0,
      }),
    )
    .join("---\n");
}
