import { isDeleting, keyOf } from "../../../base/objects.js";
import {
  builtinCondition,
  containerStatuses,
  isMirror,
  isReady,
  podTrouble,
  type Pod,
} from "../../../kube/pods.js";
import type { NodeState } from "../../../node/inspect.js";
import type { Problem } from "./steps.js";

/** Whether a Pod's status is true, and whether what ran before a kubelet's restart runs again. */

export interface Kubelet {
  state: NodeState;
  /** It started a moment ago. Absent otherwise. Has `UID/CONTAINER` for each readiness probe that has passed since. */
  probed?: ReadonlySet<string>;
}

const FAILURE = /BackOff$|^Err|Error$|^Invalid/;

export function isPodReady(pod: Pod): boolean {
  return isReady(pod) && !isDeleting(pod);
}

export function isLive(pod: Pod): boolean {
  return !isDeleting(pod) && !["Succeeded", "Failed"].includes(pod.status?.phase ?? "");
}

/** Whether an earlier kubelet started it. */
export function predates(pod: Pod, { kubeletSince = 0 }: NodeState): boolean {
  return Date.parse(pod.status?.startTime ?? "") < kubeletSince;
}

/** Why a Pod that has to be Ready is not. */
export function notReady(pod: Pod): Omit<Problem, "subject"> {
  const failing =
    builtinCondition(pod, "PodScheduled")?.status === "False" ||
    containerStatuses(pod).some(({ state }) => FAILURE.test(state?.waiting?.reason ?? ""));
  return { state: `is not Ready: ${podTrouble(pod)}`, failing };
}

/**
 * One that was not Ready before, or that is new, is its owner's affair. `ContainersReady` tells which it is, since
 * only the kubelet writes that, and dates each change.
 */
export function podProblems(pod: Pod, { state, probed }: Kubelet): Problem[] {
  if (!isLive(pod) || isMirror(pod)) return [];
  const subject = `the Pod ${keyOf(pod.metadata)}`;
  const { status, lastTransitionTime = "" } = builtinCondition(pod, "ContainersReady") ?? {};
  const returning = probed !== undefined && predates(pod, state);
  if (status !== "True") {
    const wasReady = returning && Date.parse(lastTransitionTime) >= (state.kubeletSince ?? 0);
    return wasReady ? [{ subject, ...notReady(pod) }] : [];
  }
  const runs = (pod.status?.containerStatuses ?? []).every(
    ({ containerID = "", ready }) => !ready || state.running.has(containerID.replace(/^.*:\/\//, "")),
  );
  if (!runs) return [{ subject, state: "does not run yet" }];
  // A new kubelet takes such a container for not ready until its own first probe.
  const unprobed = pod.spec?.containers?.some(
    ({ name, readinessProbe }) => readinessProbe && returning && !probed.has(`${pod.metadata.uid}/${name}`),
  );
  if (unprobed) return [{ subject, state: "has not passed its readiness probe yet" }];
  return isPodReady(pod) || pod.spec?.readinessGates?.length ? [] : [{ subject, state: "is not Ready yet" }];
}

/** From a kubelet's /metrics/probes. */
export function passedProbes(metrics: string): Set<string> {
  const passed = metrics
    .split("\n")
    .filter((line) => line.startsWith("prober_probe_total{"))
    .filter((line) => line.includes('probe_type="Readiness"') && line.includes('result="successful"'))
    .map((line) => `${/pod_uid="(.*?)"/.exec(line)?.[1]}/${/container="(.*?)"/.exec(line)?.[1]}`);
  return new Set(passed);
}
