import { isControlPlane, podRanges, serviceRanges } from "../../api/cluster-facts.js";
import type { Cluster } from "../../api/core.js";
import { containerNameOf, MACHINE_CONDITION, OURS, providerIdOf, STUCK_REASON } from "../../api/names.js";
import { isSimulated, machineSettings } from "../../api/settings.js";
import { sizeLabels, sizeOf } from "../../api/size.js";
import type { Context } from "../../base/context.js";
import { toCapdError } from "../../base/errors.js";
import { isDeleting } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import { NODES, type Node } from "../../kube/builtins.js";
import { faulted, isTrue, met, unmet, type ConditionUpdate } from "../../kube/conditions.js";
import { applyPodNetwork, type Member } from "../../network/pod-network.js";
import { bootOf } from "../containers.js";
import type { Environment } from "../environment.js";
import { advertised } from "../faults/declared.js";
import { failureCondition, progressCondition } from "../objects.js";
import { infraMachineOf, machinesOf } from "../relations.js";
import { nodeOf, type WorkloadCluster } from "../workload/nodes.js";
import { nodeChanges, type NodeChanges } from "../workload/node-changes.js";
import { addressesOf, failureDomainOf, type ContainerScope } from "./scope.js";

/** What a machine does for its Node in the workload cluster: its initialization, and the built-in pod network. */

export const NODE_OPERATIONS = ["node", "pod-network"];
const TYPE = MACHINE_CONDITION.podNetwork;

export function hasBuiltinNetwork(env: Environment, cluster: Cluster): boolean {
  return (cluster.metadata.annotations?.[OURS.podNetwork] ?? env.settings.podNetwork) === "builtin";
}

/**
 * Starts whatever the Node needs, and returns the pod network's condition, which counts only where that is ours.
 * The first member's bootstrap is what brings the cluster's API up, so only a finished one opens the connection.
 */
export function serveNode(scope: ContainerScope, bootstrapped: boolean, ctx: Context): ConditionUpdate {
  const { env, workloadClusters, infraMachine, cluster } = scope;
  let workload: WorkloadCluster | undefined;
  try {
    workload = bootstrapped ? workloadClusters.open(cluster, ctx) : workloadClusters.get(cluster);
  } catch (error) {
    return failureCondition(TYPE, toCapdError(error), "NotReady");
  }
  const node = workload && nodeOf(workload, infraMachine);
  if (workload && node) {
    if (bootstrapped) initializeNode(scope, workload, ctx);
    if (hasBuiltinNetwork(env, cluster)) return joinPodNetwork(scope, workload, node, ctx);
  }
  if (!workload?.nodes.synced && isTrue(infraMachine, TYPE)) return met(TYPE, "Ready");
  const error = workload?.nodes.error;
  return unmet(
    TYPE,
    "WaitingForNode",
    `Waiting for the Node to register${error ? `: ${error.message}` : ""}`,
  );
}

function takesPods({ env, cluster, machine }: ContainerScope): boolean | undefined {
  if (!isControlPlane(machine) || cluster.metadata.annotations?.[OURS.controlPlanePods] !== "without-workers")
    return undefined;
  // A worker that is leaving or simulated does not count: real Pods need somewhere to go.
  return machinesOf(env, cluster).every(
    (other) => isControlPlane(other) || isDeleting(other) || isSimulated(infraMachineOf(env, other)),
  );
}

function initializeNode(scope: ContainerScope, workload: WorkloadCluster, ctx: Context): void {
  const { operations, key, infraMachine, container } = scope;
  const size = sizeOf(machineSettings(infraMachine.spec));
  const providerID = infraMachine.spec?.providerID ?? providerIdOf(container.name);
  const pending = (): (NodeChanges & { node: Node }) | undefined => {
    const node = nodeOf(workload, infraMachine);
    const changes =
      node &&
      nodeChanges(node, {
        providerID,
        addresses: addressesOf(scope),
        takesPods: takesPods(scope),
        zone: failureDomainOf(scope),
        labels: sizeLabels(size),
        extended: advertised(scope, size.extended, node, ctx),
      });
    return changes && { ...changes, node };
  };
  if (!pending()) return;
  const work = async (within: Context): Promise<void> => {
    const { node, status, patch } = pending() ?? {};
    if (!node) return;
    const reported = status ? await workload.client.patchStatus(NODES, node, status, within) : node;
    if (patch) await workload.client.patch(NODES, reported, patch, within);
  };
  operations.run(key, { name: "node", input: workload.revision, work }, ctx);
}

function joinPodNetwork(
  scope: ContainerScope,
  { nodes }: WorkloadCluster,
  node: Node,
  ctx: Context,
): ConditionUpdate {
  const { env, operations, key, infraMachine, cluster, container } = scope;
  if (podRanges(cluster).length === 0) {
    const message =
      "The built-in pod network needs the Cluster's spec.clusterNetwork.pods.cidrBlocks. Set it, then create the cluster again.";
    return faulted(TYPE, STUCK_REASON.invalid, message);
  }
  if (!node.spec?.podCIDRs?.length)
    return unmet(TYPE, "WaitingForPodCIDR", "Waiting for the Node's share of the Pod range");

  const peers = nodes.list().flatMap(({ metadata, spec }): Member[] => {
    const peer = env.inventory.get(containerNameOf(spec?.providerID) ?? metadata.name);
    return peer && peer.name !== container.name
      ? [{ podRanges: spec?.podCIDRs ?? [], addresses: peer.addresses }]
      : [];
  });
  const self = { podRanges: node.spec.podCIDRs, addresses: container.addresses };
  const overlay = env.runtime.capabilities.manyHosts;
  const network = { self, peers, serviceRanges: serviceRanges(cluster), overlay };
  const task = {
    name: "pod-network",
    input: digest([bootOf(container), network]),
    work: (within: Context) => applyPodNetwork(env.runtime, container.name, network, within),
  };
  if (operations.result(key, task)) return met(TYPE, "Ready");
  const progress = operations.run(key, task, ctx);
  // It goes on working while it learns of another node.
  return isTrue(infraMachine, TYPE) && !progress.error
    ? met(TYPE, "Ready")
    : progressCondition(TYPE, progress, "NotReady", "Setting up the pod network");
}
