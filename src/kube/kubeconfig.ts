import { createSecureContext, type SecureContext } from "node:tls";
import { CapdError } from "../base/errors.js";
import { fromBase64, hostPort, toBase64 } from "../base/text.js";
import type { Connection } from "./transport.js";

/** All that it takes to reach one API server, with nothing left in files or to other programs. */
export interface Access {
  server: string;
  /** The name to check the server's certificate against, if not the one in `server`. */
  serverName?: string;
  /** PEM, like the next two. */
  ca?: string;
  cert?: string;
  key?: string;
  token?: string;
}

interface ClusterEntry {
  server?: string;
  "tls-server-name"?: string;
  "certificate-authority-data"?: string;
}

interface UserEntry {
  "client-certificate-data"?: string;
  "client-key-data"?: string;
  token?: string;
}

export interface Kubeconfig {
  apiVersion: "v1";
  kind: "Config";
  clusters: { name: string; cluster: ClusterEntry }[];
  users: { name: string; user: UserEntry }[];
  contexts: { name: string; context: { cluster: string; user: string } }[];
  "current-context": string;
}

export function connectionTo({ server, serverName, ca, cert, key, token }: Access): Connection {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  // Node would parse the keys anew for each connection, which takes longer than the handshake.
  let secureContext: SecureContext | undefined;
  return {
    server,
    options: () => ({
      ca,
      cert,
      key,
      headers,
      secureContext: (secureContext ??= createSecureContext({ ca, cert, key })),
      ...(serverName && { servername: serverName }),
    }),
  };
}

/** Every API server's certificate has this name. */
export const API_SERVER_NAME = "kubernetes";

/** The same server through a port published on the engine's host. */
export function throughPort(access: Access, host: string, port: number): Access {
  return { ...access, server: `https://${hostPort(host, port)}`, serverName: API_SERVER_NAME };
}

/**
 * The current context of a kubeconfig. It reads embedded credentials only: the kubeconfig comes from a
 * Secret, whose author must not get to run programs or read files here.
 */
export function accessFrom(config: unknown, source: string): Access {
  const { clusters, users, contexts, "current-context": current } = (config ?? {}) as Partial<Kubeconfig>;
  const context = (contexts?.find(({ name }) => name === current) ?? contexts?.[0])?.context;
  const cluster = clusters?.find(({ name }) => name === context?.cluster)?.cluster;
  const user = users?.find(({ name }) => name === context?.user)?.user;
  if (!cluster?.server || !URL.canParse(cluster.server) || !(user?.token ?? user?.["client-key-data"])) {
    throw new CapdError(
      "InvalidInput",
      `${source} is not a kubeconfig with a server and embedded credentials`,
      {
        remedy: "Give its current context a token, or client-certificate-data and client-key-data.",
      },
    );
  }
  const decode = (data: string | undefined): string | undefined => data && fromBase64(data);
  return {
    server: cluster.server,
    serverName: cluster["tls-server-name"],
    ca: decode(cluster["certificate-authority-data"]),
    cert: decode(user?.["client-certificate-data"]),
    key: decode(user?.["client-key-data"]),
    token: user?.token,
  };
}

/** A kubeconfig whose cluster, user and context are all called `name`. */
export function kubeconfigFor(
  name: string,
  { server, serverName, ca, cert, key, token }: Access,
  userName = name,
): Kubeconfig {
  const context = userName === name ? name : `${userName}@${name}`;
  const cluster = {
    server,
    ...(serverName && { "tls-server-name": serverName }),
    ...(ca && { "certificate-authority-data": toBase64(ca) }),
  };
  const user = {
    ...(cert && key && { "client-certificate-data": toBase64(cert), "client-key-data": toBase64(key) }),
    ...(token && { token }),
  };
  return {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster }],
    users: [{ name: userName, user }],
    contexts: [{ name: context, context: { cluster: name, user: userName } }],
    "current-context": context,
  };
}
