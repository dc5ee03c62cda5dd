import { readFileSync } from "node:fs";
import type { OutgoingHttpHeaders } from "node:http";
import { dirname, resolve, sep } from "node:path";
import type { Cluster, KubeConfig, User } from "@kubernetes/client-node";
import { z } from "zod";
import type { Context } from "../base/context.js";
import { CapdError, messageOf } from "../base/errors.js";
import type { Variables } from "../base/variables.js";
import { parseYaml } from "../base/yaml.js";
import { CredentialPlugin, execSchema } from "./credential-plugin.js";
import { readToken } from "./token-file.js";
import type { Connection, ConnectionOptions } from "./transport.js";

/** The user's own kubeconfigs, which may name files and programs. The library reads them, but for these fields. */

const userSchema = z.object({
  tokenFile: z.string().nullish(),
  exec: execSchema.nullish(),
  "as-uid": z.coerce.string().nullish(),
  "as-groups": z.array(z.string()).nullish(),
  "as-user-extra": z.record(z.string(), z.array(z.string())).nullish(),
});
type UserFields = z.infer<typeof userSchema>;

const clusterSchema = z.object({
  extensions: z.array(z.object({ name: z.string(), extension: z.unknown().optional() })).nullish(),
});

/** A user or a cluster as its file has it. */
interface Written {
  path: string;
  fields: unknown;
}

function unusable(problem: string): CapdError {
  return new CapdError("InvalidInput", problem, {
    remedy: "Correct the kubeconfig, or name the management cluster's with --kubeconfig or KUBECONFIG.",
    retryable: false,
  });
}

/** The current context of these files, or the `wanted` one. A plugin runs with `env`. */
export async function fromFiles(
  paths: readonly string[],
  env: Variables,
  wanted?: string,
): Promise<{ connection: Connection; namespace: string; context: string }> {
  const { config, written } = await merge(paths);
  if (wanted && !config.getContextObject(wanted))
    throw unusable(`${paths.join(", ")} has no context ${wanted}`);
  config.currentContext = wanted ?? config.currentContext;
  const [cluster, user] = [config.getCurrentCluster(), config.getCurrentUser()];
  if (!cluster) throw unusable(`${paths.join(", ")} has no current context with a cluster`);
  const entry = user && written.get(user);
  const fields = entry ? userFields(entry) : {};
  const { tokenFile, exec } = fields;
  // As in kubectl, a token in the kubeconfig stands in for a file that cannot be read.
  const fileToken = async (): Promise<string | undefined> =>
    tokenFile
      ? readToken(tokenFile).catch((error: unknown) => user?.token || Promise.reject(error))
      : undefined;
  const hasToken = (await fileToken()) ?? user?.token;
  const plugin =
    exec && !hasToken
      ? new CredentialPlugin(
          exec,
          exec.provideClusterInfo ? clusterInfo(cluster, written.get(cluster)) : {},
          env,
        )
      : undefined;
  // Or the library would run it too.
  if (user) Reflect.deleteProperty(user, "exec");

  const options = async (ctx: Context): Promise<ConnectionOptions> => {
    const credential = await plugin?.credential(ctx);
    const { clientCertificateData: cert, clientKeyData: key } = credential ?? {};
    // These come first, since an agent for a proxy copies them.
    const applied: ConnectionOptions = cert && key ? { cert, key } : {};
    await config.applyToHTTPSOptions(applied);
    const token = credential?.token || (await fileToken());
    return {
      ...applied,
      // Its agent keeps no connection open, so it serves only where it stands for a proxy.
      agent: cluster.proxyUrl ? applied.agent : undefined,
      headers: {
        ...(applied.headers as OutgoingHttpHeaders | undefined),
        ...impersonation(fields),
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      forget: credential && (() => plugin?.forget(credential)),
    };
  };
  const namespace = config.getContextObject(config.currentContext)?.namespace ?? "default";
  return { connection: { server: cluster.server, options }, namespace, context: config.currentContext };
}

/** As in kubectl, the first file to name an entry or a current context wins. */
async function merge(
  paths: readonly string[],
): Promise<{ config: KubeConfig; written: Map<User | Cluster, Written> }> {
  // It takes most of a second to load, so only a manager that runs outside a Pod pays for it.
  const library = await import("@kubernetes/client-node");
  const config = new library.KubeConfig();
  const written = new Map<User | Cluster, Written>();
  for (const path of paths) {
    const part = new library.KubeConfig();
    try {
      part.loadFromFile(path);
      const [document] = parseYaml(readFileSync(path, "utf8"), path);
      const lists = document?.value as { users: { user: unknown }[]; clusters: { cluster: unknown }[] };
      part.users.forEach((user, at) => written.set(user, { path, fields: lists.users[at]?.user }));
      part.clusters.forEach((cluster, at) =>
        written.set(cluster, { path, fields: lists.clusters[at]?.cluster }),
      );
    } catch {
      // The parser's message quotes the file, which holds credentials.
      throw unusable(`${path} cannot be read as a kubeconfig`);
    }
    config.clusters.push(...part.clusters);
    config.users.push(...part.users);
    config.contexts.push(...part.contexts);
    config.currentContext ||= part.currentContext;
  }
  return { config, written };
}

function checked<T>(schema: z.ZodType<T>, { path, fields }: Written): T {
  const { data, error } = schema.safeParse(fields ?? {});
  if (!error) return data;
  const faults = error.issues.map((issue) => `${issue.path.join(".")}: ${issue.message}`);
  throw unusable(`the current context of ${path} cannot be used: ${faults.join("; ")}`);
}

/** Paths count from the kubeconfig's directory. A command that is a bare name is left to the PATH. */
function userFields(entry: Written): UserFields {
  const { tokenFile, exec, ...rest } = checked(userSchema, entry);
  const beside = (path: string): string => resolve(dirname(entry.path), path);
  return {
    ...rest,
    tokenFile: tokenFile && beside(tokenFile),
    exec: exec?.command.includes(sep) ? { ...exec, command: beside(exec.command) } : exec,
  };
}

/** The library sends `as` alone. */
function impersonation(user: UserFields): OutgoingHttpHeaders {
  const extra = Object.entries(user["as-user-extra"] ?? {});
  return {
    ...(user["as-uid"] && { "Impersonate-Uid": user["as-uid"] }),
    ...(user["as-groups"] && { "Impersonate-Group": user["as-groups"] }),
    ...Object.fromEntries(
      extra.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values]),
    ),
  };
}

/** An ExecCredential's `spec.cluster`. */
function clusterInfo(cluster: Cluster, entry: Written | undefined): object {
  const extensions = entry && checked(clusterSchema, entry).extensions;
  return {
    server: cluster.server,
    "tls-server-name": cluster.tlsServerName,
    "insecure-skip-tls-verify": cluster.skipTLSVerify || undefined,
    "certificate-authority-data": authorityData(cluster),
    "proxy-url": cluster.proxyUrl,
    config: extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}

function authorityData({ caFile, caData }: Cluster): string | undefined {
  try {
    return caFile ? readFileSync(caFile, "base64") : caData;
  } catch (cause) {
    throw unusable(`the kubeconfig's certificate-authority cannot be read: ${messageOf(cause)}`);
  }
}
