import { existsSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { CapdError } from "../base/errors.js";
import { hostPort } from "../base/text.js";
import type { Variables } from "../base/variables.js";
import type { Connection } from "./transport.js";

export const SERVICE_ACCOUNT_DIRECTORY = "/var/run/secrets/kubernetes.io/serviceaccount";

export interface FoundConnection {
  connection: Connection;
  /** The namespace that we run in, or the context's. */
  namespace: string;
  inCluster: boolean;
}

/** In controller-runtime's order: the flag, KUBECONFIG, the Pod's ServiceAccount, then ~/.kube/config. */
export async function findConnection(
  kubeconfig: string | undefined,
  env: Variables,
): Promise<FoundConnection> {
  if (!kubeconfig && !env.KUBECONFIG && env.KUBERNETES_SERVICE_HOST) {
    return inCluster(env.KUBERNETES_SERVICE_HOST, Number(env.KUBERNETES_SERVICE_PORT || 443));
  }
  const paths = kubeconfig ? [kubeconfig] : kubeconfigPaths(env);
  const present = paths.filter((path) => existsSync(path));
  if (present.length === 0) throw noKubeconfig(`there is no kubeconfig at ${paths.join(" or ")}`);
  return fromFiles(present);
}

/** The user's kubeconfig files, as kubectl finds them. There is always at least one. */
export function kubeconfigPaths(env: Variables): string[] {
  const listed = (env.KUBECONFIG ?? "").split(delimiter).filter(Boolean);
  return listed.length > 0 ? [...new Set(listed)] : [join(env.HOME || homedir(), ".kube", "config")];
}

function noKubeconfig(problem: string): CapdError {
  return new CapdError("InvalidInput", problem, {
    remedy: "Name the management cluster's kubeconfig with --kubeconfig or KUBECONFIG.",
    retryable: false,
  });
}

function inCluster(host: string, port: number): FoundConnection {
  const path = (name: string): string => join(SERVICE_ACCOUNT_DIRECTORY, name);
  if (!existsSync(path("token")))
    throw noKubeconfig(`this Pod has no ServiceAccount token at ${path("token")}`);
  const ca = readFileSync(path("ca.crt"), "utf8");
  // The kubelet replaces the token while we run.
  const options = async (): Promise<RequestOptions> => ({
    ca,
    headers: { authorization: `Bearer ${(await readFile(path("token"), "utf8")).trim()}` },
  });
  const namespace = readFileSync(path("namespace"), "utf8").trim();
  return { connection: { server: `https://${hostPort(host, port)}`, options }, namespace, inCluster: true };
}

async function fromFiles(paths: string[]): Promise<FoundConnection> {
  // It takes most of a second to load, so only those who need exec plugins and the like pay for it.
  const { KubeConfig } = await import("@kubernetes/client-node");
  const config = new KubeConfig();
  // As in kubectl, the first file to name an entry or a current context wins.
  for (const path of paths) {
    const part = new KubeConfig();
    try {
      part.loadFromFile(path);
    } catch {
      // The parser's message quotes the file, which holds credentials.
      throw noKubeconfig(`${path} cannot be read as a kubeconfig`);
    }
    config.clusters.push(...part.clusters);
    config.users.push(...part.users);
    config.contexts.push(...part.contexts);
    config.currentContext ||= part.currentContext;
  }
  const cluster = config.getCurrentCluster();
  if (!cluster) throw noKubeconfig(`${paths.join(", ")} has no current context with a cluster`);
  const options = async (): Promise<RequestOptions> => {
    const applied: RequestOptions = {};
    await config.applyToHTTPSOptions(applied);
    // Its agent keeps no connection open, so it serves only where it stands for a proxy.
    return cluster.proxyUrl ? applied : { ...applied, agent: undefined };
  };
  const namespace = config.getContextObject(config.currentContext)?.namespace ?? "default";
  return { connection: { server: cluster.server, options }, namespace, inCluster: false };
}
