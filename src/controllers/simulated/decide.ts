import type { ObservedMachine } from "../machine/common.js";
import { skipOf, type Skip } from "../objects.js";

export interface Observed extends ObservedMachine {
  controlPlane: boolean;
  /** Its Node has registered, now or under an earlier manager. */
  joined: boolean;
}

export type Step =
  | Skip
  | "release"
  | "refuse"
  | "awaitCluster"
  | "claim"
  | "terminated"
  | "publish"
  | "awaitData"
  | "bootstrap"
  | "idle";

export function decide(seen: Observed): Step {
  const skip = skipOf(seen);
  if (skip) return skip;
  if (seen.deleting) return "release";
  if (seen.controlPlane) return "refuse";
  if (!seen.hasProviderId && !seen.clusterHasId) return "awaitCluster";
  if (!seen.hasFinalizer || !seen.hasId) return "claim";
  if (seen.terminated) return "terminated";
  if (!seen.hasProviderId) return "publish";
  if (seen.joined) return "idle";
  return seen.hasBootstrapData ? "bootstrap" : "awaitData";
}
