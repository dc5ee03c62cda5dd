import { CORE } from "../../../api/names.js";
import { allSettled } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { isKind, resource, type Resource } from "../../../base/objects.js";
import { CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS, SERVICES } from "../../../kube/builtins.js";
import type { KubeClient } from "../../../kube/client.js";
import { Discovery } from "../../../kube/discovery.js";
import type { Located } from "../../../kube/manifests.js";
import { CLUSTERCTL_LABEL } from "./inventory.js";

const WEBHOOKS = ["Validating", "Mutating"].map((type) =>
  resource("admissionregistration.k8s.io/v1", `${type}WebhookConfiguration`),
);
const GROUPS =
  /^(admissionregistration|apiextensions|rbac\.authorization)\.k8s\.io$|^(clusterctl|runtime)\.cluster\.x-k8s\.io$/;

async function deleteInstalled(
  client: KubeClient,
  provider: string,
  kinds: readonly Resource[],
  kept: readonly Located[],
  ctx: Context,
): Promise<void> {
  const labelSelector = `${CORE.provider}=${provider},${CLUSTERCTL_LABEL}`;
  const each = async (kind: Resource): Promise<void> => {
    for (const { metadata } of (await client.list(kind, { labelSelector }, ctx)).items)
      if (!kept.some(({ object }) => isKind(object, kind) && object.metadata.name === metadata.name))
        await client.delete(kind, metadata, ctx);
  };
  await allSettled(kinds.map(each));
}

/** All of the provider's but those among `kept`. One that nothing serves refuses every object that it is for. */
export function deleteWebhooks(
  client: KubeClient,
  provider: string,
  kept: readonly Located[],
  ctx: Context,
): Promise<void> {
  return deleteInstalled(client, provider, WEBHOOKS, kept, ctx);
}

/** With its definitions, and so with their objects. As with clusterctl, its Namespace stays. */
export async function uninstall(client: KubeClient, provider: string, ctx: Context): Promise<void> {
  const grouped = await new Discovery(client).kindsOf((group) => GROUPS.test(group), ctx);
  await deleteInstalled(
    client,
    provider,
    [...grouped, SECRETS, CONFIG_MAPS, SERVICES, SERVICE_ACCOUNTS],
    [],
    ctx,
  );
}
