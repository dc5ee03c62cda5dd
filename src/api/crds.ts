import { z } from "zod";
import { isRecord, type Manifest, type Resource } from "../base/objects.js";
import { formatYaml } from "../base/yaml.js";
import * as kinds from "./kinds.js";
import * as schemas from "./schemas.js";

interface Definition {
  resource: Resource;
  description: string;
  spec: z.ZodType;
  status?: z.ZodType;
  columns?: object[];
}

const column = (name: string, jsonPath: string, wide = false): object => ({
  name,
  type: "string",
  jsonPath,
  ...(wide && { priority: 10 }),
});

const CLUSTER = column("Cluster", String.raw`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`);
const READY = column("Ready", '.status.conditions[?(@.type=="Ready")].status');
const PAUSED = column("Paused", '.status.conditions[?(@.type=="Paused")].status', true);
const PROVISIONED = column("Provisioned", ".status.initialization.provisioned");
const AGE = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };

const DEFINITIONS: Definition[] = [
  {
    resource: kinds.DOCKER_CLUSTERS,
    description: "A cluster's share of a container engine: its identity and its load balancer.",
    spec: schemas.clusterSpec,
    status: schemas.clusterStatus,
    columns: [
      CLUSTER,
      column("Endpoint", ".spec.controlPlaneEndpoint.host", true),
      PAUSED,
      PROVISIONED,
      READY,
    ],
  },
  {
    resource: kinds.DOCKER_CLUSTER_TEMPLATES,
    description: "What a ClusterClass makes DockerClusters from.",
    spec: schemas.templateOf(schemas.clusterSpec),
  },
  {
    resource: kinds.DOCKER_MACHINES,
    description: "A container that serves as a Kubernetes node.",
    spec: schemas.machineSpec,
    status: schemas.machineStatus,
    columns: [
      CLUSTER,
      column("Provider ID", ".spec.providerID", true),
      column("Failure domain", ".status.failureDomain"),
      column("IP", '.status.addresses[?(@.type=="InternalIP")].address', true),
      PAUSED,
      PROVISIONED,
      READY,
    ],
  },
  {
    resource: kinds.DOCKER_MACHINE_TEMPLATES,
    description: "What control planes and MachineSets make DockerMachines from.",
    spec: schemas.templateOf(schemas.machineSpec),
    status: schemas.machineTemplateStatus,
  },
];

/** zod bounds every integer by what JavaScript can hold, which Kubernetes refuses beside an int-or-string. */
function withoutSafeBounds(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(withoutSafeBounds);
  if (!isRecord(node)) return node;
  const entries = Object.entries(node).filter(
    ([, value]) => Math.abs(Number(value)) !== Number.MAX_SAFE_INTEGER,
  );
  return Object.fromEntries(entries.map(([key, value]) => [key, withoutSafeBounds(value)]));
}

function openApi(schema: z.ZodType): unknown {
  return withoutSafeBounds(z.toJSONSchema(schema, { target: "openapi-3.0", io: "input" }));
}

export function customResourceDefinitions(): Manifest[] {
  return DEFINITIONS.map(({ resource: { kind, plural }, description, spec, status, columns = [] }) => {
    const properties = {
      apiVersion: { type: "string" },
      kind: { type: "string" },
      metadata: { type: "object" },
      spec: openApi(spec),
      ...(status && { status: openApi(status) }),
    };
    const version = {
      name: kinds.VERSION,
      served: true,
      storage: true,
      ...(status && { subresources: { status: {} } }),
      additionalPrinterColumns: [...columns, AGE],
      schema: { openAPIV3Schema: { type: "object", description, properties } },
    };
    const names = {
      kind,
      listKind: `${kind}List`,
      plural,
      singular: kind.toLowerCase(),
      categories: ["cluster-api"],
    };
    return {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      // Core finds the version that implements its contract through this label.
      metadata: { name: `${plural}.${kinds.GROUP}`, labels: { "cluster.x-k8s.io/v1beta2": kinds.VERSION } },
      spec: { group: kinds.GROUP, scope: "Namespaced", names, versions: [version] },
    };
  });
}

/** The files of `crds/`, by name. */
export function crdFiles(): Map<string, string> {
  const header = "# Generated from src/api/schemas.ts by `npm run generate`.\n";
  return new Map(
    customResourceDefinitions().map((crd) => [`${crd.metadata.name}.yaml`, header + formatYaml(crd)]),
  );
}
