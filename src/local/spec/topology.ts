import type { Cluster, Topology, TopologyGroup, Variable } from "../../api/core.js";
import { DEFAULT_API_PORT, type ClusterSettings, type ClusterSpec } from "../../api/kinds.js";
import { OURS } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import { isRecord, sameContent } from "../../base/objects.js";
import { parseYaml } from "../../base/yaml.js";
import { nodeImage } from "../../node/spec.js";
import { MANAGEMENT_CLASS } from "../features/management/class.js";
import { CLASS_NAME } from "../plane/classes.js";
import { tidy } from "./kubeadm/patches.js";
import type { NodeVariables, Outfit } from "./types.js";

/** An outfit as the variables of our classes, and back. */

type Holder = Pick<TopologyGroup, "metadata" | "variables">;

export function isOfOurClass({ spec }: Cluster): boolean {
  return [CLASS_NAME, MANAGEMENT_CLASS].includes(spec?.topology?.classRef.name ?? "");
}

/** The spec that its DockerCluster is given. */
export function clusterVariable({ spec }: Cluster): ClusterSpec {
  const given = spec?.topology?.variables?.find(({ name }) => name === "cluster")?.value;
  return given ?? { controlPlaneEndpoint: { port: DEFAULT_API_PORT } };
}

/** Its variables, with these fields changed in that spec. */
export function withClusterSettings(cluster: Cluster, settings: ClusterSettings): Variable[] {
  const others = (cluster.spec?.topology?.variables ?? []).filter(({ name }) => name !== "cluster");
  return [...others, { name: "cluster", value: { ...clusterVariable(cluster), ...settings } }];
}

export function overridesOf({ machine, kubeadm, labels }: NodeVariables): Holder {
  const overrides = Object.entries({ machine, kubeadm }).flatMap(([name, value]) =>
    value ? [{ name, value }] : [],
  );
  return {
    ...(labels && { metadata: { labels } }),
    ...(overrides.length > 0 && { variables: { overrides } }),
  };
}

function variablesIn(holder: Holder | undefined): NodeVariables {
  return Object.fromEntries((holder?.variables?.overrides ?? []).map(({ name, value }) => [name, value]));
}

export function workerGroups({ workers }: Outfit, size = 0): TopologyGroup[] {
  return workers.map((group, index) => ({
    class: "worker",
    name: index === 0 ? "worker" : `worker${index + 1}`,
    replicas: group.replicas ?? size,
    ...overridesOf(group),
  }));
}

export function shapesMachines({ controlPlane, workers }: Outfit): boolean {
  return (
    workers.length > 1 ||
    [controlPlane, ...workers].some(({ machine, kubeadm, labels }) => machine ?? kubeadm ?? labels)
  );
}

/** In JSON with sorted keys, since `false` and `0` mean something here and the order does not. */
function fieldsIn(text: string | undefined): string | undefined {
  const sorted = (_: string, value: unknown): unknown =>
    isRecord(value)
      ? Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => a.localeCompare(b)))
      : value;
  return text && JSON.stringify(parseYaml(text, "the cluster's settings")[0]?.value, sorted);
}

/** What the outfit asks for, and the cluster was made without. Its present machines could not get it. */
export function differences(cluster: Cluster, outfit: Outfit): string[] {
  const { topology, clusterNetwork } = cluster.spec ?? {};
  const [stored, { annotations = {} }] = [clusterVariable(cluster), cluster.metadata];
  const local = `localhost:${annotations[OURS.registry]}`;
  const groups = workerGroups(outfit).map(({ name }) =>
    topology?.workers?.machineDeployments?.find((group) => group.name === name),
  );
  const holders = [topology?.controlPlane, ...groups];
  const present = holders.map(variablesIn);
  const { settings, network } = outfit;
  const compared: [string, unknown, unknown][] = [
    ["registry", outfit.registry?.toString(), annotations[OURS.registry]],
    [
      "registry mirrors",
      settings.registryMirrors,
      stored.registryMirrors?.filter(({ registry }) => registry !== local),
    ],
    ["CA certificates", settings.caCertificates, stored.caCertificates],
    ["containerd patches", settings.containerdPatches, stored.containerdPatches],
    ["kubeadm settings", fieldsIn(settings.kubeletConfiguration), fieldsIn(stored.kubeletConfiguration)],
    ["kubeadm settings", fieldsIn(settings.kubeProxyConfiguration), fieldsIn(stored.kubeProxyConfiguration)],
    ["kubeadm settings", network.serviceDomain, clusterNetwork?.serviceDomain],
    ["Pod ranges", network.pods, clusterNetwork?.pods],
    ["Service ranges", network.services, clusterNetwork?.services],
    ["sorts of workers", groups.length > 1 || undefined, groups.every(Boolean)],
    ...[outfit.controlPlane, ...outfit.workers].flatMap(
      ({ machine, kubeadm, labels = {} }, index): [string, unknown, unknown][] => [
        ["node image", machine?.customImage, present[index]?.machine?.customImage],
        ["mounts", machine?.extraMounts, present[index]?.machine?.extraMounts],
        ["bootstrap timeout", machine?.bootstrapTimeout, present[index]?.machine?.bootstrapTimeout],
        ["kubeadm settings", kubeadm, tidy(present[index]?.kubeadm ?? {})],
        [
          "node labels",
          true,
          Object.entries(labels).every(([key, value]) => holders[index]?.metadata?.labels?.[key] === value),
        ],
      ],
    ),
  ];
  return [
    ...new Set(
      compared
        .filter(([, wanted, has]) => wanted !== undefined && !sameContent(wanted, has))
        .map(([what]) => what),
    ),
  ];
}

/** For an upgrade. The published image, named with its digest, gives way to the next version's. Any other is in the way. */
export function unpinned(cluster: Cluster): Partial<Topology> {
  const { topology } = cluster.spec ?? {};
  if (!topology || !isOfOurClass(cluster)) return {};
  const free = <T extends Holder>(holder: T): T => {
    const { machine, kubeadm } = variablesIn(holder);
    if (!machine?.customImage) return holder;
    // An empty variable would count as absent, which comes to the same.
    if (machine.customImage.split("@")[0] === nodeImage(topology.version))
      return { ...holder, ...overridesOf({ machine: { ...machine, customImage: undefined }, kubeadm }) };
    throw new CapdError(
      "InvalidInput",
      `the cluster ${cluster.metadata.name} has the node image ${machine.customImage}, which holds one version`,
      {
        remedy: "Create another cluster, from an image of the new version.",
      },
    );
  };
  const groups = topology.workers?.machineDeployments;
  return {
    controlPlane: free(topology.controlPlane ?? {}),
    ...(groups && { workers: { machineDeployments: groups.map(free) } }),
  };
}
