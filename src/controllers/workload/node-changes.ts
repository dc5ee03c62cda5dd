import { OURS } from "../../api/names.js";
import { isLabelValue } from "../../base/objects.js";
import { parseQuantity } from "../../base/quantity.js";
import type { Node, Taint } from "../../kube/builtins.js";

export interface DesiredNode {
  providerID: string;
  addresses: readonly string[];
  /** For a control-plane Node whose cluster leaves that to us: whether ordinary Pods may run on it. */
  takesPods?: boolean;
  /** Its failure domain. */
  zone?: string;
  /** Those that it has already keep their values. */
  labels?: Record<string, string>;
  /** Extended resources. A kubelet that restarts may set them to zero. */
  extended?: Record<string, string>;
}

export interface NodeChanges {
  /** Written first: the taint that asks for its addresses goes with the patch. */
  status?: object;
  patch?: { metadata?: object; spec: object };
}

/** A kubelet run with cloud-provider=external sets it, and waits for a cloud's controller. We stand in for that. */
const UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized";
export const ZONE = "topology.kubernetes.io/zone";
const CONTROL_PLANE: Taint = { key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" };

/** What to write to a machine's Node, or undefined if it is as it should be. */
export function nodeChanges(node: Node, desired: DesiredNode): NodeChanges | undefined {
  const stored = node.spec?.taints ?? [];
  const isControlPlaneTaint = ({ key, effect }: Taint): boolean =>
    key === CONTROL_PLANE.key && effect === CONTROL_PLANE.effect;
  const tainted = stored.some(isControlPlaneTaint);
  const initialize = stored.some(({ key }) => key === UNINITIALIZED);
  const untaint = desired.takesPods === true && tainted;
  // Only what we took off is put back: the user may have removed the taint for good.
  const retaint = desired.takesPods === false && OURS.untainted in (node.metadata.annotations ?? {});
  // A zone that the user gave the kubelet stands, and a failure domain may have a name that no label can.
  const zone = desired.zone && isLabelValue(desired.zone) && { [ZONE]: desired.zone };
  const labels = Object.entries({ ...zone, ...desired.labels }).filter(
    ([key]) => !(key in (node.metadata.labels ?? {})),
  );
  const status = statusChanges(node, desired, initialize);
  if (node.spec?.providerID && !initialize && !untaint && !retaint && labels.length === 0)
    return status && { status };

  const taints = stored.filter(
    (taint) => taint.key !== UNINITIALIZED && !(untaint && isControlPlaneTaint(taint)),
  );
  if (retaint && !tainted) taints.push(CONTROL_PLANE);
  const spec = { providerID: node.spec?.providerID || desired.providerID, taints };
  const metadata = {
    ...((untaint || retaint) && { annotations: { [OURS.untainted]: untaint ? "true" : null } }),
    ...(labels.length > 0 && { labels: Object.fromEntries(labels) }),
  };
  return { ...(status && { status }), patch: { metadata, spec } };
}

function statusChanges({ status = {} }: Node, desired: DesiredNode, initialize: boolean): object | undefined {
  const { addresses: listed = [], capacity = {} } = status;
  const missing = desired.addresses
    .filter((address) => !listed.some((entry) => entry.type === "InternalIP" && entry.address === address))
    .map((address) => ({ type: "InternalIP", address }));
  const { extended = {} } = desired;
  const lacking = Object.entries(extended).some(
    ([name, count]) => parseQuantity(capacity[name] ?? "") !== Number(count),
  );
  const changes = {
    ...(initialize && missing.length > 0 && { addresses: [...listed, ...missing] }),
    // The kubelet would copy them to allocatable only with its next report.
    ...(lacking && { capacity: extended, allocatable: extended }),
  };
  return Object.keys(changes).length > 0 ? changes : undefined;
}
