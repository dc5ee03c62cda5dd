import { OURS } from "../../../api/names.js";
import { sizeLabels, sizeOf } from "../../../api/size.js";
import type { Taint } from "../../../kube/builtins.js";
import { GROUP_LABEL, INTERRUPTIBLE_LABEL } from "../../view/group-labels.js";
import type { Shape } from "../../view/group-shape.js";

/** The labels and taints that a group's Nodes get, and how each reaches them. */

const ALLOWED_TO_KUBELETS = [
  "topology.kubernetes.io/zone",
  "topology.kubernetes.io/region",
  "failure-domain.beta.kubernetes.io/zone",
  "failure-domain.beta.kubernetes.io/region",
  "beta.kubernetes.io/instance-type",
];

/**
 * A kubelet does not start with a label of Kubernetes' own domains, but for a few. Cluster API copies some
 * of the others from the Machine. Undefined if there is no way.
 */
export function routeOf(key: string): "kubelet" | "machine" | undefined {
  const domain = key.includes("/") ? key.slice(0, key.indexOf("/")) : "";
  const within = (...parents: string[]): boolean =>
    parents.some((parent) => domain === parent || domain.endsWith(`.${parent}`));
  if (domain === "node-role.kubernetes.io" || within("node-restriction.kubernetes.io")) return "machine";
  const reserved =
    within("kubernetes.io", "k8s.io") && !within("node.kubernetes.io", "kubelet.kubernetes.io");
  return !reserved || ALLOWED_TO_KUBELETS.includes(key) ? "kubelet" : undefined;
}

export function nodeLabelsOf(group: string, { settings, labels }: Shape): Record<string, string> {
  return {
    ...labels,
    [GROUP_LABEL]: group,
    ...(settings.simulated && { [OURS.simulated]: "true" }),
    ...sizeLabels(sizeOf(settings)),
    ...(settings.interruptible && { [INTERRUPTIBLE_LABEL]: "" }),
  };
}

/** With the one that the provider adds. */
export function nodeTaintsOf({ settings, taints }: Shape): Taint[] {
  const tainted = settings.simulated && settings.simulatedTaint !== false;
  return tainted ? [...taints, { key: OURS.simulated, value: "true", effect: "NoSchedule" }] : taints;
}
