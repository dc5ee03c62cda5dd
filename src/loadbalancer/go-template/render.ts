import { CapdError, messageOf } from "../../base/errors.js";
import { truncate } from "../../base/text.js";
import { BUILTINS, STOPS_AT, type TemplateFunction } from "./builtins.js";
import { show } from "./format.js";
import { parse } from "./parse.js";
import type { Block, Command, Operand, Pipeline, Statement, Term } from "./syntax.js";
import { checkLength, fieldOf, isTrue, kindOf, sortedEntries, TemplateError } from "./values.js";

/** A fraction of a second. A template for a load balancer with ten backends takes some hundreds. */
const MAX_STEPS = 200_000;
const CHARACTERS_PER_STEP = 16;

export interface TemplateOptions {
  /** Names the template in errors. */
  source: string;
  /** Beside the built-in ones. What they throw is reported as a fault of the template. */
  functions: Record<string, TemplateFunction>;
}

/**
 * Renders a Go `text/template`. Plain objects in `data` are structs, and `Map`s are maps. Work and output are
 * bounded. Every fault is a final `InvalidInput` that names the source and the line.
 */
export function renderTemplate(text: string, data: unknown, options: TemplateOptions): string {
  const functions = new Map([...BUILTINS, ...Object.entries(options.functions)]);
  const run = new Run(functions);
  try {
    checkLength(text.length);
    run.statements(parse(text, new Set(functions.keys())), { dot: data, variables: new Map([["$", data]]) });
    return run.output;
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    throw new CapdError(
      "InvalidInput",
      `${options.source}:${error.line ?? run.line}: ${truncate(error.message, 300)}`,
      {
        remedy: "Correct the template at that line.",
        retryable: false,
      },
    );
  }
}

interface Scope {
  dot: unknown;
  variables: Map<string, unknown>;
  outer?: Scope;
}

type Jump = "break" | "continue" | undefined;

function within(outer: Scope, dot = { value: outer.dot }): Scope {
  return { dot: dot.value, variables: new Map(), outer };
}

function holderOf(name: string, scope: Scope | undefined): Map<string, unknown> {
  if (!scope) throw new TemplateError(`there is no variable ${name}`);
  return scope.variables.has(name) ? scope.variables : holderOf(name, scope.outer);
}

function bind({ variables, assigns }: Pipeline, values: unknown[], scope: Scope): void {
  variables.forEach((name, at) => (assigns ? holderOf(name, scope) : scope.variables).set(name, values[at]));
}

function* entriesOf(value: unknown, variables: number): Iterable<[unknown, unknown]> {
  if (value instanceof Map) yield* sortedEntries(value);
  else if (Array.isArray(value)) yield* value.entries();
  else if (typeof value === "number" && variables < 2) for (let at = 0; at < value; at++) yield [at, at];
  else if (kindOf(value) !== "nil") {
    throw new TemplateError(
      `cannot range over ${kindOf(value)}${variables < 2 ? "" : " with two variables"}`,
    );
  }
}

class Run {
  output = "";
  line = 1;
  readonly #functions: ReadonlyMap<string, TemplateFunction>;
  #steps = 0;

  constructor(functions: ReadonlyMap<string, TemplateFunction>) {
    this.#functions = functions;
  }

  statements(statements: Statement[], scope: Scope): Jump {
    for (const statement of statements) {
      this.line = statement.line;
      this.#spend();
      const jump = this.#statement(statement, scope);
      if (jump) return jump;
    }
    return undefined;
  }

  /** Counts one step, and more for handling a large value. */
  #spend(value?: unknown): void {
    const size = typeof value === "string" || typeof value === "object" ? show(value).length : 0;
    checkLength(size);
    this.#steps += 1 + size / (typeof value === "string" ? CHARACTERS_PER_STEP : 4);
    if (this.#steps > MAX_STEPS) throw new TemplateError("the template takes too many steps");
  }

  #write(text: string): undefined {
    checkLength(this.output.length + text.length);
    this.output += text;
  }

  #statement(statement: Statement, scope: Scope): Jump {
    if (statement.kind === "text") return this.#write(statement.text);
    if (statement.kind === "break" || statement.kind === "continue") return statement.kind;
    if (statement.kind !== "action") return this.#block(statement, within(scope));
    const value = this.#pipeline(statement.pipeline, scope);
    return statement.pipeline.variables.length > 0 ? undefined : this.#write(show(value ?? "<no value>"));
  }

  #block({ kind, pipeline, body, otherwise }: Block, scope: Scope): Jump {
    const value = this.#pipeline(pipeline, scope);
    if (kind !== "range") {
      if (!isTrue(value)) return this.statements(otherwise, scope);
      return this.statements(body, kind === "with" ? within(scope, { value }) : scope);
    }
    this.#spend(value);
    let empty = true;
    for (const [key, item] of entriesOf(value, pipeline.variables.length)) {
      empty = false;
      this.#spend();
      bind(pipeline, pipeline.variables.length === 2 ? [key, item] : [item], scope);
      if (this.statements(body, within(scope, { value: item })) === "break") break;
    }
    return empty ? this.statements(otherwise, scope) : undefined;
  }

  #pipeline(pipeline: Pipeline, scope: Scope): unknown {
    let piped: unknown[] = [];
    for (const command of pipeline.commands) piped = [this.#command(command, piped, scope)];
    bind(pipeline, [...piped, ...piped], scope);
    return piped[0];
  }

  #command([first, ...rest]: Command, piped: unknown[], scope: Scope): unknown {
    if (first.kind !== "function" || first.fields.length > 0) return this.#operand(first, scope);
    const args: unknown[] = [];
    for (const operand of rest) {
      args.push(this.#operand(operand, scope));
      if (isTrue(args.at(-1)) === STOPS_AT.get(first.name)) return args.at(-1);
    }
    return this.#call(first.name, [...args, ...piped]);
  }

  #operand(operand: Operand, scope: Scope): unknown {
    this.#steps += operand.fields.length;
    this.#spend();
    return operand.fields.reduce(fieldOf, this.#term(operand, scope));
  }

  #term(term: Term, scope: Scope): unknown {
    switch (term.kind) {
      case "literal":
        return term.value;
      case "dot":
        return scope.dot;
      case "variable":
        return holderOf(term.name, scope).get(term.name);
      case "function":
        return this.#call(term.name, []);
      case "group":
        return this.#pipeline(term.pipeline, scope);
    }
  }

  #call(name: string, args: unknown[]): unknown {
    for (const arg of args) this.#spend(arg);
    try {
      const result = this.#functions.get(name)?.(...args);
      this.#spend(result);
      return result;
    } catch (error) {
      throw error instanceof TemplateError ? error : new TemplateError(`${name}: ${messageOf(error)}`);
    }
  }
}
