/** A spec held against a cluster that exists already. */
import type { Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import { isDeleting, sameContent, withSortedKeys } from "../../base/objects.js";
import { parseYaml } from "../../base/yaml.js";
import { podNetworkOf } from "../view/cluster.js";
import { tuned } from "./kubeadm/tuning.js";
import { clusterVariable, variablesIn, workerGroups } from "./topology.js";
import type { ClassValues, ClusterSpec } from "./types.js";

export function alreadyExists({ metadata: { name } }: Cluster, how: string): CapdError {
  return new CapdError("InvalidInput", `the cluster ${name} ${how}`, {
    remedy: `Choose another name, or run \`capd down ${name}\` first.`,
  });
}

/** Rejects if `up` cannot go on with this cluster. A running cluster cannot change its pod network. */
export function checkExisting(cluster: Cluster, { cni, values }: ClusterSpec): void {
  if (isDeleting(cluster)) throw alreadyExists(cluster, "is being deleted");
  if (values.imageCache && !cluster.metadata.annotations?.[OURS.imageCache])
    throw alreadyExists(cluster, "exists, and its nodes were made without the image cache");
  const has = podNetworkOf(cluster);
  if (cni && (typeof cni === "object" ? "file" : cni) !== has) {
    throw alreadyExists(cluster, `exists, with another pod network (${has ?? "its own"})`);
  }
}

export function otherVersion(cluster: Cluster, has: string | undefined, wanted: string): CapdError {
  const { code, message, remedy } = alreadyExists(cluster, `exists, with Kubernetes ${has}`);
  const upgrade = `capd upgrade ${cluster.metadata.name} --version ${wanted}`;
  return new CapdError(code, message, { remedy: `${remedy} To keep it, run \`${upgrade}\`.` });
}

/** In JSON with sorted keys, since `false` and `0` mean something here and the order does not. */
function fieldsIn(text: string | undefined): string | undefined {
  return text && JSON.stringify(withSortedKeys(parseYaml(text, "the cluster's settings")[0]?.value));
}

/** What the values ask for, and the cluster was made without. Its present machines could not get it. */
export function differences(cluster: Cluster, values: ClassValues): string[] {
  const { topology, clusterNetwork } = cluster.spec ?? {};
  const [stored, { annotations = {} }] = [clusterVariable(cluster), cluster.metadata];
  const local = `localhost:${annotations[OURS.registry]}`;
  const groups = workerGroups(values).map(({ name }) =>
    topology?.workers?.machineDeployments?.find((group) => group.name === name),
  );
  const holders = [topology?.controlPlane, ...groups];
  const present = holders.map(variablesIn);
  const { settings, network } = values;
  // Release 0.1.0 stored these without the tuning, and some items of a flag's list twice.
  const comparable = (kubeadm?: object): object => tuned(kubeadm, topology?.version ?? "");
  const compared: [string, unknown, unknown][] = [
    ["registry", values.registry?.toString(), annotations[OURS.registry]],
    [
      "registry mirrors",
      settings.registryMirrors,
      stored.registryMirrors?.filter(({ registry }) => registry !== local),
    ],
    ["CA certificates", settings.caCertificates, stored.caCertificates],
    ["containerd patches", settings.containerdPatches, stored.containerdPatches],
    ["containerd patches", settings.containerdJSONPatches, stored.containerdJSONPatches],
    ["shared storage", settings.sharedStorage, stored.sharedStorage],
    ["the API's port", values.api?.hostPort, stored.loadBalancer?.hostPort],
    ["the API's address", values.api?.hostIP, stored.loadBalancer?.hostIP],
    ["kubeadm settings", fieldsIn(settings.kubeletConfiguration), fieldsIn(stored.kubeletConfiguration)],
    ["kubeadm settings", fieldsIn(settings.kubeProxyConfiguration), fieldsIn(stored.kubeProxyConfiguration)],
    ["kubeadm settings", network.serviceDomain, clusterNetwork?.serviceDomain],
    ["Pod ranges", network.pods, clusterNetwork?.pods],
    ["Service ranges", network.services, clusterNetwork?.services],
    ["sorts of workers", groups.length > 1 || undefined, groups.every(Boolean)],
    ...[values.controlPlane, ...values.workers].flatMap(
      ({ machine, kubeadm, labels = {} }, index): [string, unknown, unknown][] => [
        ["node image", machine?.customImage, present[index]?.machine?.customImage],
        ["mounts", machine?.extraMounts, present[index]?.machine?.extraMounts],
        ["bootstrap timeout", machine?.bootstrapTimeout, present[index]?.machine?.bootstrapTimeout],
        ["kubeadm settings", kubeadm && comparable(kubeadm), comparable(present[index]?.kubeadm)],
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
