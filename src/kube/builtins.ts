import type * as k8s from "@kubernetes/client-node";
import { resource, type Json, type KubeObject } from "../base/objects.js";

/** Kubernetes' own kinds, with the types of `@kubernetes/client-node`. */

/** A stored object of one of its kinds, which always has a name. */
export type Builtin<T> = KubeObject & Json<Omit<T, keyof KubeObject>>;

export type ConfigMap = Builtin<k8s.V1ConfigMap>;
export type EndpointSlice = Builtin<k8s.V1EndpointSlice>;
export type Ingress = Builtin<k8s.V1Ingress>;
export type IngressClass = Builtin<k8s.V1IngressClass>;
export type Lease = Builtin<k8s.V1Lease>;
export type NetworkPolicy = Builtin<k8s.V1NetworkPolicy>;
export type Node = Builtin<k8s.V1Node>;
export type Secret = Builtin<k8s.V1Secret>;
export type Service = Builtin<k8s.V1Service>;
export type Taint = Json<k8s.V1Taint>;

/** A Node's or a Pod's. */
export type BuiltinCondition = Json<k8s.V1NodeCondition>;

export const SERVICES = resource<Service>("v1", "Service");
export const SECRETS = resource<Secret>("v1", "Secret");
export const NODES = resource<Node>("v1", "Node");
export const ENDPOINT_SLICES = resource<EndpointSlice>("discovery.k8s.io/v1", "EndpointSlice");
export const INGRESSES = resource<Ingress>("networking.k8s.io/v1", "Ingress", "ingresses");
export const INGRESS_CLASSES = resource<IngressClass>(
  "networking.k8s.io/v1",
  "IngressClass",
  "ingressclasses",
);
export const NETWORK_POLICIES = resource<NetworkPolicy>(
  "networking.k8s.io/v1",
  "NetworkPolicy",
  "networkpolicies",
);
export const LEASES = resource<Lease>("coordination.k8s.io/v1", "Lease");
export const EVENTS = resource<Builtin<k8s.CoreV1Event>>("v1", "Event");
export const CONFIG_MAPS = resource<ConfigMap>("v1", "ConfigMap");
export const NAMESPACES = resource("v1", "Namespace");
export const SERVICE_ACCOUNTS = resource("v1", "ServiceAccount");
export const CRDS = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
