import { RESOURCE_SETS, type Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import { referenceTo, type Manifest } from "../../base/objects.js";
import { toBase64 } from "../../base/text.js";
import { formatYaml } from "../../base/yaml.js";
import { parseManifests, type Located } from "../../kube/manifests.js";
import { readTextFile } from "../../base/text-files.js";

/** What `--cni` asks for. */
export type Cni = "builtin" | "none" | { manifests: string };

/** A Secret holds at most 1 MiB. */
const LARGEST_MANIFESTS = 1_000_000;

export async function readCni(choice: string): Promise<Cni> {
  if (choice === "builtin" || choice === "none") return choice;
  const { source, text } = await readTextFile(choice).catch((error: unknown) => {
    if (!(error instanceof CapdError)) throw error;
    throw new CapdError(error.code, `--cni: ${error.message}`, {
      remedy: "Give builtin, none, or the path of a manifest file.",
    });
  });
  const objects = parseManifests(text, source).map(({ object }) => object);
  const manifests = formatYaml(...objects);
  if (objects.length > 0 && Buffer.byteLength(manifests) <= LARGEST_MANIFESTS) return { manifests };
  throw new CapdError(
    "InvalidInput",
    `--cni: ${source} ${objects.length === 0 ? "holds no object" : "is larger than 1 MB"}`,
    {
      remedy: "Use --cni none, and install the pod network with kubectl.",
    },
  );
}

/** The Cluster with the marks that make it usable at once. Its own annotations win over a default, not over `cni`. */
export function withLocalDefaults<T extends Manifest>(cluster: T, cni: Cni | undefined): T {
  const { name, labels, annotations } = cluster.metadata;
  const metadata = {
    ...cluster.metadata,
    ...(typeof cni === "object" && { labels: { ...labels, [OURS.cni]: name } }),
    annotations: {
      [OURS.controlPlanePods]: "without-workers",
      [OURS.podNetwork]: "builtin",
      ...annotations,
      ...(cni && { [OURS.podNetwork]: cni === "builtin" ? "builtin" : "none" }),
    },
  };
  return { ...cluster, metadata };
}

/** A ClusterResourceSet that installs the manifests in this stored Cluster, and goes with it. */
export function cniObjects(cluster: Cluster, manifests: string): Located[] {
  const { name, namespace } = cluster.metadata;
  const metadata = { name: `${name}-cni`, namespace, ownerReferences: [referenceTo(cluster)] };
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata,
    type: "addons.cluster.x-k8s.io/resource-set",
    data: { "cni.yaml": toBase64(manifests) },
  };
  const spec = {
    strategy: "Reconcile",
    clusterSelector: { matchLabels: { [OURS.cni]: name } },
    resources: [{ kind: "Secret", name: metadata.name }],
  };
  const set = { apiVersion: RESOURCE_SETS.apiVersion, kind: RESOURCE_SETS.kind, metadata, spec };
  return [secret, set].map((object) => ({ object, where: "--cni" }));
}
