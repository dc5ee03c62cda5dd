import { CapdError } from "../../../base/errors.js";
import { isRecord } from "../../../base/objects.js";
import { routeOf } from "../groups/node-labels.js";
import { labelsInFlags, suitsKubelet } from "./labels.js";
import type { Located } from "../../../kube/manifests.js";

/** Each `kubeletExtraArgs` within a value, with its path. */
function* kubeletFlagsIn(value: unknown, path: string): Generator<[string, unknown]> {
  if (!isRecord(value)) return;
  for (const [field, inner] of Object.entries(value)) {
    if (field === "kubeletExtraArgs") yield [`${path}.${field}`, inner];
    else yield* kubeletFlagsIn(inner, `${path}.${field}`);
  }
}

/** Refuses a kubeadm object whose kubelet would not start for a label. The user's objects are not rewritten. */
export function checkKubeletLabels({ object, where }: Located): void {
  if (!/^Kubeadm(Config|ControlPlane)(Template)?$/.test(object.kind)) return;
  for (const [path, flags] of kubeletFlagsIn(object.spec, "spec")) {
    const [key] = labelsInFlags(flags).find(([each]) => !suitsKubelet(each)) ?? [];
    if (key === undefined) continue;
    throw new CapdError("InvalidInput", `${where}: ${path}: a kubelet may not set the label ${key}`, {
      remedy: routeOf(key)
        ? "Move it to the metadata.labels of the Machines' template, from where Cluster API copies it to the Nodes."
        : "Use a domain of your own, or node.kubernetes.io.",
      retryable: false,
    });
  }
}
