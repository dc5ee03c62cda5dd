import { isDeepStrictEqual } from "node:util";
import { OURS, POLICY_CONDITION as TYPE } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { explain } from "../../base/errors.js";
import { keyOf } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import { NAMESPACES, NETWORK_POLICIES, type NetworkPolicy } from "../../kube/builtins.js";
import { conditionOf, met, type ConditionUpdate } from "../../kube/conditions.js";
import { recordEvent, type Occurrence } from "../../kube/events.js";
import { PODS, type Pod } from "../../kube/pods.js";
import { FILTER_TABLE, filterChains } from "../../network/pod-filter.js";
import type { ClusterScope } from "../cluster/observe.js";
import { hasBuiltinNetwork } from "../machine/node.js";
import { progressCondition } from "../objects.js";
import type { Progress } from "../operations.js";
import { ensureTable, runningNodes, type RunningNode } from "../workload/node-containers.js";
import { Watches, type Watch, type WatchOptions } from "../workload/watches.js";
import { isOnPodNetwork, podsOn, trimPod, type Observed } from "./resolve.js";

const WATCHED_PODS: WatchOptions<Pod> = {
  trim: trimPod,
  matters: (...versions) => {
    const [before, after] = versions.map((pod) => [pod?.metadata.labels, pod?.spec, pod?.status]);
    return !isDeepStrictEqual(before, after);
  },
};

const ENFORCED: Occurrence = {
  type: "Normal",
  reason: "Enforced",
  message: "Every node enforces this policy",
};

function notEnforced(cause: string): Occurrence {
  return { type: "Warning", reason: "NotEnforced", message: `This policy is not enforced: ${cause}` };
}

const TURNED_OFF = notEnforced(
  `that is turned off for this cluster. Run \`capd up --network-policy\`, or give the Cluster the annotation ${OURS.networkPolicy}=enforced.`,
);

/**
 * NetworkPolicy on the built-in pod network. A cluster that has never had a policy costs one watch, and nothing in its
 * nodes. The condition says that it has had one, so that a new manager knows to clear what an earlier one has left.
 */
export class PolicyEnforcer extends Watches {
  /** Undefined leaves the condition as it is. */
  follow(scope: ClusterScope, ctx: Context): ConditionUpdate | undefined {
    const { env, infraCluster, cluster } = scope;
    const used = conditionOf(infraCluster, TYPE) !== undefined;
    const builtin = hasBuiltinNetwork(env, cluster);
    if (!builtin && !used) {
      this.forget(keyOf(infraCluster.metadata));
      return undefined;
    }
    const watch = this.of(scope, ctx);
    const all = watch?.informer(NETWORK_POLICIES)?.list();
    if (!watch || !all) return undefined;

    const enabled = builtin && cluster.metadata.annotations?.[OURS.networkPolicy] === "enforced";
    const policies = enabled ? all : [];
    if (builtin && !enabled) tell(watch, all, TURNED_OFF);
    if (policies.length === 0 && !used) return undefined;
    const [pods, namespaces, nodes] = [
      watch.informer(PODS, WATCHED_PODS),
      watch.informer(NAMESPACES),
      runningNodes(env, watch),
    ];
    if (!used) return progressCondition(TYPE, undefined, "NotApplied", "Applying the policies");
    if (!pods || !namespaces || !nodes) return undefined;

    const seen = { policies, pods: pods.list().filter(isOnPodNetwork), namespaces };
    const pending = nodes.flatMap((node) => filterNode(scope, watch, node, seen) ?? []);
    const failed = pending.find(({ error }) => error);
    if (failed?.error && failed.repeating) tell(watch, policies, notEnforced(explain(failed.error)));
    if (pending.length === 0) tell(watch, policies, ENFORCED);
    // Only a policy's key has a slash.
    watch.operations.keep([...nodes.map(({ name }) => name), ...all.map(({ metadata }) => keyOf(metadata))]);
    if (failed) return progressCondition(TYPE, failed, "NotApplied", "");
    return pending.length === 0 ? met(TYPE, "Applied") : undefined;
  }
}

/** Undefined once the node has its rules. */
function filterNode(
  { env }: ClusterScope,
  watch: Watch,
  node: RunningNode,
  seen: Observed,
): Progress | undefined {
  const { name, addresses, podRanges } = node;
  return ensureTable(
    env,
    watch,
    node,
    FILTER_TABLE,
    filterChains({ addresses, podRanges, ...podsOn(name, seen) }),
  );
}

/** Once for each generation of a policy. */
function tell(
  { client, operations, life }: Watch,
  policies: readonly NetworkPolicy[],
  occurrence: Occurrence,
): void {
  for (const policy of policies) {
    const { uid, generation } = policy.metadata;
    const task = {
      name: "event",
      input: digest([uid, generation, occurrence.reason]),
      work: (ctx: Context) => Promise.resolve(recordEvent(client, policy, occurrence, ctx)),
    };
    operations.ensure(keyOf(policy.metadata), task, life);
  }
}
