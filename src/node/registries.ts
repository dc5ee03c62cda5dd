import { CapdError } from "../base/errors.js";
import { toBase64 } from "../base/text.js";
import { scopeOf, type Login } from "../runtime/credentials.js";
import { canonicalHost } from "../runtime/references.js";
import type { FileEntry } from "../runtime/types.js";

export interface Mirror {
  /** `HOST[:PORT]`, or `*` for every registry that has no entry of its own. */
  registry: string;
  /** HTTP or HTTPS URLs, tried in order before the registry itself. */
  endpoints: readonly string[];
  /** Accepts any certificate from the endpoints. */
  insecure?: boolean;
}

export const CONTAINERD_CONFIG = "/etc/containerd/config.toml";
const HOSTS_DIRECTORY = "/etc/containerd/certs.d";
const KUBELET_LOGINS = "/var/lib/kubelet/config.json";

const HOST = /^([a-z\d]([a-z\d.-]{0,251}[a-z\d])?|\[[a-f\d:]+\])(:\d{1,5})?$/;

function invalid(field: string, expected: string): CapdError {
  // The value is not repeated: a URL may hold a password.
  return new CapdError("InvalidInput", `spec.registryMirrors${field} is not ${expected}`, {
    remedy: "Correct it in the cluster's spec.",
    retryable: false,
  });
}

/**
 * Checks the mirrors at once. The function that it returns gives their files, for a node whose containerd
 * has this configuration.
 */
export function mirrorFiles(mirrors: readonly Mirror[]): (config: string | undefined) => FileEntry[] {
  const registries = new Map<string, Map<string, string>>();
  for (const [index, { registry, endpoints, insecure }] of mirrors.entries()) {
    const host = canonicalHost(registry);
    if (host !== "*" && !HOST.test(host)) throw invalid(`[${index}].registry`, 'HOST, HOST:PORT or "*"');
    const name = host === "*" ? "_default" : host;
    // TOML allows no table twice, so entries for one registry merge and an endpoint's first mention wins.
    const tables = registries.get(name) ?? new Map<string, string>();
    registries.set(name, tables);
    for (const [position, endpoint] of endpoints.entries()) {
      const url = toEndpoint(endpoint, `[${index}].endpoints[${position}]`);
      if (!tables.has(url)) tables.set(url, hostTable(url, insecure));
    }
  }
  return (config = "version = 2\n") => {
    const { directory, edited } = withHostsDirectory(config);
    const files = [...registries].map(([name, tables]) => ({
      path: `${directory}/${name}/hosts.toml`,
      // containerd 1.7 refuses a file that has no `host` table.
      content: [...tables.values()].join("\n") || "[host]\n",
      mode: 0o644,
    }));
    return edited ? [...files, { path: CONTAINERD_CONFIG, content: edited, mode: 0o644 }] : files;
  };
}

function toEndpoint(text: string, field: string): string {
  const url = /^https?:\/\/[^\s\\?#]+$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url || url.username || url.password || !HOST.test(url.host.replaceAll("_", "-")))
    throw invalid(field, "an http:// or https:// URL with no login, query or fragment");
  return url.origin + url.pathname.replace(/\/+$/, "");
}

function hostTable(url: string, insecure: boolean | undefined): string {
  return [
    // A parsed URL is printable ASCII, for which JSON's quoting is TOML's.
    `[host.${JSON.stringify(url)}]`,
    '  capabilities = ["pull", "resolve"]',
    // Given TLS settings, containerd would try HTTPS first on a plain endpoint.
    ...(insecure && url.startsWith("https:") ? ["  skip_verify = true"] : []),
    // containerd appends /v2 to a path, which is wrong for one that holds it already.
    ...(new URL(url).pathname.split("/").includes("v2") ? ["  override_path = true"] : []),
    "",
  ].join("\n");
}

/**
 * Edits the text and leaves every other line alone, since the image's entrypoint changes some with sed. An
 * imported file would not do: in containerd 1.7 it replaces the plugin's whole configuration.
 */
function withHostsDirectory(config: string): { directory: string; edited?: string } {
  if (
    /^[ \t]*\[plugins\..*\.registry\.(mirrors\.|configs\..*\.tls])|^[ \t]*mirrors[ \t]*[.=]/m.test(config)
  ) {
    throw new CapdError(
      "Unsupported",
      `the node image or a patch sets registry.mirrors or registry.configs.tls in ${CONTAINERD_CONFIG}`,
      {
        remedy: "containerd cannot combine those with spec.registryMirrors: remove the one or the other.",
        retryable: false,
      },
    );
  }
  const version = Number(/^[ \t]*version[ \t]*=[ \t]*(\d+)/m.exec(config)?.[1] ?? 1);
  const plugin =
    version >= 3 ? "io.containerd.cri.v1.images" : version === 2 ? "io.containerd.grpc.v1.cri" : "cri";
  const tables = config.split(/^(?=[ \t]*\[)/m);
  const index = tables.findIndex((table) =>
    table.replaceAll(/["' \t]/g, "").startsWith(`[plugins.${plugin}.registry]`),
  );
  const table = tables[index] ?? `\n[plugins."${plugin}".registry]\n`;
  const [, own, more] = /^[ \t]*config_path[ \t]*=[ \t]*["'](\/[^"':\\]*?)\/*(?:["']|(:))/m.exec(table) ?? [];
  if (own && !more) return { directory: own };
  // Of a list only the first is kept, since containerd 2's transfer service takes a list for one path.
  const directory = own ?? HOSTS_DIRECTORY;
  const changed = table
    .replace(/^[ \t]*config_path[ \t]*=.*\n?/m, "")
    .replace(/\[.*/, (header) => `${header}\n  config_path = "${directory}"`);
  return { directory, edited: index < 0 ? config + changed : tables.with(index, changed).join("") };
}

/** The kubelet takes one login for each key, so the first wins, and it has no use for an identity token. */
export function loginFiles(logins: readonly Login[]): FileEntry[] {
  const auths = new Map<string, { auth: string }>();
  for (const { registry, username = "", password } of logins) {
    const { host, path } = scopeOf(registry);
    const key = path ? `${host}/${path}` : host;
    if (password && !auths.has(key)) auths.set(key, { auth: toBase64(`${username}:${password}`) });
  }
  if (auths.size === 0) return [];
  return [
    { path: KUBELET_LOGINS, content: JSON.stringify({ auths: Object.fromEntries(auths) }), mode: 0o600 },
  ];
}
