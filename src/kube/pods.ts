import type { V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import { resource, type Json } from "../base/objects.js";
import type { Builtin, BuiltinCondition } from "./builtins.js";

export type Pod = Builtin<V1Pod>;
export type ContainerStatus = Json<V1ContainerStatus>;

export const PODS = resource<Pod>("v1", "Pod");

/** The API's copy of a Pod that a kubelet runs from a file. */
export function isMirror({ metadata }: Pod): boolean {
  return "kubernetes.io/config.mirror" in (metadata.annotations ?? {});
}

interface NodeOrPod {
  status?: { conditions?: BuiltinCondition[] };
}

export function builtinCondition(object: NodeOrPod | undefined, type: string): BuiltinCondition | undefined {
  return object?.status?.conditions?.find((condition) => condition.type === type);
}

export function isReady(object: NodeOrPod | undefined): boolean {
  return builtinCondition(object, "Ready")?.status === "True";
}

export function containerStatuses({ status }: Pick<Pod, "status">): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

export function reasonAndMessage({ reason, message }: { reason?: string; message?: string }): string {
  return [reason, message].filter(Boolean).join(": ");
}

/** Why it is not Ready. */
export function podTrouble(pod: Pick<Pod, "status">): string {
  const scheduled = builtinCondition(pod, "PodScheduled");
  if (scheduled?.status === "False") return reasonAndMessage(scheduled);
  const troubles = containerStatuses(pod).flatMap(({ name, ready, state: { waiting, terminated } = {} }) => {
    if (terminated?.exitCode) return `${name} ended with code ${terminated.exitCode}`;
    return ready ? [] : `${name} ${waiting ? `waits (${reasonAndMessage(waiting)})` : "is not ready"}`;
  });
  return troubles.join("; ") || `it is ${pod.status?.phase ?? "new"}`;
}
