import { copyOf, isLabelValue, isQualifiedName } from "../../../base/objects.js";
import { routeOf } from "../groups/node-labels.js";
import { flagsIn, itemsOf, valueOfItem, type Flag } from "./flags.js";
import { tidy } from "./patches.js";
import type { NodeVariables } from "../types.js";

/** A kubelet does not start with a label that it may not set, so such a label goes by way of the Machine. */

type Labels = Record<string, string>;
type Document = { nodeRegistration?: { kubeletExtraArgs?: Flag[] } };
type Spec = { initConfiguration?: Document; joinConfiguration?: Document };

/** A kubelet sets these itself, and takes them as a flag all the same. */
const KUBELETS_OWN = /^(beta\.)?kubernetes\.io\/(os|arch)$|^kubernetes\.io\/hostname$/;

export function suitsKubelet(key: string): boolean {
  return routeOf(key) === "kubelet" || KUBELETS_OWN.test(key);
}

/** Why no Node can get this label. */
export function labelFault(key: string, value: string): string | undefined {
  if (!isQualifiedName(key)) return "is not a label's key";
  if (!isLabelValue(value)) return "is not a label's value";
  if (suitsKubelet(key) || routeOf(key)) return undefined;
  return "is reserved for Kubernetes itself: use a domain of your own, or node.kubernetes.io, node-role.kubernetes.io or node-restriction.kubernetes.io";
}

/** What `kubeletExtraArgs`, in either form, has in `node-labels`. */
export function labelsInFlags(flags: unknown): [string, string][] {
  return flagsIn(flags)
    .flatMap(([name, list]) => (name === "node-labels" && list ? [...itemsOf(list)] : []))
    .map(([key, item]) => [key, valueOfItem(item)]);
}

function machineLabelsOf(document: Document | undefined): Labels {
  const labels = labelsInFlags(document?.nodeRegistration?.kubeletExtraArgs);
  return Object.fromEntries(labels.filter(([key]) => !suitsKubelet(key)));
}

/** Moves them out of a KubeadmConfig's spec. The Machines get those of the document that their first one reads. */
export function routeLabels(
  spec: Spec | undefined,
  first: keyof Spec,
): Pick<NodeVariables, "kubeadm" | "labels"> {
  const kubeadm = copyOf(spec);
  for (const document of [kubeadm?.initConfiguration, kubeadm?.joinConfiguration]) {
    const registration = document?.nodeRegistration;
    if (!registration?.kubeletExtraArgs) continue;
    registration.kubeletExtraArgs = registration.kubeletExtraArgs.flatMap((flag) => {
      if (flag.name !== "node-labels") return flag;
      const kept = [...itemsOf(flag.value)].flatMap(([key, item]) => (suitsKubelet(key) ? item : []));
      return kept.length > 0 ? { ...flag, value: kept.join(",") } : [];
    });
  }
  const labels = machineLabelsOf(spec?.[first]);
  return { kubeadm: kubeadm && tidy(kubeadm), labels: Object.keys(labels).length > 0 ? labels : undefined };
}

/** All Machines of a control plane have the same labels. */
export function controlPlaneLabelFaults(spec: Spec | undefined): string[] {
  const [init, join] = [machineLabelsOf(spec?.initConfiguration), machineLabelsOf(spec?.joinConfiguration)];
  return Object.keys({ ...init, ...join })
    .filter((key) => init[key] !== join[key])
    .map(
      (key) =>
        `kubeadmPatches: the label ${key} can go to all control planes or to none: give it in both InitConfiguration and JoinConfiguration`,
    );
}
