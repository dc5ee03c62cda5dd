import * as core from "../../api/core.js";
import { kindIn, kindsOf, type Objects, type Role } from "../../api/kinds.js";
import { Limiter } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError, ignoring } from "../../base/errors.js";
import { keyOf, type KubeObject, type Resource } from "../../base/objects.js";
import { similarTo } from "../../base/similar.js";
import type { KubeClient } from "../../kube/client.js";
import type { Plane } from "../plane/connect.js";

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

/** A cluster as the user names it. Without a namespace, it may be in any. */
export interface ClusterName {
  name: string;
  namespace?: string;
}

export async function listClusters(plane: Plane | undefined, ctx: Context): Promise<core.Cluster[]> {
  return plane ? (await plane.client.list(core.CLUSTERS, {}, ctx)).items : [];
}

export function findCluster(
  clusters: readonly core.Cluster[],
  { name, namespace }: ClusterName,
): core.Cluster | undefined {
  const found = clusters.filter(
    ({ metadata }) => metadata.name === name && (!namespace || metadata.namespace === namespace),
  );
  if (found.length <= 1) return found[0];
  const namespaces = found.map(({ metadata }) => metadata.namespace).join(", ");
  throw new CapdError("Usage", `there is a cluster ${name} in each of the namespaces ${namespaces}`, {
    remedy: "Choose one with --namespace.",
  });
}

export function noSuchCluster(clusters: readonly core.Cluster[], wanted: ClusterName): CapdError {
  const names = clusters.map(({ metadata }) =>
    metadata.namespace === "default" ? metadata.name : keyOf(metadata),
  );
  const similar = similarTo(
    wanted.name,
    clusters.map(({ metadata }) => metadata.name),
  );
  const guesses = clusters
    .filter(({ metadata }) => similar.includes(metadata.name))
    .map(({ metadata: { name, namespace } }) =>
      wanted.namespace && wanted.namespace !== namespace ? `${name} --namespace ${namespace}` : name,
    );
  const guess = guesses.length > 0 ? `Did you mean ${[...new Set(guesses)].join(" or ")}? ` : "";
  return new CapdError("NotFound", `there is no cluster ${keyOf(wanted)}`, {
    remedy:
      names.length > 0 ? `${guess}The clusters are: ${names.join(", ")}.` : "Create one with `capd up`.",
  });
}

export function requireCluster(clusters: readonly core.Cluster[], wanted: ClusterName): core.Cluster {
  const cluster = findCluster(clusters, wanted);
  if (!cluster) throw noSuchCluster(clusters, wanted);
  return cluster;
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
