/** A spec as Cluster API's objects. Nothing here reads or writes anything. */
import { CLUSTERS, type Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { isKind, type Manifest } from "../../base/objects.js";
import type { Located } from "../../kube/manifests.js";
import { nodeImage } from "../../node/spec.js";
import { findCluster, type ClusterName } from "../view/find-cluster.js";
import { CLASS_NAME, DEFAULT_NAME, DEFAULT_VERSION, MANAGEMENT_CLASS } from "./defaults.js";
import { tuned } from "./kubeadm/tuning.js";
import { withPorts } from "./listeners.js";
import { imagesInManifests } from "./manifests.js";
import { policyAnnotation, withLocalDefaults } from "./pod-network.js";
import { rangesOf } from "./ranges.js";
import {
  hostingVariables,
  overridesOf,
  withClusterSettings,
  workerGroups,
  type Hosting,
} from "./topology.js";
import type { ClusterSpec, Mirror } from "./types.js";

/** Without a namespace, one of our class may be in any. */
export function clustersOf({ name = DEFAULT_NAME, namespace, manifests }: ClusterSpec): ClusterName[] {
  if (!manifests) return [{ name, namespace }];
  return manifests.flatMap(({ object }) => (isKind(object, CLUSTERS) ? nameOf(object, namespace) : []));
}

function nameOf({ metadata }: Manifest, namespace = "default"): ClusterName {
  return { name: metadata.name, namespace: metadata.namespace || namespace };
}

/** The node images that it is sure to need, given the clusters that exist. */
export function nodeImagesOf(spec: ClusterSpec, existing: readonly Cluster[]): string[] {
  const { manifests, values, version = DEFAULT_VERSION } = spec;
  if (manifests) return imagesInManifests(manifests.map(({ object }) => object));
  if (clustersOf(spec).some((name) => findCluster(existing, name))) return [];
  return [values.controlPlane.machine?.customImage ?? nodeImage(version)];
}

/**
 * A new Cluster of our own class. `mirror` leads to its registry, `hosting` is given for a management cluster, and its
 * default ranges keep out of `taken`.
 */
export function renderCluster(
  spec: ClusterSpec,
  { mirror, hosting, taken }: { mirror?: Mirror; hosting?: Hosting; taken?: readonly string[] } = {},
): Manifest {
  const { name = DEFAULT_NAME, namespace = "default", version = DEFAULT_VERSION, values } = spec;
  const { apiVersion, kind } = CLUSTERS;
  const annotations = {
    ...spec.annotations,
    ...(values.storage !== false && { [OURS.storage]: "pending" }),
    ...(values.registry && { [OURS.registry]: String(values.registry) }),
  };
  const bare = { apiVersion, kind, metadata: { name, annotations } };
  const variables = withClusterSettings(bare, {
    ...values.settings,
    ingress: values.ingress,
    loadBalancer: {
      services: true,
      ...values.api,
      ...(values.ports.length > 0 && { ports: withPorts([], values.ports) }),
    },
    ...(mirror && { registryMirrors: [...(values.settings.registryMirrors ?? []), mirror] }),
    ...(values.images.length > 0 && { preLoadImages: values.images }),
  });
  // The class for management clusters has no such variable.
  const kubeadm = hosting ? undefined : tuned(values.controlPlane.kubeadm, version);
  const topology = {
    // The class lives in `default` alone.
    classRef: {
      name: hosting ? MANAGEMENT_CLASS : CLASS_NAME,
      ...(namespace !== "default" && { namespace: "default" }),
    },
    version,
    variables: hosting ? hostingVariables(hosting, variables) : variables,
    controlPlane: { replicas: spec.controlPlanes ?? 1, ...overridesOf({ ...values.controlPlane, kubeadm }) },
    workers: { machineDeployments: workerGroups(values, spec.workers) },
  };
  const ranges = rangesOf(spec, taken);
  const [pods, services] = [{ cidrBlocks: ranges.pods }, { cidrBlocks: ranges.services }];
  const { serviceDomain } = values.network;
  return withLocalDefaults(
    { ...bare, spec: { clusterNetwork: { pods, services, serviceDomain }, topology } },
    spec.cni,
    values.networkPolicy,
  );
}

/** The user's own objects, with our marks on their Clusters. */
export function renderManifests(spec: ClusterSpec, existing: readonly Cluster[]): Located[] {
  return (spec.manifests ?? []).map(({ object, where }) => {
    if (!isKind(object, CLUSTERS)) return { object, where };
    const present = findCluster(existing, nameOf(object, spec.namespace));
    const policy =
      present && policyAnnotation(present.metadata.annotations?.[OURS.networkPolicy] === "enforced");
    const annotations = { ...policy, ...object.metadata.annotations, ...spec.annotations };
    const marked = { ...object, metadata: { ...object.metadata, annotations } };
    const wanted = withLocalDefaults(marked, spec.cni, spec.values.networkPolicy);
    return { object: present ? keepingNetwork(wanted, present) : wanted, where };
  });
}

/** A running cluster keeps its pod network, whatever the default of this run would be. */
function keepingNetwork(wanted: Manifest, { metadata: { name, labels, annotations } }: Cluster): Manifest {
  const metadata = {
    ...wanted.metadata,
    ...(labels?.[OURS.cni] && { labels: { ...wanted.metadata.labels, [OURS.cni]: name } }),
    annotations: {
      ...wanted.metadata.annotations,
      [OURS.podNetwork]: annotations?.[OURS.podNetwork] ?? "none",
    },
  };
  return { ...wanted, metadata };
}
