import { parseDuration } from "../base/duration.js";
import { isDeleting } from "../base/objects.js";
import { RUN_FOR } from "./names.js";
import type { Stage } from "./pod-status.js";
import { hasEnded, isSystemPod, type Pod } from "./pod.js";

/** What to do for a Pod, and after how long to look at it again. */
export type PodStep = { kind: "none" | "delete" } | { kind: "report"; stage: Stage; againInMs?: number };

const DEFAULT_RUN = "2s";
/** Long enough for its Deployment to be steered away, and so that a successor which comes back makes no storm. */
const SYSTEM_POD_STAY_MS = 5000;

function waiting(reason: string, message: string, againInMs?: number): PodStep {
  return { kind: "report", stage: { phase: "Pending", reason, message }, againInMs };
}

/** `addressed`: whether the Pod has an address, can have one, or needs none. */
export function podStep(pod: Pod, addressed: boolean, now: number): PodStep {
  const { metadata, spec, status } = pod;
  if (isDeleting(pod)) {
    // Whoever holds a finalizer, as a Job does, waits to see how the Pod ended.
    if (metadata.finalizers?.length && !hasEnded(pod)) return { kind: "report", stage: { phase: "Failed" } };
    return { kind: metadata.deletionGracePeriodSeconds === 0 ? "none" : "delete" };
  }
  if (hasEnded(pod)) return { kind: "none" };
  if (isSystemPod(pod)) {
    const left = Date.parse(metadata.creationTimestamp ?? "") + SYSTEM_POD_STAY_MS - now;
    const message =
      "Pods of kube-system's Deployments do not run on a simulated Node. This one will be replaced.";
    return left > 0 ? waiting("SimulatedNode", message, left) : { kind: "delete" };
  }
  if (!addressed) {
    const message =
      "The Node has no Pod range, or no free address in it. Give the Cluster a Pod range with room for all its Nodes.";
    return waiting("ContainerCreating", message);
  }
  const running = { kind: "report", stage: { phase: "Running" } } as const;
  if (spec.restartPolicy !== "Never" && spec.restartPolicy !== "OnFailure") return running;

  const runMs = parseDuration(metadata.annotations?.[RUN_FOR] ?? DEFAULT_RUN);
  if (runMs === undefined) {
    const message = `The annotation ${RUN_FOR} is no duration. Write one such as 90s or 5m.`;
    return status.phase === "Running" ? running : waiting("CreateContainerConfigError", message);
  }
  const left = status.startTime ? Date.parse(status.startTime) + runMs - now : runMs;
  return left > 0 ? { ...running, againInMs: left } : { kind: "report", stage: { phase: "Succeeded" } };
}
