import { allSettled, eventually } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { isKind } from "../../../base/objects.js";
import { CRDS, NAMESPACES, SERVICE_ACCOUNTS } from "../../../kube/builtins.js";
import { objectPath, type KubeClient } from "../../../kube/client.js";
import { Discovery } from "../../../kube/discovery.js";
import { applyAll } from "../apply.js";
import type { Located } from "../../../kube/manifests.js";
import { INVENTORY_CRD } from "./inventory.js";
import type { Provider } from "../../providers/provider.js";

const MIGRATED_GENERATION = "crd-migration.cluster.x-k8s.io/observed-generation";
const SERVED = { codes: ["NotFound", "ApiUnavailable"], timeoutMs: 30_000 } as const;
/** Nothing renews it, so it lasts as long as the plane's certificates. */
const TOKEN_SECONDS = 10 * 365 * 86_400;

/** Applies providers' objects, and resolves once the API server serves every kind that they define. */
export async function installObjects(
  client: KubeClient,
  objects: readonly Located[],
  ctx: Context,
): Promise<void> {
  const all = [{ object: INVENTORY_CRD, where: "the inventory" }, ...objects];
  const isBasis = ({ object }: Located): boolean => isKind(object, CRDS) || isKind(object, NAMESPACES);
  await applyAll(client, all.filter(isBasis).map(asMigrated), ctx);

  const kinds = all.flatMap(({ object }) => {
    if (!isKind(object, CRDS)) return [];
    const { group, names, versions } = object.spec as {
      group: string;
      names: { kind: string };
      versions: { name: string; storage: boolean }[];
    };
    return [{ apiVersion: `${group}/${versions.find(({ storage }) => storage)?.name}`, kind: names.kind }];
  });
  const served = async (): Promise<void> => {
    const discovery = new Discovery(client);
    const found = await allSettled(kinds.map((kind) => discovery.find(kind, ctx)));
    const missing = kinds[found.indexOf(undefined)];
    if (missing) throw new CapdError("NotFound", `the API server does not serve ${missing.kind}`);
  };
  await eventually(served, SERVED, ctx);
  await applyAll(
    client,
    all.filter((located) => !isBasis(located)),
    ctx,
  );
}

/**
 * Providers fetch and patch each definition whose generation they have not migrated. The first holds no objects, and a
 * changed definition has a later one.
 */
function asMigrated({ object, where }: Located): Located {
  if (!isKind(object, CRDS)) return { object, where };
  const annotations = { ...object.metadata.annotations, [MIGRATED_GENERATION]: "1" };
  return { object: { ...object, metadata: { ...object.metadata, annotations } }, where };
}

/** A token of the provider's own ServiceAccount, so that it has the rights that its RBAC gives it and no more. */
export async function tokenFor(
  client: KubeClient,
  { pod, namespace }: { pod: Pick<Provider["pod"], "serviceAccountName">; namespace: string },
  ctx: Context,
): Promise<string> {
  const path = `${objectPath(SERVICE_ACCOUNTS, { name: pod.serviceAccountName ?? "default", namespace })}/token`;
  const request = { method: "POST", path, body: { spec: { expirationSeconds: TOKEN_SECONDS } } } as const;
  // The controller manager makes a namespace's default account, and may only be starting.
  return (
    await eventually(() => client.transport.json<{ status: { token: string } }>(request, ctx), SERVED, ctx)
  ).status.token;
}
