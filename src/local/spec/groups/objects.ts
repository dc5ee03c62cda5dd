import {
  KUBEADM_CONFIG_TEMPLATES,
  KUBEADM_CONFIGS,
  MACHINE_DEPLOYMENTS,
  MACHINE_POOLS,
  type Cluster,
  type Reference,
} from "../../../api/core.js";
import type { Family } from "../../../api/kinds.js";
import { CORE } from "../../../api/names.js";
import { machineSpecFor } from "../../../api/settings.js";
import { groupOf, referenceTo, type Manifest, type Resource } from "../../../base/objects.js";
import { digest, pairs, toBase64 } from "../../../base/text.js";
import { formatYaml } from "../../../base/yaml.js";
import { joinConfigFile } from "../../../bootstrap/kubeadm.js";
import { SECRETS } from "../../../kube/builtins.js";
import { CAPACITY, GROUP_LABEL, SHAPE_ANNOTATION } from "../../view/group-labels.js";
import { formatShape, type Shape } from "../../view/group-shape.js";
import { objectNameOf } from "../../view/groups.js";
import { nodeLabelsOf, nodeTaintsOf, routeOf } from "./node-labels.js";
import { formatTaint } from "./shape.js";

export interface GroupSpec {
  cluster: Cluster;
  family: Family;
  /** As the user calls it. */
  group: string;
  pool: boolean;
  shape: Shape;
  version: string | undefined;
}

interface MachineTemplate {
  metadata: { labels: Record<string, string> };
  spec: { bootstrap: { configRef?: Reference; dataSecretName?: string } };
}

export interface GroupObjects {
  /** What the group refers to. */
  parts: Manifest[];
  /** With no `replicas`, which others may be changing. */
  group: Manifest & { spec: { template: MachineTemplate } };
}

/** The labels that all of a group's objects have. */
export function groupLabels({ metadata }: Cluster, group: string): Record<string, string> {
  return { [CORE.clusterName]: metadata.name, [GROUP_LABEL]: group };
}

/** Every kind that may be among a group's `parts`. */
export function partKinds(family: Family): Resource[] {
  return [family.machineTemplates, family.pools, KUBEADM_CONFIG_TEMPLATES, KUBEADM_CONFIGS, SECRETS];
}

export function renderGroup({ cluster, family, group, pool, shape, version }: GroupSpec): GroupObjects {
  const name = objectNameOf(cluster, group);
  const object = <Spec extends object>(
    { apiVersion, kind }: Resource,
    called: string,
    spec: Spec,
    annotations?: Record<string, string>,
  ): Manifest & { spec: Spec } => ({
    apiVersion,
    kind,
    metadata: {
      name: called,
      namespace: cluster.metadata.namespace,
      labels: groupLabels(cluster, group),
      annotations,
      ownerReferences: [referenceTo(cluster)],
    },
    spec,
  });
  const labels = nodeLabelsOf(group, shape);
  const routed = (route: ReturnType<typeof routeOf>): Record<string, string> =>
    Object.fromEntries(Object.entries(labels).filter(([key]) => routeOf(key) === route));
  const nodeRegistration = {
    kubeletExtraArgs: [{ name: "node-labels", value: pairs(routed("kubelet")) }],
    ...(shape.taints.length > 0 && { taints: shape.taints }),
  };
  const config = { joinConfiguration: { nodeRegistration } };
  const spec = machineSpecFor(family, shape.settings);

  // Templates cannot change, so each shape has its own. By their name one can tell a machine's shape.
  const stamped = `${name}-${digest(shape, 6)}`;
  const [infra, bootstrap] = pool
    ? [
        object(family.pools, name, spec.backend ? spec : { template: spec }),
        object(KUBEADM_CONFIGS, stamped, config),
      ]
    : [
        object(family.machineTemplates, stamped, { template: { spec } }),
        shape.settings.simulated
          ? { ...object(SECRETS, stamped, {}), spec: undefined, data: bootstrapData(config) }
          : object(KUBEADM_CONFIG_TEMPLATES, stamped, { template: { spec: config } }),
      ];
  const clusterName = cluster.metadata.name;
  const template = {
    metadata: { labels: { ...routed("machine"), ...groupLabels(cluster, group) } },
    spec: {
      clusterName,
      version,
      bootstrap:
        bootstrap.kind === SECRETS.kind ? { dataSecretName: stamped } : { configRef: referTo(bootstrap) },
      infrastructureRef: referTo(infra),
    },
  };
  const taints = nodeTaintsOf(shape).map(formatTaint).join(",");
  const annotations = {
    [SHAPE_ANNOTATION]: formatShape(shape),
    [CAPACITY.labels]: pairs(labels),
    ...(taints && { [CAPACITY.taints]: taints }),
    ...deviceAnnotations(shape),
  };
  return {
    parts: [infra, bootstrap],
    group: pool
      ? object(MACHINE_POOLS, name, { clusterName, template }, annotations)
      : object(
          MACHINE_DEPLOYMENTS,
          name,
          {
            clusterName,
            selector: { matchLabels: groupLabels(cluster, group) },
            rollout: { strategy: { type: "RollingUpdate", rollingUpdate: paceOf(shape) } },
            template,
          },
          { ...annotations, ...JOINS_ANY_TIME },
        ),
  };
}

/** What an autoscaler is told of its devices. */
export function deviceAnnotations({ settings: { devices } }: Shape): Record<string, string> {
  return devices ? { [CAPACITY.draDriver]: devices.driver, [CAPACITY.gpuCount]: String(devices.count) } : {};
}

/**
 * Simulated machines join with no token, so all of a group can share this. A KubeadmConfig for each would bring a Secret,
 * a token and a dozen writes, and the cluster would sign `cluster-info` anew with every token.
 */
function bootstrapData({ joinConfiguration }: { joinConfiguration: object }): Record<string, string> {
  const config = { write_files: [joinConfigFile(joinConfiguration)] };
  return { value: toBase64(`#cloud-config\n${formatYaml(config)}`) };
}

/** Or the group could not grow from the start of a cluster's upgrade until its own turn, which waits for it. */
const JOINS_ANY_TIME = {
  "machineset.cluster.x-k8s.io/skip-preflight-checks":
    "ControlPlaneIsStable,ControlPlaneVersionSkew,KubeadmVersionSkew",
};

/** Machines that are meant to fail would hold up a rollout that waits for each. */
function paceOf({ settings }: Shape): object {
  return settings.faults ? { maxSurge: 0, maxUnavailable: "100%" } : { maxSurge: "25%", maxUnavailable: 0 };
}

function referTo({ apiVersion, kind, metadata }: Manifest): Reference {
  return { apiGroup: groupOf(apiVersion), kind, name: metadata.name };
}
