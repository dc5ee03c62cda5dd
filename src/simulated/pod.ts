import { resource, type KubeObject, type Metadata } from "../base/objects.js";
import type { BuiltinCondition } from "../kube/builtins.js";
import { RUN_FOR, SYSTEM_NAMESPACE } from "./names.js";

export interface Container {
  name: string;
  image?: string;
  /** `Always` makes an init container a sidecar. */
  restartPolicy?: string;
}

export interface ContainerStatus {
  name: string;
  image?: string;
  imageID: string;
  ready: boolean;
  started: boolean;
  restartCount: number;
  state: object;
}

export interface PodStatus {
  phase?: string;
  startTime?: string;
  conditions?: BuiltinCondition[];
  hostIPs?: { ip: string }[];
  podIPs?: { ip: string }[];
  initContainerStatuses?: ContainerStatus[];
  containerStatuses?: ContainerStatus[];
}

export interface Pod extends KubeObject {
  metadata: Metadata & { deletionGracePeriodSeconds?: number };
  spec: {
    nodeName: string;
    hostNetwork?: boolean;
    restartPolicy?: string;
    readinessGates?: { conditionType: string }[];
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
  const trim = (container: Container): Container => pick(container, "name", "image", "restartPolicy");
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
      ...pick(spec, "nodeName", "hostNetwork", "restartPolicy", "readinessGates"),
      initContainers: spec.initContainers?.map(trim),
      containers: spec.containers.map(trim),
    },
    status: pick(
      status,
      "phase",
      "startTime",
      "conditions",
      "hostIPs",
      "podIPs",
      "initContainerStatuses",
      "containerStatuses",
    ),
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
