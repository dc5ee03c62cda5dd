import type { Cluster, TopologyGroup, Variable } from "../../api/core.js";
import {
  DEFAULT_API_PORT,
  type ClusterSettings,
  type ClusterSpec as InfraClusterSpec,
} from "../../api/kinds.js";
import { CLASS_NAME, MANAGEMENT_CLASS } from "./defaults.js";
import type { ClassValues, NodeVariables } from "./types.js";

/** A cluster's values as the variables of our classes, and back. */

export type Holder = Pick<TopologyGroup, "metadata" | "variables">;

export function isOfOurClass({ spec }: Cluster): boolean {
  return [CLASS_NAME, MANAGEMENT_CLASS].includes(spec?.topology?.classRef.name ?? "");
}

/** The spec that its DockerCluster is given. */
export function clusterVariable({ spec }: Cluster): InfraClusterSpec {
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

export function variablesIn(holder: Holder | undefined): NodeVariables {
  return Object.fromEntries((holder?.variables?.overrides ?? []).map(({ name, value }) => [name, value]));
}

export function workerGroups({ workers }: ClassValues, size = 0): TopologyGroup[] {
  return workers.map((group, index) => ({
    class: "worker",
    name: index === 0 ? "worker" : `worker${index + 1}`,
    replicas: group.replicas ?? size,
    ...overridesOf(group),
  }));
}

export function shapesMachines({ controlPlane, workers }: ClassValues): boolean {
  return (
    workers.length > 1 ||
    [controlPlane, ...workers].some(({ machine, kubeadm, labels }) => machine ?? kubeadm ?? labels)
  );
}

/** What every node needs for the providers to run on it. These are the variables of the class. */
export interface Hosting {
  engineSocket: string;
  providerImages: Record<string, string[]>;
}

/** A provider that an earlier run installed is still there, so its images stay. */
export function hostingVariables(hosting: Hosting, before: readonly Variable[] = []): Variable[] {
  const kept = before.find(({ name }) => name === "providerImages")?.value as object | undefined;
  return [
    ...before.filter(({ name }) => !(name in hosting)),
    { name: "engineSocket", value: hosting.engineSocket },
    { name: "providerImages", value: { ...kept, ...hosting.providerImages } },
  ];
}
