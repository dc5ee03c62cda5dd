import { heldBy, type Hold, type Standing } from "../objects.js";

export interface Observed extends Standing {
  hasId: boolean;
  clusterHasId: boolean;
  controlPlane: boolean;
  hasProviderId: boolean;
  hasBootstrapData: boolean;
  /** Its Node has registered, now or under an earlier manager. */
  joined: boolean;
  /** The deadline of an interruption has come. */
  takenAway: boolean;
}

export type Step =
  | Hold
  | "release"
  | "refuse"
  | "awaitCluster"
  | "claim"
  | "missing"
  | "publish"
  | "awaitData"
  | "bootstrap"
  | "rest";

export function decide(seen: Observed): Step {
  const held = heldBy(seen);
  if (held) return held;
  if (seen.deleting) return "release";
  if (seen.controlPlane) return "refuse";
  if (!seen.hasProviderId && !seen.clusterHasId) return "awaitCluster";
  if (!seen.hasFinalizer || !seen.hasId) return "claim";
  if (seen.takenAway) return "missing";
  if (!seen.hasProviderId) return "publish";
  if (seen.joined) return "rest";
  return seen.hasBootstrapData ? "bootstrap" : "awaitData";
}
