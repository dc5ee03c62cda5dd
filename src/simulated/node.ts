import type { V1NodeSystemInfo } from "@kubernetes/client-node";
import { sameContent } from "../base/objects.js";
import { parseQuantity } from "../base/quantity.js";
import type { BuiltinCondition, Node, Taint } from "../kube/builtins.js";
import { withConditions } from "./conditions.js";
import { SIMULATED } from "./names.js";

export interface NodeDescription {
  name: string;
  providerID: string;
  version: string;
  architecture: string;
  /** Labels and taints are set at registration only, as a kubelet does: later edits by others stand. */
  labels: Record<string, string>;
  taints: Taint[];
  /** Also the allocatable. It may change later. `pods` defaults to 110. */
  capacity: Record<string, string>;
  /** A stopped or cut-off machine: no Lease, no status and no change to a Pod. */
  silent?: boolean;
}

type Amounts = Record<string, string>;

interface Reported {
  capacity: Amounts;
  allocatable: Amounts;
  conditions: BuiltinCondition[];
  nodeInfo: Partial<V1NodeSystemInfo>;
}

const HEALTHY = [
  { type: "MemoryPressure", status: "False", reason: "KubeletHasSufficientMemory" },
  { type: "DiskPressure", status: "False", reason: "KubeletHasNoDiskPressure" },
  { type: "PIDPressure", status: "False", reason: "KubeletHasSufficientPID" },
  { type: "Ready", status: "True", reason: "KubeletReady", message: "capd simulates this Node" },
];

/** It has no address: a pod network on the real nodes would try to route through one, and fail. */
function statusOf(description: NodeDescription, stored: Node["status"], now: string): Reported {
  const capacity = { pods: "110", ...description.capacity };
  const healthy = HEALTHY.map((condition) => ({ ...condition, lastHeartbeatTime: now }));
  return {
    capacity,
    allocatable: capacity,
    conditions: withConditions(stored?.conditions, healthy, now),
    nodeInfo: {
      ...stored?.nodeInfo,
      architecture: description.architecture,
      operatingSystem: "linux",
      osImage: "Simulated by capd",
      containerRuntimeVersion: "simulated://1",
      kubeletVersion: description.version,
    },
  };
}

export function newNode(
  description: NodeDescription,
  now: string,
): Pick<Node, "metadata" | "spec"> & { status: Reported } {
  const { name, providerID, architecture, taints } = description;
  const labels = {
    // A Node's name may be longer than a label's value.
    "kubernetes.io/hostname": name.slice(0, 63).replace(/[-.]+$/, ""),
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": architecture,
    "beta.kubernetes.io/os": "linux",
    "beta.kubernetes.io/arch": architecture,
    ...description.labels,
    [SIMULATED]: "true",
  };
  return {
    metadata: { name, labels },
    spec: { providerID, taints },
    status: statusOf(description, undefined, now),
  };
}

/** A merge patch. The server writes amounts in its own way, such as `1Gi` for `1024Mi`, so values are compared. */
function amountChanges(stored: Amounts = {}, wanted: Amounts): Record<string, string | null> | undefined {
  const changes = Object.keys({ ...stored, ...wanted })
    .filter(
      (key) => !(key in stored) || parseQuantity(stored[key] ?? "") !== parseQuantity(wanted[key] ?? ""),
    )
    .map((key) => [key, wanted[key] ?? null] as const);
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

/** A merge patch for the Node's status, or undefined if it is as it should be. */
export function statusChanges(
  { status }: Node,
  description: NodeDescription,
  now: string,
): object | undefined {
  const { conditions, nodeInfo, ...wanted } = statusOf(description, status, now);
  const capacity = amountChanges(status?.capacity, wanted.capacity);
  const allocatable = amountChanges(status?.allocatable, wanted.allocatable);
  const same = sameContent([conditions, nodeInfo], [status?.conditions, status?.nodeInfo]);
  return same && !capacity && !allocatable ? undefined : { capacity, allocatable, conditions, nodeInfo };
}
