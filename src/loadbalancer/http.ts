import { digest, hostPort } from "../base/text.js";

/**
 * HTTP routing in HAProxy 2.2. Whatever a user wrote goes in as hexadecimal, so no text is ever syntax. Only names of
 * headers, parameters and hosts cannot, and `isPlainName` has to hold for those.
 */

export const CONFIG_DIRECTORY = "/usr/local/etc/haproxy";

export interface NameValue {
  name: string;
  value: string;
}

export interface HttpMatch {
  /** Absent for any. A leading `*` stands for one label or more, unless `oneLabel` is set. */
  host?: string;
  oneLabel?: boolean;
  /** A prefix matches whole segments. */
  path: { exact: boolean; value: string };
  method?: string;
  headers?: readonly NameValue[];
  query?: readonly NameValue[];
}

export interface HeaderChange {
  set?: readonly NameValue[];
  add?: readonly NameValue[];
  remove?: readonly string[];
}

/** Replaces the whole path, or the prefix that matched. */
export interface PathChange {
  whole: boolean;
  value: string;
}

export type HttpFilter =
  | { type: "request" | "response"; headers: HeaderChange }
  | { type: "rewrite"; host?: string; path?: PathChange }
  | { type: "redirect"; status: number; scheme?: string; host?: string; port?: number; path?: PathChange };

export interface Server {
  address: string;
  port: number;
  /** It takes HTTP/2 without TLS. */
  h2c?: boolean;
}

export interface HttpBackend {
  /** Above zero. */
  weight: number;
  filters: readonly HttpFilter[];
  /** With none it answers 503, and if this is absent 500. */
  servers?: readonly Server[];
}

export interface HttpRule {
  match: HttpMatch;
  /** At least one. */
  backends: readonly HttpBackend[];
}

export interface HttpListener {
  port: number;
  /** With any it speaks TLS. Each holds its key too, and the first is the default. */
  certificates: readonly { host?: string; pem: string }[];
  /** The first that matches takes the request. */
  rules: readonly HttpRule[];
}

const DRAWS = 1_000_000;

export function isPlainName(name: string): boolean {
  return /^[\w.-]+$/.test(name);
}

function plain(name: string): string {
  if (isPlainName(name.replace(/^\*/, ""))) return name;
  throw new Error(`${JSON.stringify(name)} cannot stand in HAProxy's configuration`);
}

const hex = (value: string): string => Buffer.from(value).toString("hex");
/** Where HAProxy takes a format. */
const text = (value: string): string => value && `%[bin(${hex(value)})]`;
const bare = (prefix: string): string => prefix.replace(/\/+$/, "");

/** Each is the lines of one ACL, of which any may match. */
function testsOf({ host, oneLabel, path, method, headers = [], query = [] }: HttpMatch): string[][] {
  const tests: string[][] = [];
  if (host?.startsWith("*"))
    tests.push([
      `${oneLabel ? "var(txn.domain) -m str" : "var(txn.host) -m end"} -- ${plain(host.slice(1))}`,
    ]);
  else if (host) tests.push([`var(txn.host) -m str -- ${plain(host)}`]);
  const prefix = bare(path.value);
  if (path.exact) tests.push([`path -m bin ${hex(path.value)}`]);
  else if (prefix)
    tests.push([
      `path -m bin ${hex(prefix)}`,
      `path,bytes(0,${Buffer.byteLength(prefix) + 1}) -m bin ${hex(`${prefix}/`)}`,
    ]);
  if (method) tests.push([`method ${plain(method)}`]);
  for (const { name, value } of headers) tests.push([`req.fhdr(${plain(name)}) -m bin ${hex(value)}`]);
  for (const { name, value } of query)
    tests.push([`url_param(${plain(name)}),url_dec(1) -m bin ${hex(value)}`]);
  return tests;
}

function headerLines(side: string, { set = [], add = [], remove = [] }: HeaderChange): string[] {
  return [
    ...set.map(({ name, value }) => `http-${side} set-header ${plain(name)} ${text(value)}`),
    ...add.map(({ name, value }) => `http-${side} add-header ${plain(name)} ${text(value)}`),
    ...remove.map((name) => `http-${side} del-header ${plain(name)}`),
  ];
}

function pathLines(change: PathChange | undefined, { path }: HttpMatch): string[] {
  if (!change) return [];
  if (change.whole) return [`http-request set-path ${text(change.value || "/")}`];
  const [length, prefix] = [Buffer.byteLength(bare(path.value)), bare(change.value)];
  return [
    `http-request set-var(txn.rest) path,bytes(${length}) if { path -m len gt ${length} }`,
    `http-request set-path ${text(prefix || "/")} unless { var(txn.rest) -m found }`,
    `http-request set-path ${text(prefix)}%[var(txn.rest)] if { var(txn.rest) -m found }`,
  ];
}

