import { CLUSTERS } from "../../../api/core.js";
import { CORE } from "../../../api/names.js";
import { allSettled } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { keyOf, ownerOf, resource, type KubeObject, type Resource } from "../../../base/objects.js";
import { CRDS } from "../../../kube/builtins.js";
import type { KubeClient } from "../../../kube/client.js";

/** What users have made of a provider's kinds. */
export interface ProviderObject {
  provider: string;
  kind: Resource;
  object: KubeObject;
}

interface Definition extends KubeObject {
  spec: {
    group: string;
    names: { kind: string; plural: string };
    versions: { name: string; storage: boolean }[];
  };
}

/** `among` ends a selector of the provider label, such as `in (a,b)`. They are read as stored, which needs no webhook. */
export async function objectsOfProviders(
  client: KubeClient,
  among: string,
  ctx: Context,
): Promise<ProviderObject[]> {
  const labelSelector = `${CORE.provider},${CORE.provider} ${among}`;
  const { items } = await client.list(CRDS as Resource<Definition>, { labelSelector }, ctx);
  const each = async ({
    metadata,
    spec: { group, names, versions },
  }: Definition): Promise<ProviderObject[]> => {
    const kind = resource(
      `${group}/${versions.find(({ storage }) => storage)?.name}`,
      names.kind,
      names.plural,
    );
    const provider = metadata.labels?.[CORE.provider] ?? "";
    return (await client.list(kind, {}, ctx)).items.map((object) => ({ provider, kind, object }));
  };
  return (await allSettled(items.map(each))).flat();
}

export function hasFinalizer({ object }: ProviderObject): boolean {
  return Boolean(object.metadata.finalizers?.length);
}

export function clusterNameOf({ object }: ProviderObject): string | undefined {
  return object.metadata.labels?.[CORE.clusterName] ?? ownerOf(object, CLUSTERS)?.name;
}

export function describeObject({ object }: ProviderObject): string {
  return `${object.kind} ${keyOf(object.metadata)}`;
}
