import * as core from "../../api/core.js";
import { kindIn, kindsOf, type Objects, type Role } from "../../api/kinds.js";
import { Limiter } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { keyOf, type KubeObject, type Resource } from "../../base/objects.js";
import type { KubeClient } from "../../kube/client.js";

/** The kinds that tell how a cluster is doing. */
export const WATCHED: readonly Resource[] = [
  core.CLUSTERS,
  core.MACHINES,
  core.MACHINE_DEPLOYMENTS,
  core.MACHINE_POOLS,
  core.CONTROL_PLANES,
  ...(["clusters", "machines", "pools"] as const).flatMap<Resource>(kindsOf),
];

/** All objects of those kinds. */
export type PlaneObjects = readonly KubeObject[];

/** A plane that an earlier release started serves fewer kinds, until the next `up`. */
export async function listAll<T extends KubeObject>(
  client: KubeClient,
  resources: readonly Resource<T>[],
  ctx: Context,
  connections = resources.length,
): Promise<T[]> {
  const turns = new Limiter(connections);
  const listings = await Promise.all(
    resources.map((resource) =>
      turns.run(() => client.list(resource, {}, ctx), ctx).catch(ignoring("NotFound")),
    ),
  );
  return listings.flatMap((listing) => listing?.items ?? []);
}

export function listObjects(client: KubeClient, ctx: Context): Promise<PlaneObjects> {
  return listAll(client, WATCHED, ctx);
}

export async function listClusters(
  plane: { client: KubeClient } | undefined,
  ctx: Context,
): Promise<core.Cluster[]> {
  return plane ? (await plane.client.list(core.CLUSTERS, {}, ctx)).items : [];
}

const indexes = new WeakMap<PlaneObjects, ReadonlyMap<string, KubeObject>>();

/** Each of a thousand machines is looked up, so a search of the list will not do. */
function indexOf(objects: PlaneObjects): ReadonlyMap<string, KubeObject> {
  const index =
    indexes.get(objects) ??
    new Map(objects.map((object) => [`${object.kind} ${keyOf(object.metadata)}`, object]));
  indexes.set(objects, index);
  return index;
}

/** The object of this kind that `reference` names, in the namespace of `from`. */
export function referred<T extends KubeObject>(
  objects: PlaneObjects,
  resource: Resource<T>,
  from: KubeObject,
  reference: core.Reference | undefined,
): T | undefined {
  if (reference?.kind !== resource.kind) return undefined;
  const key = keyOf({ name: reference.name, namespace: from.metadata.namespace });
  return indexOf(objects).get(`${resource.kind} ${key}`) as T | undefined;
}

/** The same for one of our kinds, of either family. */
export function referredInfra<R extends Role>(
  objects: PlaneObjects,
  role: R,
  from: KubeObject,
  reference: core.Reference | undefined,
): Objects[R] | undefined {
  const kind = kindIn(role, reference);
  return kind && referred(objects, kind, from, reference);
}
