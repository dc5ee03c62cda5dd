import { isDeepStrictEqual } from "node:util";
import { parseDuration } from "../base/duration.js";
import type { KubeObject, Resource } from "../base/objects.js";
import * as kinds from "./kinds.js";
import type { ClusterSpec, DockerCluster, DockerMachine, MachineSpec, Template } from "./kinds.js";
import { CORE } from "./names.js";

export interface Review<T> {
  object: T;
  /** Absent on creation. */
  old?: T;
  dryRun: boolean;
  /** The feature gate ClusterTopology. */
  topology: boolean;
}

/** The API server has checked the schema by the time `validate` runs, but not when `withDefaults` does. */
export interface Admission<T extends KubeObject = KubeObject> {
  resource: Resource<T>;
  withDefaults?(object: T): T;
  /** One line for each fault, beginning with the field. */
  validate(review: Review<T>): string[];
}

function clusterDefaults(spec: ClusterSpec = {}): ClusterSpec {
  const { controlPlaneEndpoint, failureDomains } = spec;
  return {
    ...spec,
    controlPlaneEndpoint: {
      ...controlPlaneEndpoint,
      port: controlPlaneEndpoint?.port || kinds.DEFAULT_API_PORT,
    },
    ...(Array.isArray(failureDomains) && {
      failureDomains: failureDomains.map((domain) => ({ controlPlane: false, ...domain })),
    }),
  };
}

function clusterFaults(spec: ClusterSpec | undefined, path: string): string[] {
  const names = (spec?.failureDomains ?? []).map(({ name }) => name);
  const sorted = names.toSorted();
  return isDeepStrictEqual(names, sorted)
    ? []
    : [`${path}.failureDomains: must be sorted by name: ${sorted.join(", ")}`];
}

function machineFaults(spec: MachineSpec | undefined, path: string): string[] {
  const timeout = spec?.bootstrapTimeout;
  if (timeout === undefined || parseDuration(timeout) !== undefined) return [];
  return [`${path}.bootstrapTimeout: ${JSON.stringify(timeout)} is not a duration such as 90s or 5m`];
}

const NAME = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const DNS_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

function isQualifiedName(key: string): boolean {
  const slash = key.indexOf("/");
  return NAME.test(key.slice(slash + 1)) && (slash < 0 || DNS_NAME.test(key.slice(0, slash)));
}

function metadataFaults(template: Template<unknown>): string[] {
  const { labels = {}, annotations = {} } = template.spec?.template.metadata ?? {};
  const rule = "use at most 63 letters, digits, '-', '_' and '.', and begin and end with a letter or digit";
  const fault = (field: string, text: string): string =>
    `spec.template.metadata.${field}: ${JSON.stringify(text)} is not valid: ${rule}`;
  return [
    ...Object.keys(labels).flatMap((key) => (isQualifiedName(key) ? [] : [fault("labels", key)])),
    ...Object.values(labels).flatMap((value) =>
      value === "" || NAME.test(value) ? [] : [fault("labels", value)],
    ),
    ...Object.keys(annotations).flatMap((key) =>
      isQualifiedName(key.toLowerCase()) ? [] : [fault("annotations", key)],
    ),
  ];
}

/** Go clients drop or add empty values as they please, so those are no change. */
function sameSpec(a: unknown, b: unknown): boolean {
  const isEmpty = (value: unknown): boolean =>
    !value || (typeof value === "object" && Object.keys(value).length === 0);
  const essence = (spec: unknown): unknown =>
    JSON.parse(JSON.stringify(spec ?? {}), (_, value: unknown) => (isEmpty(value) ? undefined : value));
  return isDeepStrictEqual(essence(a), essence(b));
}

const IMMUTABLE_TEMPLATE = "spec.template.spec: is immutable: create a new template and refer to that";

const cluster: Admission<DockerCluster> = {
  resource: kinds.DOCKER_CLUSTERS,
  withDefaults: (object) => ({ ...object, spec: clusterDefaults(object.spec) }),
  validate: ({ object }) => clusterFaults(object.spec, "spec"),
};

const clusterTemplate: Admission<Template<ClusterSpec>> = {
  resource: kinds.DOCKER_CLUSTER_TEMPLATES,
  withDefaults(object) {
    const template = object.spec?.template;
    if (!template?.spec) return object;
    return {
      ...object,
      spec: { ...object.spec, template: { ...template, spec: clusterDefaults(template.spec) } },
    };
  },
  validate({ object, old, topology }) {
    const spec = object.spec?.template.spec;
    const faults = [...clusterFaults(spec, "spec.template.spec"), ...metadataFaults(object)];
    if (!old && !topology)
      faults.push("spec: needs the feature gate ClusterTopology: set CLUSTER_TOPOLOGY=true");
    if (old && !sameSpec(clusterDefaults(spec), clusterDefaults(old.spec?.template.spec)))
      faults.push(IMMUTABLE_TEMPLATE);
    return faults;
  },
};

const machine: Admission<DockerMachine> = {
  resource: kinds.DOCKER_MACHINES,
  validate({ object, old }) {
    const faults = machineFaults(object.spec, "spec");
    if (old && (old.spec?.customImage ?? "") !== (object.spec?.customImage ?? "")) {
      faults.push("spec.customImage: is immutable: replace the Machine instead");
    }
    return faults;
  },
};

const machineTemplate: Admission<Template<MachineSpec>> = {
  resource: kinds.DOCKER_MACHINE_TEMPLATES,
  validate({ object, old, dryRun }) {
    const spec = object.spec?.template.spec;
    const faults = [...machineFaults(spec, "spec.template.spec"), ...metadataFaults(object)];
    // From such a dry run a ClusterClass learns that it has to replace the template.
    const probing = dryRun && CORE.dryRun in (object.metadata.annotations ?? {});
    if (old && !probing && !sameSpec(spec, old.spec?.template.spec)) faults.push(IMMUTABLE_TEMPLATE);
    return faults;
  },
};

export const ADMISSIONS: readonly Admission[] = [cluster, clusterTemplate, machine, machineTemplate];

export function webhookPath(action: "mutate" | "validate", { kind }: Resource): string {
  return `/${action}-${kinds.GROUP.replaceAll(".", "-")}-${kinds.VERSION}-${kind.toLowerCase()}`;
}
