import { LineCounter, parseAllDocuments, stringify, type Tags } from "yaml";
import { CapdError, messageOf } from "./errors.js";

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
    uniqueKeys: profile === "kubectl",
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
  for (const document of documents) {
    const [error] = document.errors;
    if (error) throw invalid(error.pos[0], withoutQuotation(error.message));
    const start = document.contents?.range[0] ?? document.range[0];
    let value: unknown;
    try {
      value = document.toJS({ maxAliasCount: 10_000 });
    } catch (cause) {
      throw invalid(start, withoutQuotation(messageOf(cause)));
    }
    if (value !== null) result.push({ value, line: lineCounter.linePos(start).line });
  }
  return result;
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
