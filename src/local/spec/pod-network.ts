import type { Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import type { Manifest } from "../../base/objects.js";
import { formatYaml } from "../../base/yaml.js";
import { parseManifests, type Located } from "../../kube/manifests.js";
import { readTextFile } from "../../base/text-files.js";
import { resourceSetObjects } from "./resource-sets.js";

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

export function policyAnnotation(enforced: boolean | undefined): Record<string, string> {
  return enforced === undefined ? {} : { [OURS.networkPolicy]: enforced ? "enforced" : "ignored" };
}

/** The Cluster with the marks that make it usable at once. Its own annotations win over a default, not over the spec. */
export function withLocalDefaults<T extends Manifest>(
  cluster: T,
  cni: Cni | undefined,
  networkPolicy?: boolean,
): T {
  const { name, labels, annotations } = cluster.metadata;
  const metadata = {
    ...cluster.metadata,
    ...(typeof cni === "object" && { labels: { ...labels, [OURS.cni]: name } }),
    annotations: {
      [OURS.controlPlanePods]: "without-workers",
      [OURS.podNetwork]: "builtin",
      ...policyAnnotation(true),
      ...annotations,
      ...policyAnnotation(networkPolicy),
      ...(cni && { [OURS.podNetwork]: cni === "builtin" ? "builtin" : "none" }),
    },
  };
  return { ...cluster, metadata };
}

export function cniObjects(cluster: Cluster, manifests: string): Located[] {
  return resourceSetObjects(cluster, { purpose: "cni", label: OURS.cni, strategy: "Reconcile" }, manifests);
}
