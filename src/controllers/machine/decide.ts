import type { Container } from "../../runtime/types.js";
import { heldBy, type Hold, type Standing } from "../objects.js";

export interface Observed extends Standing {
  hasId: boolean;
  /** Its infra cluster has an id. */
  clusterHasId: boolean;
  engineDown: boolean;
  /** The removal of its container has succeeded. */
  removed: boolean;
  /** The deadline of an interruption has come. */
  takenAway?: boolean;
  container?: Container["state"];
  /** The making of its container has not ended. */
  creating?: boolean;
  hasProviderId: boolean;
  /** The container's present boot has been seen to finish. */
  booted: boolean;
  preloaded: boolean;
  hasBootstrapData: boolean;
  /** How its bootstrap ended, if it has. */
  bootstrap?: "succeeded" | "failed";
}

export type Step =
  | Hold
  | "awaitEngine"
  | "remove"
  | "release"
  | "awaitCluster"
  | "claim"
  | "takeAway"
  | "takenAway"
  | "create"
  | "missing"
  | "stopped"
  | "boot"
  | "preload"
  | "publish"
  | "awaitData"
  | "bootstrap"
  | "failed"
  | "rest";

export function decide(seen: Observed): Step {
  const held = heldBy(seen);
  if (held) return held;
  if (seen.deleting && (seen.removed || (!seen.hasId && !seen.hasProviderId))) return "release";
  if (seen.engineDown) return "awaitEngine";
  if (seen.deleting) return "remove";
  if (!seen.hasId && !seen.clusterHasId) return "awaitCluster";
  if (!seen.hasFinalizer || !seen.hasId) return "claim";
  if (seen.takenAway) return seen.container ? "takeAway" : "takenAway";

  // An engine may show a container that failed to start as exited, until the creation has removed it.
  const unstarted = seen.container === "created" || (seen.container === "exited" && seen.creating);
  if (seen.container === undefined || unstarted) {
    // Once core knows it by its providerID, a new container would be another machine under the old name.
    if (seen.hasProviderId) return "missing";
    return seen.clusterHasId ? "create" : "awaitCluster";
  }
  // One that never got through its first boot has the reason in its log, which the boot step reads.
  if (seen.container !== "running" && (seen.hasProviderId || seen.booted)) return "stopped";
  if (!seen.booted) return "boot";
  if (!seen.hasProviderId) return seen.preloaded ? "publish" : "preload";
  if (seen.bootstrap) return seen.bootstrap === "succeeded" ? "rest" : "failed";
  return seen.hasBootstrapData ? "bootstrap" : "awaitData";
}
