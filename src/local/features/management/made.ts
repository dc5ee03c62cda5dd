import type { Cluster } from "../../../api/core.js";
import type { Context } from "../../../base/context.js";
import { LABEL } from "../../../base/labels.js";
import type { ContainerRuntime } from "../../../runtime/types.js";

/** The `plane` label of the containers that a management cluster makes. */
export function makerLabel(plane: string, cluster: Cluster): string {
  return `${plane}.${cluster.metadata.uid}`;
}

/**
 * Names the clusters that a management cluster made, or that any of the plane's did, once it is being removed. They
 * are left running, since `clusterctl move` may have given them to another.
 */
export async function warnOfClustersMade(
  runtime: ContainerRuntime,
  plane: string,
  cluster: Cluster | undefined,
  ctx: Context,
): Promise<void> {
  const prefix = cluster ? makerLabel(plane, cluster) : `${plane}.`;
  const containers = (await runtime.list({ [LABEL.cluster]: true, [LABEL.plane]: true }, ctx)).filter(
    ({ labels }) => labels[LABEL.plane]?.startsWith(prefix),
  );
  for (const [id, name] of new Map(
    containers.map(({ labels }) => [labels[LABEL.id], labels[LABEL.cluster]]),
  )) {
    ctx.log.warn(
      {},
      `the cluster ${name}, which a management cluster made, is left running. Unless you have moved it to another, remove it with:\n  capd prune ${id}`,
    );
  }
}
