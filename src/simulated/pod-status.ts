import type { V1ContainerStatus } from "@kubernetes/client-node";
import type { Json } from "../base/objects.js";
import type { BuiltinCondition } from "../kube/builtins.js";
import { withConditions } from "./conditions.js";
import type { Container, Pod, PodStatus } from "./pod.js";

type ContainerStatus = Json<V1ContainerStatus>;

/** Where a Pod is in its life. `Failed` is for one that was stopped before its time. */
export type Stage =
  | { phase: "Pending"; reason: string; message: string }
  | { phase: "Running" | "Succeeded" | "Failed" };

export interface Placement {
  hostAddresses: readonly string[];
  podAddresses: readonly string[];
}

/** That of a process which SIGTERM ended. */
const TERMINATED = 143;

function containerState(stage: Stage, startedAt: string, finishedAt: string): ContainerStatus["state"] {
  switch (stage.phase) {
    case "Pending":
      return { waiting: { reason: stage.reason, message: stage.message } };
    case "Running":
      return { running: { startedAt } };
    case "Succeeded":
      return { terminated: { exitCode: 0, reason: "Completed", startedAt, finishedAt } };
    case "Failed":
      return { terminated: { exitCode: TERMINATED, reason: "Error", startedAt, finishedAt } };
  }
}

function conditionsOf({ spec, status }: Pod, { phase }: Stage): BuiltinCondition[] {
  const reasons = { Pending: "ContainersNotReady", Succeeded: "PodCompleted", Failed: "PodFailed" };
  const unready = phase === "Running" ? undefined : reasons[phase];
  const gated = spec.readinessGates?.some(
    ({ conditionType }) => status.conditions?.find(({ type }) => type === conditionType)?.status !== "True",
  );
  const unless = (type: string, reason: string | undefined): BuiltinCondition =>
    reason ? { type, status: "False", reason } : { type, status: "True" };
  const initializing = phase === "Pending" && spec.initContainers?.length;
  return [
    { type: "PodScheduled", status: "True" },
    { type: "PodReadyToStartContainers", status: unready ? "False" : "True" },
    unless("Initialized", initializing ? "ContainersNotInitialized" : undefined),
    unless("ContainersReady", unready),
    unless("Ready", unready ?? (gated ? "ReadinessGatesNotReady" : undefined)),
  ];
}

/** What a kubelet would report. For a Pod that already reports it, the result equals its status. */
export function podStatus(pod: Pod, stage: Stage, placement: Placement, now: string): PodStatus {
  const startTime = pod.status.startTime ?? now;
  const pending = stage.phase === "Pending";
  const running = stage.phase === "Running";
  const main = ({ name, image = "" }: Container): ContainerStatus => ({
    name,
    image,
    imageID: "",
    ready: running,
    started: running,
    restartCount: 0,
    state: containerState(stage, startTime, now),
  });
  const done = containerState({ phase: "Succeeded" }, startTime, startTime);
  const init = (container: Container): ContainerStatus =>
    pending || container.restartPolicy === "Always"
      ? main(container)
      : { ...main(container), ready: true, started: false, state: done };
  return {
    phase: stage.phase,
    startTime: pending ? pod.status.startTime : startTime,
    conditions: withConditions(pod.status.conditions, conditionsOf(pod, stage), now),
    hostIPs: placement.hostAddresses.map((ip) => ({ ip })),
    podIPs: placement.podAddresses.map((ip) => ({ ip })),
    initContainerStatuses: pod.spec.initContainers?.map(init),
    containerStatuses: pod.spec.containers.map(main),
  };
}
