import type { WorkerGroup } from "../../../api/core.js";
import { GROUP, kindsOf } from "../../../api/kinds.js";
import { resourceOf } from "../../../base/objects.js";

/** What the cluster autoscaler may do: what its source calls, and nothing else. */

export interface Rule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

const READ = ["get", "list", "watch"];
const CORE = "cluster.x-k8s.io";

function rule(group: string, resources: string[], verbs: string[], resourceNames?: string[]): Rule {
  return { apiGroups: [group], resources, verbs, resourceNames };
}

/** Within the Cluster's namespace. It reads the templates of all `groups`, and may resize only the `autoscaled`. */
export function managementRules(groups: readonly WorkerGroup[], autoscaled: readonly WorkerGroup[]): Rule[] {
  const ours = [...kindsOf("machineTemplates"), ...kindsOf("pools")].map(({ plural }) => plural);
  const foreign = groups
    .flatMap(({ spec }) => spec.template?.spec?.infrastructureRef ?? [])
    .map(({ apiGroup, kind }) => ({ apiGroup, plural: `${kind.toLowerCase()}s` }))
    .filter(({ plural }) => !ours.includes(plural));
  return [
    rule(CORE, ["machinedeployments", "machinepools", "machinesets", "machines"], READ),
    // It marks the one that is to go, whose name cannot be known beforehand.
    rule(CORE, ["machines"], ["update"]),
    rule(GROUP, ours, READ),
    ...foreign.map(({ apiGroup, plural }) => rule(apiGroup, [plural], READ)),
    // Releases before 1.33 use `update`.
    ...autoscaled.map((group) =>
      rule(CORE, [`${resourceOf(group).plural}/scale`], ["get", "patch", "update"], [group.metadata.name]),
    ),
  ];
}

/** In all of the workload cluster. */
export const WORKLOAD_RULES: readonly Rule[] = [
  rule(
    "",
    [
      "namespaces",
      "nodes",
      "pods",
      "services",
      "replicationcontrollers",
      "persistentvolumes",
      "persistentvolumeclaims",
    ],
    READ,
  ),
  rule("", ["nodes"], ["update"]),
  rule("", ["pods/eviction"], ["create"]),
  rule("", ["events"], ["create", "patch"]),
  rule("apps", ["daemonsets", "replicasets", "statefulsets"], READ),
  rule("batch", ["jobs"], READ),
  rule("policy", ["poddisruptionbudgets"], READ),
  rule(
    "storage.k8s.io",
    ["storageclasses", "csinodes", "csidrivers", "csistoragecapacities", "volumeattachments"],
    READ,
  ),
  rule("resource.k8s.io", ["deviceclasses", "resourceclaims", "resourceslices"], READ),
];

/** In its kube-system alone. RBAC cannot tie a creation to a name. */
export const WORKLOAD_SYSTEM_RULES: readonly Rule[] = [
  // The priority expander watches them.
  rule("", ["configmaps"], [...READ, "create"]),
  rule("", ["configmaps"], ["update", "delete"], ["cluster-autoscaler-status"]),
  rule("coordination.k8s.io", ["leases"], ["create"]),
  rule("coordination.k8s.io", ["leases"], ["get", "update"], ["cluster-autoscaler"]),
];
