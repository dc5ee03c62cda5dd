import { TemplateError } from "./values.js";

export interface Token {
  kind: "text" | "close" | "quoted" | "number" | "field" | "variable" | "word" | "mark" | "eof";
  text: string;
  line: number;
  /** No space parts it from the token before. */
  joined: boolean;
}

const SPACE = " \t\r\n";
const OPEN = /\{\{(-[ \t\r\n])?/g;
const COMMENT_END = /\*\/(?:[ \t\r\n]-)?\}\}/y;
const IN_ACTION: [Token["kind"] | "space", RegExp][] = [
  ["close", /(?:[ \t\r\n]+-)?\}\}/y],
  ["space", /[ \t\r\n]+/y],
  ["quoted", /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`/y],
  ["number", /[-+]?\.?\d(?:[eEpP][-+]|[\w.])*/y],
  ["field", /\.[\p{L}\d_]+/uy],
  ["variable", /\$[\p{L}\d_]*/uy],
  ["word", /[\p{L}\d_]+/uy],
  ["mark", /:=|[=|(),.]/y],
];

/** Texts come trimmed, and comments are left out. An action is its tokens up to a `close`. */
export function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  let at = 0;
  let line = 1;
  const match = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    return pattern.exec(source);
  };
  const moveTo = (end: number): void => {
    for (; at < end; at++) if (source[at] === "\n") line++;
  };

  /** This and `action` return the delimiter that closed it. */
  function comment(): string {
    const start = line;
    const end = source.indexOf("*/", at + 2);
    moveTo(end);
    const close = end < 0 ? undefined : match(COMMENT_END)?.[0];
    if (!close) throw new TemplateError("a comment must end with */}}", start);
    moveTo(at + close.length);
    return close;
  }

  function action(): string {
    const start = line;
    for (let joined = false; ;) {
      const [kind, pattern] = IN_ACTION.find(([, candidate]) => match(candidate)) ?? [];
      const text = pattern && match(pattern)?.[0];
      if (!kind || !text) {
        if (at === source.length) throw new TemplateError("this action has no }}", start);
        const character = source.charAt(at);
        throw new TemplateError(
          `${"\"'`".includes(character) ? "unclosed" : "unexpected"} ${character}`,
          line,
        );
      }
      if (kind !== "space") tokens.push({ kind, text, line, joined });
      joined = kind !== "space";
      moveTo(at + text.length);
      if (kind === "close") return text;
    }
  }

  for (;;) {
    const open = match(OPEN);
    let end = open?.index ?? source.length;
    while (open?.[1] && end > at && SPACE.includes(source.charAt(end - 1))) end--;
    if (end > at) tokens.push({ kind: "text", text: source.slice(at, end), line, joined: false });
    if (!open) return tokens;
    moveTo(open.index + open[0].length);
    const close = source.startsWith("/*", at) ? comment() : action();
    while (close.endsWith("-}}") && at < source.length && SPACE.includes(source.charAt(at))) moveTo(at + 1);
  }
}
