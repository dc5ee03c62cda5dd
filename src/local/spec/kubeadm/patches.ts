import { isRecord, mergePatch, sameContent } from "../../../base/objects.js";
import { pairs } from "../../../base/text.js";
import { formatYaml } from "../../../base/yaml.js";
import type { KubeadmPatch } from "../options.js";
import { FLAG_FIELDS, mergeFlags, type Flag } from "./flags.js";
import type { ClusterInput, NodeShape } from "../types.js";

/** Patches to kubeadm's documents, as the fields that Cluster API and our provider have for them. */

type Fields = Record<string, unknown>;

/** As in our class, whose templates these specs replace. */
export const LOCAL_NAMES = ["localhost", "127.0.0.1"];
const CRI_SOCKET = "unix:///var/run/containerd/containerd.sock";

const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});

/** What is empty is left out, since Cluster API refuses it. Each item of a flag's list comes out once. */
export function merge(before: Fields, patch: Fields): Fields {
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

export function tidy(spec: object): object {
  return merge({}, spec as Fields);
}

function ofKind(patches: readonly KubeadmPatch[], wanted: KubeadmPatch["kind"]): Fields[] {
  return patches
    .filter(({ kind }) => kind === wanted)
    .map(({ kind: _, apiVersion: __, metadata: ___, ...fields }) => fields);
}

/** All that applies to nodes of this shape, in order. */
export function patchesFor(input: ClusterInput, { labels, patches }: NodeShape): KubeadmPatch[] {
  const { featureGates = {}, apiServerFlags = {}, kubeadmPatches = [] } = input;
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

interface Networking {
  dnsDomain?: string;
  podSubnet?: string;
  serviceSubnet?: string;
}

/** What Cluster API takes from the Cluster instead, and the flags by which Nodes get their part of it. */
export function networkingOf(patches: readonly KubeadmPatch[]): Networking & { flags: Flag[] } {
  const { networking, controllerManager } = ofKind(patches, "ClusterConfiguration").reduce(merge, {});
  return { ...(networking as Networking), flags: mergeFlags(fieldsOf(controllerManager).extraArgs, {}) };
}
