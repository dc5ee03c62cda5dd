import type { BootstrapResult } from "../../node/bootstrap.js";
import type { Container } from "../../runtime/types.js";
import { skipOf, type Skip } from "../objects.js";
import type { ObservedMachine } from "./common.js";

export interface Observed extends ObservedMachine {
  engineDown: boolean;
  /** The removal of its container has succeeded. */
  removed: boolean;
  container?: Container["state"];
  /** The making of its container has not ended. */
  creating: boolean;
  /** The container's present boot has been seen to finish. */
  booted: boolean;
  preloaded: boolean;
  /** How its bootstrap ended, if it has. */
  bootstrap?: BootstrapResult;
}

export type Step =
  | Skip
  | "awaitEngine"
  | "remove"
  | "release"
  | "awaitCluster"
  | "claim"
  | "terminate"
  | "terminated"
  | "create"
  | "missing"
  | "stopped"
  | "boot"
  | "preload"
  | "publish"
  | "awaitData"
  | "bootstrap"
  | "failed"
  | "idle";

export function decide(seen: Observed): Step {
  const skip = skipOf(seen);
  if (skip) return skip;
  if (seen.deleting && (seen.removed || (!seen.hasId && !seen.hasProviderId))) return "release";
  if (seen.engineDown) return "awaitEngine";
  if (seen.deleting) return "remove";
  if (!seen.hasId && !seen.clusterHasId) return "awaitCluster";
  if (!seen.hasFinalizer || !seen.hasId) return "claim";
  if (seen.terminated) return seen.container ? "terminate" : "terminated";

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
  if (seen.bootstrap) return seen.bootstrap.state === "succeeded" ? "idle" : "failed";
  return seen.hasBootstrapData ? "bootstrap" : "awaitData";
}

/** Whether the node is up during this step, and may have registered. */
export function servesNode(step: Step): boolean {
  return step === "bootstrap" || step === "idle";
}

const FAULTABLE: readonly Step[] = [
  "create",
  "missing",
  "stopped",
  "boot",
  "preload",
  "awaitData",
  "bootstrap",
  "failed",
  "idle",
];

/** Whether a live fault is put on or taken off during this step, or found to have no container to act on. */
export function takesLiveFault(step: Step, seen: Observed): boolean {
  return seen.interruptAt === undefined && FAULTABLE.includes(step);
}
