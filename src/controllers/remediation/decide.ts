import { heldBy, type Hold, type Standing } from "../objects.js";

export interface Observed extends Standing {
  engineDown: boolean;
  machineLeaving: boolean;
  hasContainer: boolean;
  /** The status says that a reboot has begun, and not that it has ended. */
  rebooting: boolean;
  /** The operation that ends that reboot, or calls it off, has succeeded. */
  rebootOver: boolean;
  /** The Machine has had its time since the last reboot, or there has been none. */
  timeIsUp: boolean;
  rebootsLeft: boolean;
}

export type Step =
  | Hold
  | "claim"
  | "release"
  | "awaitEngine"
  | "begin"
  | "reboot"
  | "callOff"
  | "record"
  | "awaitHealth"
  | "giveUp";

export function decide(seen: Observed): Step {
  const held = heldBy(seen);
  if (held) return held;
  if (seen.deleting && (!seen.rebooting || seen.rebootOver)) return "release";
  if (seen.engineDown) return "awaitEngine";
  if (seen.deleting) return "callOff";
  if (seen.machineLeaving) return "ignore";
  if (!seen.hasFinalizer) return "claim";
  if (!seen.hasContainer) return "giveUp";
  if (seen.rebooting) return seen.rebootOver ? "record" : "reboot";
  if (!seen.timeIsUp) return "awaitHealth";
  return seen.rebootsLeft ? "begin" : "giveUp";
}
