import { hostPort } from "../base/text.js";

export interface Backend {
  /** The container's name. */
  name: string;
  address: string;
  /** One that is not gets no new connections, and keeps those that it has. */
  serving: boolean;
}

export interface Balancing {
  port: number;
  ipv6: boolean;
  backends: readonly Backend[];
}

/** Without a cap HAProxy sizes itself by the file limit, which some engines set to a billion. */
const MAX_CONNECTIONS = 4096;
/** Two for each connection, and room for checks and listeners. */
export const OPEN_FILES = 2 * MAX_CONNECTIONS + 1024;

export const API_SERVER_PORT = 6443;

/** For HAProxy 2.2, the version in the published image: use no newer directive. */
export function renderConfig({ port, ipv6, backends }: Balancing): string {
  const servers = backends
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map(
      ({ name, address, serving }) =>
        `  server ${name} ${hostPort(address, API_SERVER_PORT)} weight ${serving ? 100 : 0}\n`,
    );
  return `global
  maxconn ${MAX_CONNECTIONS}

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
  bind ${ipv6 ? `:::${port} v4v6` : `:${port}`}
  default_backend api-servers

backend api-servers
  balance roundrobin
  option httpchk GET /healthz
  # 401 comes from an API server that is up and takes no anonymous requests.
  http-check expect rstatus ^(200|401)$
  default-server check check-ssl verify none inter 1s fastinter 500ms downinter 200ms rise 1 fall 3 tcp-ut 20s
${servers.join("")}`;
}
