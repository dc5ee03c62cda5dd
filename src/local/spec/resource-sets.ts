import { RESOURCE_SETS, type Cluster } from "../../api/core.js";
import { referenceTo } from "../../base/objects.js";
import { toBase64 } from "../../base/text.js";
import type { Located } from "../../kube/manifests.js";

export interface ResourceSet {
  /** Also the name of the flag that asks for it. */
  purpose: string;
  /** A label of the Cluster whose value is its name. */
  label: string;
  strategy: "ApplyOnce" | "Reconcile";
}

/** A ClusterResourceSet that installs the manifests in this stored Cluster, and goes with it. */
export function resourceSetObjects(
  cluster: Cluster,
  { purpose, label, strategy }: ResourceSet,
  manifests: string,
): Located[] {
  const { name, namespace } = cluster.metadata;
  const metadata = { name: `${name}-${purpose}`, namespace, ownerReferences: [referenceTo(cluster)] };
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata,
    type: "addons.cluster.x-k8s.io/resource-set",
    data: { [`${purpose}.yaml`]: toBase64(manifests) },
  };
  const spec = {
    strategy,
    clusterSelector: { matchLabels: { [label]: name } },
    resources: [{ kind: "Secret", name: metadata.name }],
  };
  const set = { apiVersion: RESOURCE_SETS.apiVersion, kind: RESOURCE_SETS.kind, metadata, spec };
  return [secret, set].map((object) => ({ object, where: `--${purpose}` }));
}
