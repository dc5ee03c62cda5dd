import type { Cluster } from "../../api/core.js";
import { CapdError } from "../../base/errors.js";
import { keyOf } from "../../base/objects.js";
import { similarTo } from "../../base/similar.js";

/** A cluster as the user names it. Without a namespace, it may be in any. */
export interface ClusterName {
  name: string;
  namespace?: string;
}

export function findCluster(
  clusters: readonly Cluster[],
  { name, namespace }: ClusterName,
): Cluster | undefined {
  const found = clusters.filter(
    ({ metadata }) => metadata.name === name && (!namespace || metadata.namespace === namespace),
  );
  if (found.length <= 1) return found[0];
  const namespaces = found.map(({ metadata }) => metadata.namespace).join(", ");
  throw new CapdError("Usage", `there is a cluster ${name} in each of the namespaces ${namespaces}`, {
    remedy: "Choose one with --namespace.",
  });
}

export function noSuchCluster(clusters: readonly Cluster[], wanted: ClusterName): CapdError {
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

export function requireCluster(clusters: readonly Cluster[], wanted: ClusterName): Cluster {
  const cluster = findCluster(clusters, wanted);
  if (!cluster) throw noSuchCluster(clusters, wanted);
  return cluster;
}

export type Choice = ClusterName | "all";
