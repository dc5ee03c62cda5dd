import { truncate } from "../../base/text.js";
import { toNumber, unquote } from "./literals.js";
import type { Block, Command, Operand, Pipeline, Statement, Term } from "./syntax.js";
import { tokenize, type Token } from "./tokens.js";
import { TemplateError } from "./values.js";

const MAX_DEPTH = 100;
const MAX_ARGUMENTS = 1000;
const UNSUPPORTED = ["define", "template", "block", "call", "slice", "html", "js", "urlquery"];
const CONSTANTS = new Map([
  ["true", true],
  ["false", false],
  ["nil", undefined],
]);

/** As in Go, an unknown function or variable is an error even in a branch that is not taken. */
export function parse(text: string, functions: ReadonlySet<string>): Statement[] {
  const parser = new Parser(tokenize(text), functions);
  try {
    return parser.template();
  } catch (error) {
    if (error instanceof TemplateError) error.line ??= parser.line;
    throw error;
  }
}

class Parser {
  /** Of the last token taken. */
  line = 1;
  readonly #tokens: Token[];
  readonly #functions: ReadonlySet<string>;
  /** The variables of each open block. */
  readonly #scopes = [new Set(["$"])];
  #at = 0;
  #depth = 0;

  constructor(tokens: Token[], functions: ReadonlySet<string>) {
    this.#tokens = tokens;
    this.#functions = functions;
  }

  template(): Statement[] {
    const statements = this.#statements(false);
    if (this.#peek().kind !== "eof") throw unexpected(this.#take());
    return statements;
  }

  #peek(ahead = 0): Token {
    return this.#tokens[this.#at + ahead] ?? { kind: "eof", text: "", line: this.line, joined: false };
  }

  #take(): Token {
    const token = this.#peek();
    this.#at++;
    this.line = token.line;
    return token;
  }

  #sees(...texts: string[]): boolean {
    return this.#peek().kind !== "text" && texts.includes(this.#peek().text);
  }

  #accept(text: string): boolean {
    return this.#sees(text) && Boolean(this.#take());
  }

  #close(): void {
    const token = this.#take();
    if (token.kind !== "close") throw unexpected(token);
  }

  #nested<T>(read: () => T): T {
    if (++this.#depth > MAX_DEPTH) throw new TemplateError(`nested more than ${MAX_DEPTH} deep`);
    const result = read();
    this.#depth--;
    return result;
  }

  #statements(inRange: boolean): Statement[] {
    const statements: Statement[] = [];
    while (this.#peek().kind !== "eof" && !this.#sees("else", "end"))
      statements.push(this.#statement(inRange));
    return statements;
  }

  #statement(inRange: boolean): Statement {
    const { kind, text, line } = this.#peek();
    if (kind === "text") return { kind, text: this.#take().text, line };
    if (text === "if" || text === "with" || text === "range")
      return this.#nested(() => this.#block(text, inRange));
    if (text === "break" || text === "continue") {
      this.#take();
      if (!inRange) throw new TemplateError(`{{${text}}} is outside a range`);
      this.#close();
      return { kind: text, line };
    }
    const pipeline = this.#pipeline(1);
    this.#close();
    return { kind: "action", pipeline, line };
  }

  #block(kind: Block["kind"], inRange: boolean): Statement {
    const { line } = this.#take();
    this.#scopes.push(new Set());
    const pipeline = this.#pipeline(kind === "range" ? 2 : 1);
    this.#close();
    const body = this.#statements(inRange || kind === "range");
    const hasElse = this.#accept("else");
    let otherwise: Statement[];
    if (hasElse && kind !== "range" && this.#sees(kind)) {
      // The last of a chain takes the one {{end}}.
      otherwise = [this.#statement(inRange)];
    } else {
      if (hasElse) this.#close();
      otherwise = this.#statements(inRange);
      if (!this.#accept("end")) throw new TemplateError(`this {{${kind}}} has no {{end}}`, line);
      this.#close();
    }
    this.#scopes.pop();
    return { kind, pipeline, body, otherwise, line };
  }

  #pipeline(mostVariables: number): Pipeline {
    const variables: string[] = [];
    let assigns = false;
    if (this.#peek().kind === "variable" && [":=", "=", ","].includes(this.#peek(1).text)) {
      do {
        const token = this.#take();
        if (token.kind !== "variable" || variables.length === mostVariables) throw unexpected(token);
        variables.push(token.text);
      } while (this.#accept(","));
      assigns = this.#accept("=");
      if (!assigns && !this.#accept(":=")) throw unexpected(this.#take());
    }
    const commands = [this.#command(false)];
    while (this.#accept("|")) commands.push(this.#command(true));
    for (const name of variables) {
      if (assigns) this.#variable(name);
      else this.#scopes.at(-1)?.add(name);
    }
    return { variables, assigns, commands };
  }

  #command(piped: boolean): Command {
    if (this.#sees("nil")) throw unexpected(this.#take());
    const command: Command = [this.#operand()];
    while (this.#peek().kind !== "close" && !this.#sees("|", ")")) {
      if (this.#peek().joined) throw unexpected(this.#take());
      if (command.push(this.#operand()) > MAX_ARGUMENTS) throw new TemplateError("too many arguments");
    }
    if ((piped || command.length > 1) && (command[0].kind !== "function" || command[0].fields.length > 0)) {
      throw new TemplateError("only a function can be given arguments");
    }
    return command;
  }

  #operand(): Operand {
    const fields = this.#peek().kind === "field" ? [this.#take().text.slice(1)] : [];
    const term: Term = fields.length > 0 ? { kind: "dot" } : this.#term();
    const takesFields = fields.length > 0 || (term.kind !== "dot" && term.kind !== "literal");
    while (takesFields && this.#peek().kind === "field" && this.#peek().joined)
      fields.push(this.#take().text.slice(1));
    return { ...term, fields };
  }

  #term(): Term {
    const token = this.#take();
    const { kind, text } = token;
    if (kind === "quoted") return { kind: "literal", value: unquote(text) };
    if (kind === "number") return { kind: "literal", value: toNumber(text) };
    if (kind === "variable") return this.#variable(text);
    if (text === ".") return { kind: "dot" };
    if (text === "(") {
      const pipeline = this.#nested(() => this.#pipeline(1));
      if (!this.#accept(")")) throw new TemplateError("a ( has no )");
      return { kind: "group", pipeline };
    }
    if (kind !== "word") throw unexpected(token);
    if (CONSTANTS.has(text)) return { kind: "literal", value: CONSTANTS.get(text) };
    if (this.#functions.has(text)) return { kind: "function", name: text };
    throw new TemplateError(
      UNSUPPORTED.includes(text)
        ? `"${text}" is not supported`
        : `there is no function "${truncate(text, 40)}"`,
    );
  }

  #variable(name: string): Term {
    if (this.#scopes.some((scope) => scope.has(name))) return { kind: "variable", name };
    throw new TemplateError(`there is no variable ${truncate(name, 40)}`);
  }
}

function unexpected({ text, line }: Token): TemplateError {
  return new TemplateError(`unexpected ${truncate(text.trim(), 40)}`, line);
}
