import type { V1Container, V1PodSpec, V1PodStatus } from "@kubernetes/client-node";
import { resource, type Json, type KubeObject } from "../base/objects.js";
import { RUN_FOR, SYSTEM_NAMESPACE } from "./names.js";

/** These types hold what `trimPod` keeps, so that nothing reads a field that it has dropped. */

const CONTAINER_FIELDS = ["name", "image", "restartPolicy"] as const;
const SPEC_FIELDS = ["hostNetwork", "restartPolicy", "readinessGates"] as const;
const STATUS_FIELDS = [
  "phase",
  "startTime",
  "conditions",
  "hostIPs",
  "podIPs",
  "initContainerStatuses",
  "containerStatuses",
] as const;

export type Container = Pick<V1Container, (typeof CONTAINER_FIELDS)[number]>;
export type PodStatus = Json<Pick<V1PodStatus, (typeof STATUS_FIELDS)[number]>>;

export interface Pod extends KubeObject {
  spec: Pick<V1PodSpec, (typeof SPEC_FIELDS)[number]> & {
    nodeName: string;
    initContainers?: Container[];
    containers: Container[];
  };
  status: PodStatus;
}

export const PODS = resource<Pod>("v1", "Pod");

/** The label that a Deployment gives its Pods. */
const TEMPLATE_HASH = "pod-template-hash";

function pick<T extends object, K extends keyof T>(object: T | undefined, ...keys: K[]): Pick<T, K> {
  const present = keys.filter((key) => object?.[key] !== undefined);
  return Object.fromEntries(present.map((key) => [key, object?.[key]])) as Pick<T, K>;
}

/** Only what we read: a cluster may hold tens of thousands of Pods. */
export function trimPod({ apiVersion, kind, metadata, spec, status }: Pod): Pod {
  const trim = (container: Container): Container => pick(container, ...CONTAINER_FIELDS);
  return {
    apiVersion,
    kind,
    metadata: {
      ...pick(metadata, "name", "namespace", "uid", "resourceVersion", "creationTimestamp"),
      ...pick(metadata, "finalizers", "deletionTimestamp", "deletionGracePeriodSeconds"),
      labels: pick(metadata.labels, TEMPLATE_HASH),
      annotations: pick(metadata.annotations, RUN_FOR),
    },
    spec: {
      ...pick(spec, "nodeName", ...SPEC_FIELDS),
      initContainers: spec.initContainers?.map(trim),
      containers: spec.containers.map(trim),
    },
    status: pick(status, ...STATUS_FIELDS),
  };
}

export function hasEnded({ status }: Pod): boolean {
  return status.phase === "Succeeded" || status.phase === "Failed";
}

/** Whether it belongs to one of kube-system's Deployments. */
export function isSystemPod({ metadata }: Pod): boolean {
  return metadata.namespace === SYSTEM_NAMESPACE && metadata.labels?.[TEMPLATE_HASH] !== undefined;
}

export function addressesOf({ status }: Pod): string[] {
  return (status.podIPs ?? []).map(({ ip }) => ip);
}
