import type { z } from "zod";
import { isKind, resource, type KubeObject, type Resource } from "../base/objects.js";
import type * as cluster from "./schemas/cluster.js";
import type * as machine from "./schemas/machine.js";
import type * as pool from "./schemas/pool.js";
import type * as remediation from "./schemas/remediation.js";

export const GROUP = "infrastructure.cluster.x-k8s.io";
export const VERSION = "v1beta2";
export const OLD_VERSION = "v1beta1";
export const DEFAULT_API_PORT = 6443;

export type ClusterSettings = z.input<typeof cluster.settings>;
export type NodeSettings = z.input<typeof machine.nodeSettings>;
export type MachineSettings = z.input<typeof machine.settings>;

/** Where a Dev kind keeps the settings that its Docker twin has in the open. Read them through `settings.ts`. */
export interface Backed<Settings> {
  backend?: { docker?: Settings; inMemory?: object };
}

export type ClusterSpec = z.input<typeof cluster.shared> & ClusterSettings & Backed<ClusterSettings>;
export type MachineSpec = z.input<typeof machine.shared> & MachineSettings & Backed<MachineSettings>;
export type PoolSpec = z.input<typeof pool.shared> & { template?: NodeSettings } & Backed<NodeSettings>;

/** A DockerCluster or a DevCluster, and likewise below. */
export interface InfraCluster extends KubeObject {
  spec?: ClusterSpec;
  status?: z.input<typeof cluster.status>;
}

export interface InfraMachine extends KubeObject {
  spec?: MachineSpec;
  status?: z.input<typeof machine.status>;
}

export interface InfraPool extends KubeObject {
  spec?: PoolSpec;
  status?: z.input<typeof pool.status>;
}

/** A health check's request to reboot the Machine of the same name. It belongs to neither family. */
export interface Remediation extends KubeObject {
  spec?: z.input<typeof remediation.spec>;
  status?: z.input<typeof remediation.status>;
}

export interface Template<Spec> extends KubeObject {
  spec?: {
    template: {
      metadata?: { labels?: Record<string, string>; annotations?: Record<string, string> };
      spec: Spec;
    };
  };
}

export type Offer = z.input<typeof machine.offer>;

export interface InfraMachineTemplate extends Template<MachineSpec> {
  status?: Offer;
}

/** The type of the objects in each of a family's six roles. */
export interface Objects {
  clusters: InfraCluster;
  clusterTemplates: Template<ClusterSpec>;
  machines: InfraMachine;
  machineTemplates: InfraMachineTemplate;
  pools: InfraPool;
  poolTemplates: Template<PoolSpec>;
}

export type Role = keyof Objects;
type Resources = { readonly [R in Role]: Resource<Objects[R]> };

/** Upstream has each kind twice. The two families differ in name and in where their settings sit. */
export type Family = Resources & { readonly name: "Docker" | "Dev" };

const API_VERSION = `${GROUP}/${VERSION}`;

export const DOCKER_CLUSTERS = resource<InfraCluster>(API_VERSION, "DockerCluster");
export const DOCKER_CLUSTER_TEMPLATES = resource<Template<ClusterSpec>>(API_VERSION, "DockerClusterTemplate");
export const DOCKER_MACHINES = resource<InfraMachine>(API_VERSION, "DockerMachine");
export const DOCKER_MACHINE_TEMPLATES = resource<InfraMachineTemplate>(API_VERSION, "DockerMachineTemplate");
export const REMEDIATIONS = resource<Remediation>(API_VERSION, "DockerMachineRemediation");
export const REMEDIATION_TEMPLATES = resource(API_VERSION, "DockerMachineRemediationTemplate");

function familyNamed(name: Family["name"]): Family {
  return {
    name,
    clusters: resource(API_VERSION, `${name}Cluster`),
    clusterTemplates: resource(API_VERSION, `${name}ClusterTemplate`),
    machines: resource(API_VERSION, `${name}Machine`),
    machineTemplates: resource(API_VERSION, `${name}MachineTemplate`),
    pools: resource(API_VERSION, `${name}MachinePool`),
    poolTemplates: resource(API_VERSION, `${name}MachinePoolTemplate`),
  };
}

export const DOCKER = familyNamed("Docker");
export const DEV = familyNamed("Dev");
export const FAMILIES: readonly Family[] = [DOCKER, DEV];

export const ROLES: readonly Role[] = [
  "clusters",
  "clusterTemplates",
  "machines",
  "machineTemplates",
  "pools",
  "poolTemplates",
];

/** The two kinds that have this role. */
export function kindsOf<R extends Role>(role: R): Resource<Objects[R]>[] {
  return FAMILIES.map((family: Resources) => family[role]);
}

/** Undefined for a kind that is not ours. */
export function roleOf(object: { apiVersion: string; kind: string }): Role | undefined {
  return ROLES.find((role) => kindsOf(role).some((kind) => isKind(object, kind)));
}

/** The kind that one of core's references names, if it is ours and has this role. */
export function kindIn<R extends Role>(
  role: R,
  reference: { apiGroup: string; kind: string } | undefined,
): Resource<Objects[R]> | undefined {
  return kindsOf(role).find(({ kind }) => reference?.apiGroup === GROUP && reference.kind === kind);
}

/** One of `loadBalancer.ports`. */
export type Listener = NonNullable<NonNullable<ClusterSettings["loadBalancer"]>["ports"]>[number];
export type InfraClusterStatus = NonNullable<InfraCluster["status"]>;
/** Where a port is on the engine's host. */
export type Published = NonNullable<InfraClusterStatus["ports"]>[number];
