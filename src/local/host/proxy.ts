import { BlockList, isIP } from "node:net";
import { CapdError } from "../../base/errors.js";
import type { Variables } from "../../base/variables.js";

/** Which proxy a download goes through. The rules are those of kubectl and clusterctl. */

export interface ProxySetting {
  /** It may hold a password, so only its `host` is ever shown. */
  url: URL;
  variable: string;
  /** For the header Proxy-Authorization. */
  authorization?: string;
}

export function proxyFor(target: URL, env: Variables): ProxySetting | undefined {
  const set = (name: string): string | undefined => [name, name.toLowerCase()].find((each) => env[each]);
  const variable = set(target.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (!variable) return undefined;
  const exceptions = [
    "localhost",
    "127.0.0.0/8",
    "::1",
    ...(env.NO_PROXY || env.no_proxy || "").split(/[,\s]+/),
  ];
  return exceptions.some((entry) => covers(entry.toLowerCase(), target))
    ? undefined
    : parseProxy(variable, env[variable]?.trim() ?? "");
}

function parseProxy(variable: string, value: string): ProxySetting {
  const refuse = (problem: string): CapdError =>
    new CapdError("InvalidInput", `${variable} ${problem}`, {
      remedy: "Give it as http://HOST:PORT or https://HOST:PORT, with any USER:PASSWORD@ percent-encoded.",
    });
  let url: URL;
  let login: string;
  try {
    url = new URL(value.includes("://") ? value : `http://${value}`);
    login = decodeURIComponent(`${url.username}:${url.password}`);
  } catch {
    throw refuse("is not a valid URL");
  }
  if (!["http:", "https:"].includes(url.protocol))
    throw refuse(`names a proxy over ${url.protocol}//, which is not supported`);
  // A password with a bare slash or the like leaves its start where the port belongs.
  if (`${url.pathname}${url.search}${url.hash}`.includes("@")) throw refuse("is not a valid URL");
  const authorization = login === ":" ? undefined : `Basic ${Buffer.from(login).toString("base64")}`;
  return { url, variable, authorization };
}

/** `entry` is `*`, a range, or an address or domain with an optional port. A leading dot means subdomains alone. */
function covers(entry: string, target: URL): boolean {
  if (entry === "*") return true;
  const [, name = entry, port] = /^\[(.*)\](?::(\d+))?$/.exec(entry) ?? /^([^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (target.port || (target.protocol === "https:" ? "443" : "80"))) return false;
  const host = target.hostname.replace(/^\[|[\].]$/g, "");
  if (isIP(host)) return inRange(host, name);
  const domain = name.replace(/^\*\./, ".");
  return host === domain || host.endsWith(domain.startsWith(".") ? domain : `.${domain}`);
}

function inRange(address: string, range: string): boolean {
  const [family, longest] = isIP(address) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const [, base = "", bits = longest] = /^([^/]*)(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(base) !== isIP(address) || Number(bits) > longest) return false;
  const list = new BlockList();
  list.addSubnet(base, Number(bits), family);
  return list.check(address, family);
}

/** The user's proxy settings, for nodes. One on this host's loopback is named in `unreachable` and left out. */
export function proxyForNodes(env: Variables): { variables?: Record<string, string>; unreachable: string[] } {
  const read = (name: string): string => (env[name] || env[name.toLowerCase()] || "").trim();
  const isLocal = (name: string): boolean =>
    /^(\w+:\/\/)?([^/]*@)?(localhost|127\.[\d.]+|\[::1\])(:|\/|$)/i.test(read(name));
  const given = ["HTTP_PROXY", "HTTPS_PROXY"].filter(read);
  const usable = given.filter((name) => !isLocal(name));
  const variables = Object.fromEntries(
    [...usable, "NO_PROXY"].filter(read).map((name) => [name, read(name)]),
  );
  return { variables: usable.length > 0 ? variables : undefined, unreachable: given.filter(isLocal) };
}
