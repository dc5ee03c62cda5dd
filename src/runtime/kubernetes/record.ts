import type { V1ContainerStatus } from "@kubernetes/client-node";
import type { Json } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import { builtinCondition, reasonAndMessage, type Pod } from "../../kube/pods.js";
import { recordIn, type PodRecord } from "../pods.js";
import type { Container, Labels } from "../types.js";

/** Reading one of our containers from its Pod. All of this is a stored format: see docs/formats.md. */

/** A label on the Pod and on what belongs to it. */
export const CONTAINER_ID = "capd.cluster.x-k8s.io/container-id";
/** An annotation: the address of its Service. */
export const SERVICE_ADDRESS = "capd.cluster.x-k8s.io/service-address";
/** The Pod's one container, in which the supervisor runs. */
export const MAIN = "main";

/** A Pod's own labels cannot hold every value. */
export interface ContainerRecord extends PodRecord {
  labels: Labels;
}

export interface OurPod {
  pod: Pod;
  record: ContainerRecord;
}

/** A Service's name has the strictest rules. */
export function objectName(name: string): string {
  if (/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name)) return name;
  const plain = name.toLowerCase().replaceAll(/[^a-z0-9]/g, "-");
  return `capd-${plain.slice(0, 49)}-${digest(name, 8)}`;
}

export function recordOf({ metadata }: Pod): ContainerRecord | undefined {
  return recordIn(metadata.annotations, `the Pod ${metadata.name}`);
}

export function mainOf({ status }: Pod): Json<V1ContainerStatus> | undefined {
  return status?.containerStatuses?.find(({ name }) => name === MAIN);
}

export const bootName = (number: number): string => `boot-${number}`;

export interface Boot {
  number: number;
  /** Absent until the kubelet has started it. */
  startedAt?: string;
  exitCode?: number;
}

/** Each start adds an ephemeral container, which prints that boot's output and ends with its exit code. */
export function bootsOf({ spec, status }: Pod): Boot[] {
  const boots = (spec?.ephemeralContainers ?? []).flatMap(({ name }) => {
    // Others may be someone's `kubectl debug`.
    const number = Number(/^boot-(\d+)$/.exec(name)?.[1]);
    if (!number) return [];
    const { running, terminated } =
      status?.ephemeralContainerStatuses?.find((each) => each.name === name)?.state ?? {};
    // The API has whole seconds, and two boots may share one.
    const at = Date.parse((running ?? terminated)?.startedAt ?? "") || 0;
    const startedAt = (running ?? terminated) && new Date(at + (number % 1000)).toISOString();
    return [{ number, startedAt, exitCode: terminated?.exitCode }];
  });
  // A patch puts its container first in the list.
  return boots.toSorted((a, b) => a.number - b.number);
}

/** The latest that has begun. */
export function bootOf(pod: Pod): Boot | undefined {
  return bootsOf(pod).findLast(({ startedAt }) => startedAt);
}

/** What has become of a Pod that cannot be started any more. */
export function lossOf(pod: Pod): string | undefined {
  const { metadata, spec, status } = pod;
  // Only the node controller sets the one without the other.
  const [ready, containersReady] = ["Ready", "ContainersReady"].map((type) => builtinCondition(pod, type));
  if (ready?.status === "False" && containersReady?.status === "True")
    return `its host node ${spec?.nodeName} does not answer`;
  if (metadata.deletionTimestamp) return "its Pod is being deleted";
  const ended = mainOf(pod)?.state?.terminated;
  if (!ended && status?.phase !== "Failed") return undefined;
  return `its Pod has ended (${reasonAndMessage(status ?? {}) || reasonAndMessage(ended ?? {}) || "Failed"})`;
}

/** One that publishes ports is known by its Service's address, which a successor can have too. A node needs every port. */
export function usesServiceAddress({ ports, access }: PodRecord): boolean {
  return Boolean(ports?.length) && access !== "system";
}

export function describe({ pod, record }: OurPod): Container {
  const [boot, lost] = [bootOf(pod), lossOf(pod)];
  const ipv4 = usesServiceAddress(record)
    ? pod.metadata.annotations?.[SERVICE_ADDRESS]
    : pod.status?.podIPs?.find(({ ip }) => ip.includes("."))?.ip;
  return {
    id: record.id,
    name: record.name,
    image: record.image,
    labels: record.labels,
    state: lost || boot?.exitCode !== undefined ? "exited" : boot ? "running" : "created",
    ...(boot && { startedAt: boot.startedAt }),
    ...(boot?.exitCode !== undefined && { exitCode: boot.exitCode }),
    ...(lost && { lost }),
    networks: [record.network],
    addresses: ipv4 && !lost ? { ipv4 } : {},
    ports: [...(record.ports ?? [])],
  };
}
