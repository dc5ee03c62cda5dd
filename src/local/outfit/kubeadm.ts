import { isRecord, mergePatch, sameContent } from "../../base/objects.js";
import { pairs } from "../../base/text.js";
import { formatYaml } from "../../base/yaml.js";
import type { KubeadmPatch } from "../config/options.js";
import type { Description, NodeShape } from "./types.js";

/** Patches to kubeadm's documents, as the fields that Cluster API and our provider have for them. */

type Fields = Record<string, unknown>;

const FLAG_FIELDS = ["extraArgs", "kubeletExtraArgs"];
/** Flags that hold a list, to which each patch adds. */
const ADDED = ["feature-gates", "node-labels", "runtime-config"];
/** As in our class, whose templates these specs replace. */
const LOCAL_NAMES = ["localhost", "127.0.0.1"];
const CRI_SOCKET = "unix:///var/run/containerd/containerd.sock";

const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});

/** kubeadm's v1beta3 has flags as a mapping, and its v1beta4 as a list. They merge by name either way. */
function mergeFlags(before: unknown, patch: unknown): { name: string; value: string }[] {
  const entries = (flags: unknown): [string, unknown][] =>
    Array.isArray(flags)
      ? flags.map(({ name, value }: Fields) => [String(name), value])
      : Object.entries(fieldsOf(flags));
  const merged = new Map<string, string>();
  for (const [name, value] of [...entries(before), ...entries(patch)]) {
    const kept = ADDED.includes(name) ? (merged.get(name)?.split(",") ?? []) : [];
    merged.set(name, [...new Set([...kept, String(value)])].join(","));
  }
  return [...merged].map(([name, value]) => ({ name, value }));
}

/** What is empty is left out, since Cluster API refuses it. */
function merge(before: Fields, patch: Fields): Fields {
  const result = new Map(Object.entries(before));
  for (const [field, value] of Object.entries(patch)) {
    const own = result.get(field);
    const merged = FLAG_FIELDS.includes(field)
      ? mergeFlags(own, value)
      : isRecord(value)
        ? merge(fieldsOf(own), value)
        : value;
    // An empty list of taints says that a control plane has none.
    const empty = typeof merged === "object" && Object.keys(merged ?? {}).length === 0 && field !== "taints";
    if (empty) result.delete(field);
    else result.set(field, merged);
  }
  return Object.fromEntries(result);
}

function ofKind(patches: readonly KubeadmPatch[], wanted: KubeadmPatch["kind"]): Fields[] {
  return patches
    .filter(({ kind }) => kind === wanted)
    .map(({ kind: _, apiVersion: __, metadata: ___, ...fields }) => fields);
}

/** All that applies to nodes of this shape, in order. */
export function patchesFor(description: Description, { labels, patches }: NodeShape): KubeadmPatch[] {
  const { featureGates = {}, apiServerFlags = {}, kubeadmPatches = [] } = description;
  const implied: KubeadmPatch[] = [
    { kind: "ClusterConfiguration", apiServer: { extraArgs: apiServerFlags } },
  ];
  const [gates, nodeLabels] = [pairs(featureGates), pairs(labels)];
  if (gates) {
    const gated = { extraArgs: { "feature-gates": gates } };
    implied.push(
      { kind: "ClusterConfiguration", apiServer: gated, controllerManager: gated, scheduler: gated },
      { kind: "KubeletConfiguration", featureGates },
      { kind: "KubeProxyConfiguration", featureGates },
    );
  }
  if (nodeLabels) {
    const nodeRegistration = { kubeletExtraArgs: { "node-labels": nodeLabels } };
    implied.push(
      { kind: "InitConfiguration", nodeRegistration },
      { kind: "JoinConfiguration", nodeRegistration },
    );
  }
  return [...implied, ...kubeadmPatches, ...patches];
}

/** A lone control plane is replaced by one that joins, which has to come out like it. */
export function controlPlaneSpec(patches: readonly KubeadmPatch[], alone: boolean): object | undefined {
  const { networking: _, ...cluster } = ofKind(patches, "ClusterConfiguration").reduce(merge, {});
  const init = ofKind(patches, "InitConfiguration").reduce(merge, {});
  const { skipPhases: __, ...shared } = init;
  const join = ofKind(patches, "JoinConfiguration").reduce(merge, alone ? shared : {});
  const spec = merge({}, { clusterConfiguration: cluster, initConfiguration: init, joinConfiguration: join });
  if (Object.keys(spec).length === 0) return undefined;
  const certSANs = [...new Set([LOCAL_NAMES, fieldsOf(cluster.apiServer).certSANs ?? []].flat())];
  return merge(spec, { clusterConfiguration: { apiServer: { certSANs } } });
}

export function workerSpec(patches: readonly KubeadmPatch[]): object | undefined {
  const join = ofKind(patches, "JoinConfiguration").reduce(merge, {});
  if (sameContent(join, {})) return undefined;
  return { joinConfiguration: merge(join, { nodeRegistration: { criSocket: CRI_SOCKET } }) };
}

/** Cluster API has no field for these two, so they go to our provider, in YAML. */
export function componentText(
  patches: readonly KubeadmPatch[],
  kind: "KubeletConfiguration" | "KubeProxyConfiguration",
): string | undefined {
  const parts = ofKind(patches, kind);
  return parts.length > 0 ? formatYaml(parts.reduce(mergePatch, {})) : undefined;
}

export function serviceDomainOf(patches: readonly KubeadmPatch[]): string | undefined {
  const { networking } = ofKind(patches, "ClusterConfiguration").reduce(merge, {});
  return fieldsOf(networking).dnsDomain as string | undefined;
}
