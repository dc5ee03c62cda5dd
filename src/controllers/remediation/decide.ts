import { skipOf, type Skip, type Lifecycle } from "../objects.js";

export interface Observed extends Lifecycle {
  engineDown: boolean;
  machineLeaving: boolean;
  hasContainer: boolean;
  /** The status says that a reboot has begun, and not that it has ended. */
  rebooting: boolean;
  /** The operation that ends that reboot, or cancels it, has succeeded. */
  rebootOver: boolean;
  /** The Machine has had its time since the last reboot, or there has been none. */
  timeIsUp: boolean;
  rebootsLeft: boolean;
}

export type Step =
  | Skip
  | "claim"
  | "release"
  | "awaitEngine"
  | "begin"
  | "reboot"
  | "cancel"
  | "record"
  | "awaitHealth"
  | "giveUp";

export function decide(seen: Observed): Step {
  const skip = skipOf(seen);
  if (skip) return skip;
  if (seen.deleting && (!seen.rebooting || seen.rebootOver)) return "release";
  if (seen.engineDown) return "awaitEngine";
  if (seen.deleting) return "cancel";
  if (seen.machineLeaving) return "ignore";
  if (!seen.hasFinalizer) return "claim";
  if (!seen.hasContainer) return "giveUp";
  if (seen.rebooting) return seen.rebootOver ? "record" : "reboot";
  if (!seen.timeIsUp) return "awaitHealth";
  return seen.rebootsLeft ? "begin" : "giveUp";
}
