import type { NodeFacts } from "./plan.js";

const RAW_BLOCK = /\{%-?\s*raw\s*-?%\}([\s\S]*?)\{%-?\s*endraw\s*-?%\}/;
const PLACEHOLDER = /\{\{-?\s*([\w.[\]"'\\-]+)\s*-?\}\}/;
const TOKEN = new RegExp(`${RAW_BLOCK.source}|${PLACEHOLDER.source}`, "g");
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
  const rendered = text.replace(TOKEN, (whole, raw: string | undefined, expression: string | undefined) => {
    if (expression === undefined) return raw ?? "";
    // In a command the quotes of `["key"]` arrive with a backslash, since it is rendered before it is parsed.
    const name = expression.replace(/\[\\?["']([\w-]+)\\?["']\]/g, ".$1").replaceAll("-", "_");
    if (!INSTANCE_DATA.test(name) && name !== "local_hostname" && name !== "instance_id") return whole;
    const value = values.get(name.replace(INSTANCE_DATA, ""));
    if (value === undefined) unknown.add(name);
    return value ?? whole;
  });
  return { text: rendered, unknown: [...unknown] };
}
