import type { NodeFacts } from "./plan.js";

const RAW_TAG = /(\{%-?\s*(?:end)?raw\s*-?%\})/;
const PLACEHOLDER = /\{\{-?\s*([\w.[\]"'\\-]+)\s*-?\}\}/g;
const INSTANCE_DATA = /^(ds\.meta_data|v1)\./;

/**
 * Fills in cloud-init's placeholders for instance data. All other braces stay as written, as they do with
 * upstream's provider: users' files hold Go templates. `unknown` lists instance data that we lack.
 */
export function renderJinja(text: string, node: NodeFacts): { text: string; unknown: string[] } {
  if (!/^## *template: *jinja/i.test(text)) return { text, unknown: [] };
  const values = new Map([
    ["hostname", node.hostname],
    ["local_hostname", node.hostname],
    ["instance_id", node.hostname],
    ["local_ipv4", node.ipv4],
    ["provider_id", node.providerID],
  ]);
  const unknown = new Set<string>();
  const fill = (whole: string, expression: string): string => {
    // In a command the quotes of `["key"]` arrive with a backslash, since it is rendered before it is parsed.
    const name = expression.replace(/\[\\?["']([\w-]+)\\?["']\]/g, ".$1").replaceAll("-", "_");
    if (!INSTANCE_DATA.test(name) && name !== "local_hostname" && name !== "instance_id") return whole;
    const value = values.get(name.replace(INSTANCE_DATA, ""));
    if (value === undefined) unknown.add(name);
    return value ?? whole;
  };
  const rendered = outsideRawBlocks(text, (part) => part.replace(PLACEHOLDER, fill));
  return { text: rendered, unknown: [...unknown] };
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
