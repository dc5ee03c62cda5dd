import { hostPort } from "../base/text.js";
import { backupConfig } from "./backup.js";
import { renderTemplate } from "./go-template/render.js";
import { httpConfig, type HttpListener } from "./http.js";

export interface Backend {
  /** The container's name. */
  name: string;
  address: string;
  /** One that is not gets no new connections, and keeps those that it has. */
  serving: boolean;
}

export interface Balancing {
  /** The API's. A Service's load balancer has listeners alone. */
  port?: number;
  ipv6: boolean;
  backends: readonly Backend[];
  /** Whether the backup server answers while no backend does. Its certificate has to be in the container. */
  backup?: boolean;
  /** Further ports, each with the nodes that serve it. */
  listeners?: readonly Listener[];
  /** In place of all of the above, for Ingresses and a Gateway. */
  http?: readonly HttpListener[];
  /** The user's Go template, in place of our configuration for the API. */
  custom?: { source: string; text: string };
}

export interface Listener {
  port: number;
  targetPort: number;
  /** TCP if absent. Only the UDP proxy takes UDP. */
  protocol?: "udp";
  /** Whom it admits, each in CIDR notation. Everyone if absent. */
  sourceRanges?: readonly string[];
  /** Where kube-proxy says whether a node has Pods for it. */
  healthPort?: number;
  backends: readonly Backend[];
}

/** Without a cap HAProxy sizes itself by the file limit, which some engines set to a billion. */
const MAX_CONNECTIONS = 4096;
/** Two for each connection, and room for checks and listeners. */
export const OPEN_FILES = 2 * MAX_CONNECTIONS + 1024;

export const API_SERVER_PORT = 6443;

const GLOBAL = `global\n  maxconn ${MAX_CONNECTIONS}\n`;
/** HAProxy does not start without a listener. */
const IDLE = "  stats socket abns@idle\n";

export function renderConfig(balancing: Balancing): string {
  const { custom, listeners = [], ipv6, http } = balancing;
  if (http) return `${GLOBAL}${IDLE}${httpConfig(http, (port) => bind(port, ipv6))}`;
  const api = custom ? `${customConfig(balancing, custom)}\n` : ownConfig(balancing);
  return api + listeners.map((listener) => listenerConfig(listener, ipv6)).join("");
}

function weightOf({ serving }: Backend): number {
  return serving ? 100 : 0;
}

function servers(backends: readonly Backend[], port: number): string {
  return backends
    .map(
      (backend) =>
        `  server ${backend.name} ${hostPort(backend.address, port)} weight ${weightOf(backend)}\n`,
    )
    .join("");
}

function bind(port: number, ipv6: boolean): string {
  return `bind ${ipv6 ? `:::${port} v4v6` : `:${port}`}`;
}

/** With the data and the one function that upstream's provider gives a template. */
function customConfig(
  { port, ipv6, backends }: Balancing,
  { source, text }: { source: string; text: string },
): string {
  const data = {
    FrontendControlPlanePort: String(port),
    BackendControlPlanePort: String(API_SERVER_PORT),
    IPv6: ipv6,
    BackendServers: new Map(
      backends.map((backend) => [backend.name, { Address: backend.address, Weight: weightOf(backend) }]),
    ),
  };
  const JoinHostPort = (...args: unknown[]): string => {
    const [host, number] = args;
    if (args.length === 2 && typeof host === "string" && typeof number === "string")
      return hostPort(host, number);
    throw new Error('it takes two strings, as in JoinHostPort $server.Address "6443"');
  };
  return renderTemplate(text, data, { source, functions: { JoinHostPort } });
}

/** It relies on no `defaults` section, since it may follow a user's template. */
function listenerConfig(
  { port, targetPort, healthPort, sourceRanges, backends }: Listener,
  ipv6: boolean,
): string {
  const sources = sourceRanges
    ? `${sourceRanges.map((range) => `  acl admitted src ${range}\n`).join("")}  tcp-request connection reject unless admitted\n`
    : "";
  const health = healthPort ? `  option httpchk GET /healthz\n  default-server port ${healthPort}\n` : "";
  return `
listen capd-port-${port}
  mode tcp
  ${bind(port, ipv6)}
  timeout connect 2s
  timeout client 4h
  timeout server 4h
  option tcpka
  retries 3
  option redispatch 1
  balance roundrobin
  default-server check inter 1s downinter 500ms rise 1 fall 3
${sources}${health}${servers(backends, targetPort)}`;
}

/** For HAProxy 2.2, the version in the published image: use no newer directive. */
function ownConfig({ port, ipv6, backends, backup, listeners = [] }: Balancing): string {
  if (port === undefined) return `${GLOBAL}\ndefaults\n  maxconn ${MAX_CONNECTIONS}\n`;
  return `${GLOBAL}
defaults
  mode tcp
  maxconn ${MAX_CONNECTIONS}
  timeout connect 2s
  timeout check 5s
  # Watches, exec and port-forward sit idle for long. Keep-alives find the peers that are gone.
  timeout client 4h
  timeout server 4h
  timeout client-fin 30s
  timeout server-fin 30s
  option tcpka
  # A member that refuses a connection before its check has noticed costs the client nothing.
  retries 3
  option redispatch 1

frontend control-plane
  ${bind(port, ipv6)}
  default_backend api-servers

backend api-servers
  balance roundrobin
  option httpchk GET /healthz
  # 401 comes from an API server that is up and takes no anonymous requests.
  http-check expect rstatus ^(200|401)$
  default-server check check-ssl verify none inter 1s fastinter 500ms downinter 200ms rise 1 fall 3 tcp-ut 20s
${servers(backends, API_SERVER_PORT)}${backup ? backupConfig([port, ...listeners.map((each) => each.port)]) : ""}`;
}
