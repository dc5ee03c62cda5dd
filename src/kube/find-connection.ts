import { existsSync, readFileSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { CapdError } from "../base/errors.js";
import { hostPort } from "../base/text.js";
import type { Variables } from "../base/variables.js";
import { readToken } from "./token-file.js";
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
  const own = kubeconfig || env.KUBECONFIG ? undefined : inCluster(env);
  if (own) return own;
  const paths = kubeconfig ? [kubeconfig] : kubeconfigPaths(env);
  const present = paths.filter((path) => existsSync(path));
  if (present.length === 0) throw noKubeconfig(`there is no kubeconfig at ${paths.join(" or ")}`);
  // Every command loads this file, and few need that one.
  const { fromFiles } = await import("./kubeconfig-files.js");
  const { connection, namespace } = await fromFiles(present, env);
  return { connection, namespace, inCluster: false };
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

/** Undefined outside a Pod. */
export function inCluster(env: Variables): FoundConnection | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  return host ? accountConnection(SERVICE_ACCOUNT_DIRECTORY, hostPort(host, port || 443)) : undefined;
}

/** `server` is `HOST[:PORT]`. */
export function accountConnection(directory: string, server: string): FoundConnection {
  const path = (name: string): string => join(directory, name);
  if (!existsSync(path("token")))
    throw noKubeconfig(`this Pod has no ServiceAccount token at ${path("token")}`);
  const ca = readFileSync(path("ca.crt"), "utf8");
  const options = async (): Promise<RequestOptions> => ({
    ca,
    headers: { authorization: `Bearer ${await readToken(path("token"))}` },
  });
  const namespace = readFileSync(path("namespace"), "utf8").trim();
  return { connection: { server: `https://${server}`, options }, namespace, inCluster: true };
}