function filterLines(filter: HttpFilter, match: HttpMatch, ownScheme: string): string[] {
  switch (filter.type) {
    case "request":
    case "response":
      return headerLines(filter.type, filter.headers);
    case "rewrite":
      return [
        ...(filter.host ? [`http-request set-header Host ${text(filter.host)}`] : []),
        ...pathLines(filter.path, match),
      ];
    case "redirect": {
      const { status, scheme = ownScheme, host, port } = filter;
      // With neither given, the client's own port stays: on the engine's host it is not the listener's.
      const kept = filter.scheme || port ? "" : "%[var(txn.port)]";
      const stated = port && port !== (scheme === "https" ? 443 : 80) ? `:${port}` : "";
      const origin = `${plain(scheme)}://${host ? text(host) : "%[var(txn.host)]"}${stated}${kept}`;
      return [...pathLines(filter.path, match), `http-request redirect prefix ${origin} code ${status}`];
    }
  }
}

function answer(status: number, reason: string): string {
  return `http-request return status ${status} content-type text/plain string "${reason}\\n"`;
}

function backendLines({ filters, servers }: HttpBackend, match: HttpMatch, scheme: string): string[] {
  const lines = filters.flatMap((filter) => filterLines(filter, match, scheme));
  if (!servers) return [...lines, answer(500, "The route has no valid backend.")];
  if (servers.length === 0) return [...lines, answer(503, "The Service has no ready endpoint.")];
  const server = ({ address, port, h2c }: Server, index: number): string =>
    `server endpoint-${index} ${hostPort(address, port)}${h2c ? " proto h2" : ""}`;
  return [...lines, ...servers.map(server)];
}

function section(heading: string, lines: readonly string[]): string {
  return `\n${heading}\n${lines.map((line) => `  ${line}\n`).join("")}`;
}

const pathOf = (content: string, suffix: string): string =>
  `${CONFIG_DIRECTORY}/${digest(content)}.${suffix}`;

function certificateList({ certificates }: HttpListener): string {
  return certificates
    .map(({ host, pem }) => `${pathOf(pem, "pem")}${host ? ` ${plain(host)}` : ""}\n`)
    .join("");
}

/** What the configuration refers to. Each is named by its content, so an earlier configuration keeps its own. */
export function httpFiles(
  listeners: readonly HttpListener[],
): { path: string; content: string; mode: number }[] {
  const files = listeners
    .filter(({ certificates }) => certificates.length > 0)
    .flatMap((listener) => [
      [pathOf(certificateList(listener), "list"), certificateList(listener)] as const,
      ...listener.certificates.map(({ pem }) => [pathOf(pem, "pem"), pem] as const),
    ]);
  return [...new Map(files)].map(([path, content]) => ({ path, content, mode: 0o600 }));
}

function listenerConfig(listener: HttpListener, bind: string): string {
  const { port, certificates, rules } = listener;
  const scheme = certificates.length > 0 ? "https" : "http";
  const tls = ` ssl crt-list ${pathOf(certificateList(listener), "list")} alpn h2,http/1.1`;
  const [routing, backends]: [string[], string[]] = [[], []];
  for (const [index, rule] of rules.entries()) {
    const tests = testsOf(rule.match).map((lines, number) => ({ name: `rule-${index}-${number}`, lines }));
    routing.push(...tests.flatMap(({ name, lines }) => lines.map((line) => `acl ${name} ${line}`)));
    const total = rule.backends.reduce((sum, { weight }) => sum + weight, 0);
    let reached = 0;
    for (const [number, backend] of rule.backends.entries()) {
      reached += backend.weight;
      const name = `port-${port}-rule-${index}-${number}`;
      const drawn = `{ var(txn.draw) -m int lt ${Math.round((DRAWS * reached) / total)} }`;
      routing.push(`use_backend ${name} if ${[...tests.map((test) => test.name), drawn].join(" ")}`);
      backends.push(section(`backend ${name}`, backendLines(backend, rule.match, scheme)));
    }
  }
  const frontend = [
    `${bind}${scheme === "https" ? tls : ""}`,
    "http-request set-var(txn.host) req.fhdr(host),lower,regsub(:[0-9]*$,)",
    "http-request set-var(txn.port) req.fhdr(host),regsub(^.*:,:) if { req.fhdr(host) -m reg :[0-9]+$ }",
    "http-request set-var(txn.port) str() unless { var(txn.port) -m found }",
    "http-request set-var(txn.domain) var(txn.host),regsub(^[^.]+,)",
    `http-request set-var(txn.draw) rand(${DRAWS})`,
    `http-request set-header X-Forwarded-Proto ${scheme}`,
    ...routing,
    "default_backend no-route",
  ];
  return section(`frontend port-${port}`, frontend) + backends.join("");
}

const DEFAULTS = [
  "mode http",
  "option forwardfor",
  "timeout connect 1s",
  "timeout client 1h",
  "timeout server 1h",
  "timeout http-request 1m",
  "balance roundrobin",
  // A Pod that has just gone costs the client nothing.
  "retries 3",
  "option redispatch 1",
];

/** `bind` gives the line for a port. */
export function httpConfig(listeners: readonly HttpListener[], bind: (port: number) => string): string {
  return [
    section("defaults", DEFAULTS),
    section("backend no-route", [answer(404, "No route matches this host and path.")]),
    ...listeners.map((listener) => listenerConfig(listener, bind(listener.port))),
  ].join("");
}
