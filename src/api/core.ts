import { resource, type Condition, type KubeObject } from "../base/objects.js";
import { OURS } from "./names.js";

/** What we read of Cluster API's own kinds. */

export interface Reference {
  apiGroup: string;
  kind: string;
  name: string;
}

export interface Variable {
  name: string;
  value: unknown;
}

export interface TopologyGroup {
  class: string;
  name: string;
  replicas?: number;
  metadata?: { labels?: Record<string, string>; annotations?: Record<string, string> };
  variables?: { overrides?: Variable[] };
}

export interface Topology {
  classRef: { name: string };
  version: string;
  variables?: Variable[];
  controlPlane?: Pick<TopologyGroup, "replicas" | "metadata" | "variables">;
  workers?: { machineDeployments?: TopologyGroup[]; machinePools?: TopologyGroup[] };
}

export interface Cluster extends KubeObject {
  spec?: {
    paused?: boolean;
    clusterNetwork?: {
      pods?: { cidrBlocks?: string[] };
      services?: { cidrBlocks?: string[] };
      serviceDomain?: string;
    };
    controlPlaneEndpoint?: { host?: string; port?: number };
    controlPlaneRef?: Reference;
    infrastructureRef?: Reference;
    topology?: Topology;
  };
  status?: {
    conditions?: Condition[];
    initialization?: { infrastructureProvisioned?: boolean; controlPlaneInitialized?: boolean };
    controlPlane?: { desiredReplicas?: number };
  };
}

interface MachineSpec {
  clusterName: string;
  version?: string;
  failureDomain?: string;
  bootstrap?: { configRef?: Reference; dataSecretName?: string };
  infrastructureRef: Reference;
}

export interface Machine extends KubeObject {
  spec: MachineSpec;
  status?: { conditions?: Condition[]; nodeRef?: { name: string } };
}

interface Rollout {
  strategy?: {
    type?: string;
    rollingUpdate?: Partial<Record<"maxSurge" | "maxUnavailable", number | string>>;
  };
}

/** A MachineDeployment or a MachinePool. */
export interface WorkerGroup extends KubeObject {
  spec: { clusterName: string; replicas?: number; rollout?: Rollout; template?: { spec?: MachineSpec } };
  status?: { conditions?: Condition[] };
}

export interface MachinePool extends WorkerGroup {
  spec: WorkerGroup["spec"] & { failureDomains?: string[] };
}

export interface KubeadmControlPlane extends KubeObject {
  spec: {
    replicas?: number;
    version?: string;
    rollout?: Rollout;
    machineTemplate?: { spec?: { infrastructureRef?: Reference } };
    kubeadmConfigSpec?: {
      clusterConfiguration?: {
        encryptionAlgorithm?: string;
        caCertificateValidityPeriodDays?: number;
        controllerManager?: { extraArgs?: { name: string; value: string }[] };
      };
    };
  };
  status?: { conditions?: Condition[] };
}

export interface ConfigFile {
  path: string;
  append?: boolean;
  contentFormat?: string;
  contentFrom?: { secret?: { name: string; key: string } };
}

export interface KubeadmConfigSpec {
  files?: ConfigFile[];
  joinConfiguration?: {
    nodeRegistration?: { kubeletExtraArgs?: { name: string; value: string }[] };
    patches?: { directory?: string };
  };
}

const CORE_VERSION = "cluster.x-k8s.io/v1beta2";

export const CLUSTERS = resource<Cluster>(CORE_VERSION, "Cluster");
export const CLUSTER_CLASSES = resource(CORE_VERSION, "ClusterClass", "clusterclasses");
export const MACHINES = resource<Machine>(CORE_VERSION, "Machine");
export const MACHINE_DEPLOYMENTS = resource<WorkerGroup>(CORE_VERSION, "MachineDeployment");
export const MACHINE_POOLS = resource<MachinePool>(CORE_VERSION, "MachinePool");
export const CONTROL_PLANES = resource<KubeadmControlPlane>(
  "controlplane.cluster.x-k8s.io/v1beta2",
  "KubeadmControlPlane",
);
export const KUBEADM_CONFIGS = resource<KubeObject & { spec?: KubeadmConfigSpec }>(
  "bootstrap.cluster.x-k8s.io/v1beta2",
  "KubeadmConfig",
);
export const KUBEADM_CONFIG_TEMPLATES = resource(KUBEADM_CONFIGS.apiVersion, "KubeadmConfigTemplate");
export const RESOURCE_SETS = resource("addons.cluster.x-k8s.io/v1beta2", "ClusterResourceSet");

export function registryPortOf({ metadata }: Cluster): number | undefined {
  return Number(metadata.annotations?.[OURS.registry]) || undefined;
}
