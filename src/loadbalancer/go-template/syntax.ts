export type Term =
  | { kind: "literal"; value: unknown }
  | { kind: "dot" }
  | { kind: "variable"; name: string }
  | { kind: "function"; name: string }
  | { kind: "group"; pipeline: Pipeline };

/** A term, and the fields that are then taken from it. */
export type Operand = Term & { fields: string[] };

/** Only a function is followed by arguments. */
export type Command = [Operand, ...Operand[]];

export interface Pipeline {
  variables: string[];
  /** With `=`, and not `:=`. */
  assigns: boolean;
  commands: Command[];
}

export interface Block {
  kind: "if" | "with" | "range";
  pipeline: Pipeline;
  body: Statement[];
  otherwise: Statement[];
}

export type Statement = { line: number } & (
  | { kind: "text"; text: string }
  | { kind: "action"; pipeline: Pipeline }
  | { kind: "break" }
  | { kind: "continue" }
  | Block
);
