import type { ClusterSettings } from "../../api/kinds.js";
import type { ClusterOptions, KubeadmPatch } from "./options.js";
import type { GroupRequest } from "../operations/scale-group.js";

export type Listener = NonNullable<NonNullable<ClusterSettings["loadBalancer"]>["ports"]>[number];
/** A listener that has yet to be given its port in the load balancer. */
export type PortWish = Omit<Listener, "port"> & { targetPort: number };

export type GroupWish = Omit<GroupRequest, "name" | "namespace" | "waitMs">;

export interface HostMount {
  hostPath: string;
  containerPath: string;
  readOnly?: boolean;
}

/** What sets some nodes apart from the others. */
export interface NodeShape {
  labels: Record<string, string>;
  mounts: HostMount[];
  patches: KubeadmPatch[];
}

/** A cluster as the user described it. Only kind's files have a layout. */
export interface Description extends ClusterOptions {
  /** The file, for messages. */
  source?: string;
  /** What was passed over in reading it. Each line begins with its field. */
  warnings?: string[];
  layout?: { controlPlane: NodeShape; workers: { replicas: number; shape: NodeShape }[]; ports: PortWish[] };
}

/** The variables of our class for the control plane or a group. What is absent stays as the class has it. */
export interface NodeVariables {
  machine?: { customImage?: string; extraMounts?: HostMount[]; bootstrapTimeout?: string };
  kubeadm?: object;
  /** No variable: these go to its Machines, from which Cluster API copies them to the Nodes. */
  labels?: Record<string, string>;
}

/** What a cluster of our class gets beside its size and version, checked. What nobody asked for is absent. */
export interface Outfit {
  /** These two can be added to a running cluster. */
  ports: PortWish[];
  images: string[];
  /** The host's port. */
  registry?: number;
  storage?: boolean;
  /** The host's paths that have to exist. */
  mounted: string[];
  settings: ClusterSettings;
  network: { pods?: { cidrBlocks: string[] }; services?: { cidrBlocks: string[] }; serviceDomain?: string };
  controlPlane: NodeVariables;
  /** At least one. With several, each has its size. */
  workers: (NodeVariables & { replicas?: number })[];
  /** What the user should know of how it was read. */
  warnings?: string[];
}
