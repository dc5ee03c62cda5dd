import { isStopped } from "../../api/cluster-facts.js";
import type { Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";

/** Whether the user has paused it, apart from any stop. */
export function staysPaused(cluster: Cluster): boolean {
  return isStopped(cluster)
    ? cluster.metadata.annotations?.[OURS.stopped] === "paused"
    : cluster.spec?.paused === true;
}

export function isRestoring({ metadata }: Cluster): boolean {
  return OURS.restoring in (metadata.annotations ?? {});
}
