import type { NodeFacts } from "./plan.js";

const RAW_TAG = /(\{%-?\s*(?:end)?raw\s*-?%\})/;
const PLACEHOLDER = /\{\{-?\s*([\w.[\]"'\\-]+?)\s*-?\}\}/g;
/** An expression or a statement. It ends where the next begins, so that unclosed ones cost one pass in all. */
const TAG = /\{[{%](?:(?!\{[{%]).)*?[}%]\}/gs;
const STRING = /"[^"]*"|'[^']*'/g;
/** Not a field or a variable of a Go template, and without a method that is called on it. */
const VARIABLE = /(?<![\w.$])(?:(?:ds|v1)(?:\.\w+\b(?!\()){1,8}|local_hostname\b|instance_id\b)/g;
const INSTANCE_DATA = /^(ds|v1)\.|^(local_hostname|instance_id)$/;
const META_DATA = /^(ds\.meta_data|v1)\./;

export interface Rendered {
  text: string;
  /** Instance data that we lack. */
  unknown: string[];
  /** Instance data within a longer expression or a statement. Only names: the rest may be secret. */
  unevaluated: string[];
}

/**
 * Fills in cloud-init's placeholders for instance data. All other braces stay as written, as they do with
 * upstream's provider: users' files hold Go templates.
 */
export function renderJinja(text: string, node: NodeFacts): Rendered {
  if (!/^## *template: *jinja/i.test(text)) return { text, unknown: [], unevaluated: [] };
  const values = new Map([
    ["hostname", node.hostname],
    ["local_hostname", node.hostname],
    ["instance_id", node.hostname],
    ["local_ipv4", node.ipv4],
    ["provider_id", node.providerID],
  ]);
  const unknown = new Set<string>();
  const unevaluated = new Set<string>();
  const fill = (whole: string, expression: string): string => {
    const name = dotted(expression).replaceAll("-", "_");
    if (!INSTANCE_DATA.test(name)) return whole;
    const value = values.get(name.replace(META_DATA, ""));
    if (value === undefined) unknown.add(name);
    return value ?? whole;
  };
  const rendered = outsideRawBlocks(text, (part) => {
    for (const name of variablesIn(part.replace(PLACEHOLDER, ""))) unevaluated.add(name);
    return part.replace(PLACEHOLDER, fill);
  });
  return { text: rendered, unknown: [...unknown], unevaluated: [...unevaluated] };
}

/** `a["b-c"]` as `a.b_c`. In a command the quotes arrive with a backslash, since it is rendered before it is parsed. */
function dotted(expression: string): string {
  return expression.replace(
    /\[\\?["']([\w-]+)\\?["']\]/g,
    (_, key: string) => `.${key.replaceAll("-", "_")}`,
  );
}

/** The instance data that the tags of a text use. */
function variablesIn(text: string): string[] {
  return (text.match(TAG) ?? []).flatMap((tag) => dotted(tag).replace(STRING, " ").match(VARIABLE) ?? []);
}

/** A tag with no partner stays as written. */
function outsideRawBlocks(text: string, change: (part: string) => string): string {
  // Texts and tags by turns.
  const pieces = text.split(RAW_TAG);
  const lastEnd = pieces.findLastIndex((piece, at) => at % 2 === 1 && piece.includes("endraw"));
  let raw = false;
  const rendered = pieces.map((piece, at) => {
    if (at % 2 === 0) return raw ? piece : change(piece);
    if (piece.includes("endraw") !== raw || at > lastEnd) return piece;
    raw = !raw;
    return "";
  });
  return rendered.join("");
}
