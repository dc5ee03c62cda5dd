import { DEEPEST } from "../base/limits.js";
import { finding, type Finding } from "./catalog.js";

/**
 * Variables as clusterctl reads them, which is more than base/variables.ts takes: shell functions such as
 * `${A/b/c}`, and `$$` for a dollar sign anywhere. A release is checked as it stands, with no variable set.
 */

export interface Filled {
  /** Has the same lines as the original. Absent if a variable is malformed. */
  text?: string;
  /** Each variable, with the line of its first use. */
  used: Map<string, number>;
  findings: Finding[];
}

interface Variable {
  name: string;
  operator?: string;
  value: string;
  /** The offset after its closing brace. */
  end: number;
}

const NAME = String.raw`[\p{L}\p{Nd}_]+`;
const BARE = new RegExp(String.raw`\$\{\s*(${NAME})\s*\}`, "uy");
const HEAD = new RegExp(
  String.raw`\$\{(?:#(${NAME})(?=\})|(${NAME})(:[-=?+]|=|[,^]{1,2}(?=\})|(?:##?|%%?|:)(?!\})|/))`,
  "uy",
);
const REPLACEMENT = /^[/#%]?.+\//s;

/** Stands for a value that only the user knows. It is plain text anywhere in YAML, as `${NAME}` is not. */
const unknown = (name: string): string => `⟦${name}⟧`;

export function hasVariable(text: string): boolean {
  return text.includes("⟦");
}

/** Turns what stands for unknown values back into what the file says. */
export function asWritten(text: string): string {
  return text.replace(/⟦([^⟦⟧]*)⟧/g, "$${$1}");
}

const lineEnds = (text: string): number => text.split("\n").length - 1;

function standsAlone(text: string, start: number, end: number): boolean {
  while (text[start - 1] === " ") start--;
  while (text[end] === " ") end++;
  return (text[start - 1] ?? "\n") === "\n" && (text[end] ?? "\n") === "\n";
}

export function fillVariables(text: string, file: string): Filled {
  const used = new Map<string, number>();
  const findings: Finding[] = [];

  /** The `${…}` at `open`, or undefined if it is malformed. */
  function variableAt(open: number, depth: number): Variable | undefined {
    BARE.lastIndex = HEAD.lastIndex = open;
    const bare = BARE.exec(text);
    if (bare?.[1]) return { name: bare[1], value: unknown(bare[1]), end: BARE.lastIndex };
    const head = depth < DEEPEST ? HEAD.exec(text) : null;
    if (!head) return undefined;
    const [, counted, name = counted ?? "", operator = "#"] = head;
    let argument = "";
    let end = HEAD.lastIndex;
    while (text[end] !== "}") {
      const inner = text.startsWith("${", end)
        ? variableAt(end, depth + 1)
        : { value: text[end], end: end + 1 };
      if (inner?.value === undefined) return undefined;
      argument += inner.value;
      end = inner.end;
    }
    if (operator === "/" && !REPLACEMENT.test(argument)) return undefined;
    const isDefault = /^(:.|=)$/.test(operator);
    return { name, value: isDefault && argument ? argument : unknown(name), end: end + 1, operator };
  }

  let result = "";
  let line = 1;
  let from = 0;
  const next = /\$[${]/g;
  for (let match = next.exec(text); match; match = next.exec(text)) {
    const open = match.index;
    const before = text.slice(from, open);
    line += lineEnds(before);
    if (match[0] === "$$") {
      result += `${before}$`;
      from = next.lastIndex;
      continue;
    }
    const variable = variableAt(open, 0);
    if (!variable) {
      const fix = "Write ${NAME} or ${NAME:=default}, or $${ for a literal ${.";
      findings.push(finding("variable-syntax", { file, line }, "clusterctl cannot parse this variable", fix));
      // clusterctl stops here too, and one lost brace would make all that follow look wrong.
      return { used, findings };
    }
    const { name, value, end, operator } = variable;
    const written = text.slice(open, end);
    // The first use alone decides whether clusterctl asks for a value.
    if (!used.has(name)) {
      used.set(name, line);
      if (operator && written === `\${${name}${operator}}` && /[-=]$/.test(operator)) {
        const message = `clusterctl takes the empty default of ${name} for none, and demands a value`;
        findings.push(
          finding("variable-default", { file, line }, message, `Write \${${name}:=""}, or give a default.`),
        );
      }
    }
    // On a line of its own, it stands for any number of whole fields.
    const kept = value === unknown(name) && standsAlone(text, open, end) ? "" : value;
    result += before + kept + "\n".repeat(lineEnds(written) - lineEnds(kept));
    line += lineEnds(written);
    from = next.lastIndex = end;
  }
  return { text: result + text.slice(from), used, findings };
}
