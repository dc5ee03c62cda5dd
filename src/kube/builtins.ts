import { resource, type KubeObject } from "../base/objects.js";

/** What we read of Kubernetes' own kinds. */

export interface Secret extends KubeObject {
  data?: Record<string, string>;
}

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

/** A Node's or a Pod's. */
export interface BuiltinCondition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  lastHeartbeatTime?: string;
}

export interface Node extends KubeObject {
  spec?: { providerID?: string; podCIDRs?: string[]; taints?: Taint[] };
  status?: {
    addresses?: { type: string; address: string }[];
    conditions?: BuiltinCondition[];
    capacity?: Record<string, string>;
    allocatable?: Record<string, string>;
    nodeInfo?: Record<string, string>;
  };
}

export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export interface Service extends KubeObject {
  spec?: {
    type?: string;
    selector?: Record<string, string>;
    clusterIP?: string;
    internalTrafficPolicy?: string;
    loadBalancerClass?: string;
    loadBalancerIP?: string;
    loadBalancerSourceRanges?: string[];
    healthCheckNodePort?: number;
    ipFamilies?: string[];
    ports?: { name?: string; port: number; nodePort?: number; protocol?: string }[];
  };
  status?: { loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] } };
}

export const SERVICES = resource<Service>("v1", "Service");
export const SECRETS = resource<Secret>("v1", "Secret");
export const NODES = resource<Node>("v1", "Node");
export const LEASES = resource<Lease>("coordination.k8s.io/v1", "Lease");
export const EVENTS = resource("v1", "Event");
export const CONFIG_MAPS = resource<ConfigMap>("v1", "ConfigMap");
export const NAMESPACES = resource("v1", "Namespace");
export const SERVICE_ACCOUNTS = resource("v1", "ServiceAccount");
export const CRDS = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
