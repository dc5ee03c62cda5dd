import type { InfraCluster } from "../api/kinds.js";
import { clusterSettings } from "../api/settings.js";
import { allSettled } from "../base/async.js";
import type { Context } from "../base/context.js";
import { CapdError } from "../base/errors.js";
import { fromBase64 } from "../base/text.js";
import { SECRETS } from "../kube/builtins.js";
import { parseLogins, type Login } from "../runtime/credentials.js";
import type { Environment } from "./environment.js";

/** Those of the cluster's imagePullSecrets, read when they are needed. */
export async function loginsOf(
  env: Environment,
  infraCluster: InfraCluster | undefined,
  ctx: Context,
): Promise<Login[]> {
  const read = async ({ name }: { name: string }): Promise<Login[]> => {
    const secret = await env.client.get(SECRETS, { name, namespace: infraCluster?.metadata.namespace }, ctx);
    const content = secret?.data?.[".dockerconfigjson"] ?? secret?.data?.[".dockercfg"];
    if (content !== undefined) return parseLogins(fromBase64(content), `the Secret ${name}`);
    throw new CapdError(
      "NotFound",
      `imagePullSecrets: there is no Secret ${name} with the key ".dockerconfigjson"`,
      {
        remedy: `Make it with \`kubectl create secret docker-registry ${name}\`, in the cluster's namespace.`,
      },
    );
  };
  return (await allSettled((clusterSettings(infraCluster?.spec).imagePullSecrets ?? []).map(read))).flat();
}
