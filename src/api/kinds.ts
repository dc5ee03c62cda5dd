import type { z } from "zod";
import { resource, type KubeObject } from "../base/objects.js";
import type * as schemas from "./schemas.js";

export const GROUP = "infrastructure.cluster.x-k8s.io";
export const VERSION = "v1beta2";

export type ClusterSpec = z.input<typeof schemas.clusterSpec>;
export type MachineSpec = z.input<typeof schemas.machineSpec>;

export interface DockerCluster extends KubeObject {
  spec?: ClusterSpec;
  status?: z.input<typeof schemas.clusterStatus>;
}

export interface DockerMachine extends KubeObject {
  spec?: MachineSpec;
  status?: z.input<typeof schemas.machineStatus>;
}

export interface Template<Spec> extends KubeObject {
  spec?: {
    template: {
      metadata?: { labels?: Record<string, string>; annotations?: Record<string, string> };
      spec: Spec;
    };
  };
}

export interface DockerMachineTemplate extends Template<MachineSpec> {
  status?: z.input<typeof schemas.machineTemplateStatus>;
}

const API_VERSION = `${GROUP}/${VERSION}`;

export const DOCKER_CLUSTERS = resource<DockerCluster>(API_VERSION, "DockerCluster");
export const DOCKER_CLUSTER_TEMPLATES = resource<Template<ClusterSpec>>(API_VERSION, "DockerClusterTemplate");
export const DOCKER_MACHINES = resource<DockerMachine>(API_VERSION, "DockerMachine");
export const DOCKER_MACHINE_TEMPLATES = resource<DockerMachineTemplate>(API_VERSION, "DockerMachineTemplate");

export const DEFAULT_API_PORT = 6443;
