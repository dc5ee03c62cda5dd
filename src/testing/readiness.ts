import { conditionOf } from "../kube/conditions.js";
import { podTrouble, reasonAndMessage } from "../kube/pods.js";
import type { KubernetesObject } from "./types.js";

/** What an object lacks of being ready, or undefined. A kind that is not named here is ready once it exists. */
export function lackOf(object: KubernetesObject): string | undefined {
  const { metadata, spec = {}, status = {} } = object;
  const behind = (status.observedGeneration ?? 0) < ((metadata as { generation?: number }).generation ?? 0);
  const rollout = (wanted: number, updated = 0, ready = 0, all = 0): string | undefined => {
    if (behind) return "its controller has not seen it yet";
    if (ready < wanted) return `${ready} of ${wanted} Pods are ready`;
    return updated < wanted || all > wanted ? "old Pods remain" : undefined;
  };
  // These leave old Pods as they are.
  const partial =
    spec.updateStrategy?.type === "OnDelete" || spec.updateStrategy?.rollingUpdate?.partition > 0;
  switch (`${object.apiVersion} ${object.kind}`) {
    case "apps/v1 Deployment":
      return rollout(spec.replicas, status.updatedReplicas, status.availableReplicas, status.replicas);
    case "apps/v1 StatefulSet":
      return rollout(
        spec.replicas,
        partial ? Infinity : status.updatedReplicas,
        status.readyReplicas,
        status.replicas,
      );
    case "apps/v1 ReplicaSet":
      return rollout(spec.replicas, Infinity, status.readyReplicas, status.replicas);
    case "apps/v1 DaemonSet":
      return rollout(
        status.desiredNumberScheduled,
        partial ? Infinity : status.updatedNumberScheduled,
        status.numberAvailable,
      );
    case "batch/v1 Job":
      return spec.suspend ? undefined : conditionLack(object, "Complete");
    case "v1 Pod":
      return status.phase === "Succeeded"
        ? undefined
        : conditionLack(object, "Ready") && podTrouble({ status: object.status });
    case "v1 Node":
      return conditionLack(object, "Ready");
    case "apiextensions.k8s.io/v1 CustomResourceDefinition":
      return conditionLack(object, "Established");
    default:
      return undefined;
  }
}

export function conditionLack(object: KubernetesObject, type: string): string | undefined {
  const condition = conditionOf(object, type);
  if (!condition) return `it has no condition ${type}`;
  return condition.status === "True"
    ? undefined
    : `${type} is ${condition.status}${reasonAndMessage(condition) && ` (${reasonAndMessage(condition)})`}`;
}

/** Why no waiting will make it ready. */
export function failureOf(object: KubernetesObject): string | undefined {
  const failed = conditionOf(object, "Failed");
  if (object.kind === "Job" && failed?.status === "True") return reasonAndMessage(failed);
  return object.kind === "Pod" && object.status?.phase === "Failed"
    ? podTrouble({ status: object.status })
    : undefined;
}
