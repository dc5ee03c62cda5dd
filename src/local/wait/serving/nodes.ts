import type { Lease, Node } from "../../../kube/builtins.js";
import { builtinCondition, isReady } from "../../../kube/pods.js";
import type { NodeState } from "../../../node/inspect.js";
import type { Problem } from "./steps.js";

/** Whether kubelets and controllers are at work. */

/** They hold Leases of these names in kube-system. */
export const LEADERS = ["kube-controller-manager", "kube-scheduler"];

/** Whether its holder has missed a renewal, long before the Lease runs out. */
function isOverdue({ spec }: Lease, now: number): boolean {
  const { renewTime = "", leaseDurationSeconds = 0 } = spec ?? {};
  return now - Date.parse(renewTime) > (1000 * leaseDurationSeconds) / 3;
}

/**
 * A Node stays Ready for most of a minute after its kubelet has gone, so that counts only if this kubelet has said it
 * and still renews its Lease. `needsReady` is false with no pod network, where no Node turns Ready.
 */
export function nodeProblems(
  node: Node,
  { state, lease, needsReady }: { state?: NodeState; lease?: Lease; needsReady: boolean },
): Problem[] {
  const subject = `the Node ${node.metadata.name}`;
  const { lastHeartbeatTime = "", message } = builtinCondition(node, "Ready") ?? {};
  if (state) {
    if (state.kubeletSince === undefined)
      return [{ subject, state: "has no kubelet running", failing: true }];
    if (!(Date.parse(lastHeartbeatTime) >= state.kubeletSince) || (lease && isOverdue(lease, state.now)))
      return [{ subject, state: "has a kubelet that has not reported yet" }];
  }
  if (!needsReady || isReady(node)) return [];
  return [{ subject, state: `is not Ready${message ? `: ${message}` : ""}` }];
}

/** After a restart each waits for its old self's Lease to run out. One with no election has no Lease. */
export function leaderProblems(leases: readonly Lease[], now: number): Problem[] {
  return leases
    .filter((lease) => LEADERS.includes(lease.metadata.name) && isOverdue(lease, now))
    .map(({ metadata }) => ({ subject: metadata.name, state: "is not at work yet" }));
}
