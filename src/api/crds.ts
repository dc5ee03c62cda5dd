import { z } from "zod";
import { isRecord, type Manifest, type Resource } from "../base/objects.js";
import { formatYaml } from "../base/yaml.js";
import {
  FAMILIES,
  GROUP,
  OLD_VERSION,
  REMEDIATION_TEMPLATES,
  REMEDIATIONS,
  ROLES,
  VERSION,
  type Family,
  type Role,
} from "./kinds.js";
import { REMEDIATION_CONDITION } from "./names.js";
import { templateOf } from "./schemas/common.js";
import * as remediation from "./schemas/remediation.js";
import { schemasOf } from "./schemas/versions.js";

type Version = typeof VERSION | typeof OLD_VERSION;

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

const DEFINITIONS: Record<Role, { description: string; columns?: object[] }> = {
  clusters: {
    description: "A cluster's share of a container engine: its identity and its load balancer.",
    columns: [
      CLUSTER,
      column("Endpoint", ".spec.controlPlaneEndpoint.host", true),
      PAUSED,
      PROVISIONED,
      READY,
    ],
  },
  clusterTemplates: { description: "What a ClusterClass makes a cluster's infrastructure from." },
  machines: {
    description: "A container that serves as a Kubernetes node.",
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
  machineTemplates: { description: "What control planes and MachineSets make machines from." },
  pools: {
    description: "A group of like workers, which the provider makes, rolls and removes for a MachinePool.",
    columns: [CLUSTER, { name: "Replicas", type: "integer", jsonPath: ".status.replicas" }, PAUSED, READY],
  },
  poolTemplates: { description: "What a ClusterClass makes pools from." },
};

const REMEDIATION: Shape = {
  ...remediation,
  description: "A MachineHealthCheck's request to reboot the Machine of the same name.",
  columns: [
    CLUSTER,
    { name: "Reboots", type: "integer", jsonPath: ".status.reboots" },
    column("State", `.status.conditions[?(@.type=="${REMEDIATION_CONDITION}")].reason`),
  ],
};
const REMEDIATION_TEMPLATE: Shape = {
  spec: templateOf(remediation.spec),
  description: "What a MachineHealthCheck makes its requests for reboots from.",
};

const OLD_COLUMNS = [CLUSTER, column("Ready", ".status.ready")];
const SCALE = { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" };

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

/** A kind in one version. */
interface Shape {
  spec: z.ZodType;
  status?: z.ZodType;
  description: string;
  columns?: object[];
  scale?: boolean;
}

function versionOf(name: Version, { spec, status, description, columns, scale }: Shape): object {
  const properties = {
    apiVersion: { type: "string" },
    kind: { type: "string" },
    metadata: { type: "object" },
    spec: openApi(spec),
    ...(status && { status: openApi(status) }),
  };
  return {
    name,
    served: true,
    storage: name === VERSION,
    ...(name === OLD_VERSION && { deprecated: true }),
    ...(status && { subresources: { status: {}, ...(scale && { scale: SCALE }) } }),
    additionalPrinterColumns: [...((columns && name === OLD_VERSION ? OLD_COLUMNS : columns) ?? []), AGE],
    schema: { openAPIV3Schema: { type: "object", description, properties } },
  };
}

/** How the API server reaches our conversion webhook. */
export interface Converter {
  clientConfig: object;
  annotations: Record<string, string>;
}

/** With a converter, the old version is served too. */
function definitionOf(
  { kind, plural }: Resource,
  shapeIn: (version: Version) => Shape,
  old?: Converter,
): Manifest {
  const versions: Version[] = old ? [OLD_VERSION, VERSION] : [VERSION];
  // Core finds the version that implements its contract through these labels.
  const labels = Object.fromEntries(versions.map((version) => [`cluster.x-k8s.io/${version}`, version]));
  const webhook = old && { conversionReviewVersions: ["v1"], clientConfig: old.clientConfig };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${GROUP}`, labels, ...(old && { annotations: old.annotations }) },
    spec: {
      group: GROUP,
      scope: "Namespaced",
      names: {
        kind,
        listKind: `${kind}List`,
        plural,
        singular: kind.toLowerCase(),
        categories: ["cluster-api"],
      },
      ...(webhook && { conversion: { strategy: "Webhook", webhook } }),
      versions: versions.map((version) => versionOf(version, shapeIn(version))),
    },
  };
}

/** With no converter they serve v1beta2 alone. */
export function customResourceDefinitions(converter?: Converter): Manifest[] {
  const upstreams = (family: Family, role: Role): Manifest =>
    definitionOf(
      family[role],
      (version) => ({ ...schemasOf(family, version)[role], ...DEFINITIONS[role], scale: role === "pools" }),
      family.name === "Dev" && role.startsWith("pool") ? undefined : converter,
    );
  return [
    ...FAMILIES.flatMap((family) => ROLES.map((role) => upstreams(family, role))),
    definitionOf(REMEDIATIONS, () => REMEDIATION),
    definitionOf(REMEDIATION_TEMPLATES, () => REMEDIATION_TEMPLATE),
  ];
}

/** The files of `crds/`, by name. */
export function crdFiles(): Map<string, string> {
  const header = "# Generated from src/api/schemas by `npm run generate`.\n";
  return new Map(
    customResourceDefinitions().map((crd) => [`${crd.metadata.name}.yaml`, header + formatYaml(crd)]),
  );
}
