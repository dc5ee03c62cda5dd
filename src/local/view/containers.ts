import type { Cluster } from "../../api/core.js";
import { kindsOf } from "../../api/kinds.js";
import { CORE, OURS } from "../../api/names.js";
import { isContainerOf, isLoadBalancerOf } from "../../api/ownership.js";
import { LABEL } from "../../base/labels.js";
import { ofKind, type KubeObject } from "../../base/objects.js";
import type { Container } from "../../runtime/types.js";
import type { PlaneObjects } from "./objects.js";

/** Those of the containers that the objects lay claim to: one cluster's, or any's. */
export function claimedContainers(
  objects: PlaneObjects,
  containers: readonly Container[],
  cluster?: Cluster,
): Container[] {
  const counts = ({ metadata }: KubeObject): boolean =>
    !cluster ||
    (metadata.namespace === cluster.metadata.namespace &&
      metadata.labels?.[CORE.clusterName] === cluster.metadata.name);
  const clusters = kindsOf("clusters")
    .flatMap((kind) => ofKind(objects, kind))
    .filter(counts);
  const machines = kindsOf("machines")
    .flatMap((kind) => ofKind(objects, kind))
    .filter(counts);
  const ids = new Set(clusters.flatMap(({ metadata }) => metadata.annotations?.[OURS.id] ?? []));
  return containers.filter(
    (container) =>
      ids.has(container.labels[LABEL.id] ?? "") ||
      clusters.some((each) => isLoadBalancerOf(each, container)) ||
      machines.some((machine) => isContainerOf(machine, container)),
  );
}
