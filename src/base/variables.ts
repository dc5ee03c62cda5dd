import { CapdError } from "./errors.js";
import { DEEPEST, LARGEST_TEXT, tooLarge } from "./limits.js";

export type Variables = Readonly<Record<string, string | undefined>>;

const MOST_NAMED = 50;

export interface Substituted {
  text: string;
  /** Every variable that the text asked for, set or not. */
  used: Set<string>;
}

/**
 * Replaces `${VAR}` as clusterctl does. `${VAR:=d}`, `${VAR=d}` and `${VAR:-d}` give `d`, which may hold
 * further variables, when VAR is unset or empty. `$${` gives a literal `${`; a bare `$VAR` is left alone.
 * Rejects with every missing variable at once.
 */
export function substitute(text: string, variables: Variables, source: string): Substituted {
  const used = new Set<string>();
  const missing = new Map<string, number>();
  const lineAt = (offset: number): number => text.slice(0, offset).split("\n").length;

  function expand(from: number, to: number, depth: number): string {
    let result = "";
    for (let at = from; ;) {
      const open = text.indexOf("${", at);
      if (open < 0 || open >= to) return result + text.slice(at, to);
      if (open > at && text[open - 1] === "$") {
        result += `${text.slice(at, open)}{`;
        at = open + 2;
        continue;
      }
      const close = closingBrace(text, open);
      const head = close < 0 ? null : /^\$\{ *([A-Za-z_]\w*)(?: *$|(:=|:-|=))/.exec(text.slice(open, close));
      if (!head || depth > DEEPEST) throw malformed(source, lineAt(open));
      const [prefix, name = "", operator] = head;
      const value = Object.hasOwn(variables, name) ? variables[name] : undefined;
      used.add(name);
      if (!operator && value === undefined && !missing.has(name)) missing.set(name, open);
      result +=
        text.slice(at, open) +
        (operator && !value ? expand(open + prefix.length, close, depth + 1) : (value ?? ""));
      if (result.length > LARGEST_TEXT) throw tooLarge(`with its variables filled in, ${source}`);
      at = close + 1;
    }
  }

  const result = expand(0, text.length, 0);
  if (missing.size > 0) {
    const listed = [...missing]
      .slice(0, MOST_NAMED)
      .map(([name, offset]) => `${name} (line ${lineAt(offset)})`);
    const names =
      listed.join(", ") + (missing.size > MOST_NAMED ? `, and ${missing.size - MOST_NAMED} more` : "");
    throw new CapdError("InvalidInput", `${source}: variables with no value: ${names}`, {
      remedy:
        "Set them in the environment, give a default as in ${NAME:=default}, or write $${ for a literal ${.",
      retryable: false,
    });
  }
  return { text: result, used };
}

/** The brace that closes the `${` at `open` on the same line, or -1. */
function closingBrace(text: string, open: number): number {
  let depth = 0;
  for (let at = open; at < text.length && text[at] !== "\n"; at++) {
    if (text.startsWith("${", at)) depth++;
    else if (text[at] === "}" && --depth === 0) return at;
  }
  return -1;
}

function malformed(source: string, line: number): CapdError {
  return new CapdError(
    "InvalidInput",
    `${source}:${line}: a variable is neither \${NAME} nor \${NAME:=default}`,
    {
      remedy: "Correct it, or write $${ for a literal ${.",
      retryable: false,
    },
  );
}
