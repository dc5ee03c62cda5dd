import { isRecord, sameContent, type KubeObject, type Resource } from "../base/objects.js";
import { isUpdating } from "./cluster-facts.js";
import * as kinds from "./kinds.js";
import type { Backed, ClusterSettings, ClusterSpec, Family, Template } from "./kinds.js";
import { CORE } from "./names.js";
import { keepCluster, keepMachine } from "./replacement.js";
import { clusterSettings, exactSettings, machineSettings, settingsPath, withSettings } from "./settings.js";
import {
  clusterFaults,
  liveFaults,
  machineFaults,
  metadataFaults,
  poolFaults,
  type Place,
} from "./validation.js";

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
  /** What an update takes over from the stored object. */
  keeping?(object: T, old: T): T;
  /** One line for each fault, beginning with the field. */
  validate(review: Review<T>): string[];
}

/** What holds of a spec, in an object of its own or in a template. */
interface Rules<Spec> {
  defaults?: (spec: Spec | undefined) => Spec;
  faults(spec: Spec | undefined, place: Place): string[];
  /** The same of the whole object, where it is not a template. */
  objectFaults?: (object: KubeObject & { spec?: Spec }) => string[];
  /** What has to be compared beside the spec's content, to tell whether it has changed. */
  exact?: (spec: Spec | undefined) => unknown;
}

function withBackend<Spec extends Backed<object>>(spec: Spec | undefined): Spec {
  const { backend } = spec ?? {};
  return ((backend?.docker ?? backend?.inMemory) ? spec : { ...spec, backend: { docker: {} } }) as Spec;
}

function clusterDefaults(spec: ClusterSpec = {}): ClusterSpec {
  const port = spec.controlPlaneEndpoint?.port || kinds.DEFAULT_API_PORT;
  const withPort = { ...spec, controlPlaneEndpoint: { ...spec.controlPlaneEndpoint, port } };
  return withSettings(withPort, (settings: ClusterSettings) => {
    const { failureDomains } = settings;
    if (!Array.isArray(failureDomains)) return settings;
    return {
      ...settings,
      failureDomains: failureDomains.map((domain) => ({ controlPlane: false, ...domain })),
    };
  });
}

/** A fault that the stored object has too is let through, or no finalizer could ever be taken off it. */
function newFaults<T>({ object, old }: Review<T>, faultsOf: (object: T) => string[]): string[] {
  const known = old ? faultsOf(old) : [];
  return faultsOf(object).filter((fault) => !known.includes(fault));
}

/** `fixed` gives the settings that cannot change, by their paths. */
function plain<Spec>(
  resource: Resource<KubeObject & { spec?: Spec }>,
  rules: Rules<Spec>,
  fixed?: { of(spec: Spec | undefined, review: Review<KubeObject>): Record<string, unknown>; remedy: string },
): Admission<KubeObject & { spec?: Spec }> {
  const { kind } = resource;
  const { defaults } = rules;
  return {
    resource,
    ...(defaults && { withDefaults: (object) => ({ ...object, spec: defaults(object.spec) }) }),
    validate(review) {
      const faults = newFaults(review, (each) => [
        ...rules.faults(each.spec, { kind, spec: "spec" }),
        ...(rules.objectFaults?.(each) ?? []),
      ]);
      if (!review.old || !fixed) return faults;
      const before = fixed.of(review.old.spec, review);
      const changed = Object.entries(fixed.of(review.object.spec, review)).filter(
        ([path, value]) => !sameContent(value, before[path]),
      );
      return [
        ...faults,
        ...changed.map(([path]) => `${settingsPath(kind)}.${path}: is immutable: ${fixed.remedy}`),
      ];
    },
  };
}

function template<Spec>(
  resource: Resource<Template<Spec>>,
  rules: Rules<Spec>,
  policy: { mayChange(review: Review<KubeObject>): boolean; needsTopology?: boolean },
): Admission<Template<Spec>> {
  const { defaults } = rules;
  const withDefaults = (object: Template<Spec>): Template<Spec> => {
    const inner = object.spec?.template;
    if (!defaults || !inner || !isRecord(inner.spec)) return object;
    return { ...object, spec: { ...object.spec, template: { ...inner, spec: defaults(inner.spec) } } };
  };
  const specOf = (object: Template<Spec>): Spec | undefined => withDefaults(object).spec?.template.spec;
  const contentOf = (object: Template<Spec>): unknown => [specOf(object), rules.exact?.(specOf(object))];
  const place = { kind: resource.kind, spec: "spec.template.spec" };
  return {
    resource,
    ...(defaults && { withDefaults }),
    validate(review) {
      const { object, old, topology } = review;
      const faults = newFaults(review, (each) => [
        ...rules.faults(specOf(each), place),
        ...metadataFaults(each),
      ]);
      if (!old && policy.needsTopology && !topology)
        faults.push("spec: needs the feature gate ClusterTopology: set CLUSTER_TOPOLOGY=true");
      if (old && !policy.mayChange(review) && !sameContent(contentOf(object), contentOf(old)))
        faults.push("spec.template.spec: is immutable: create a new template and refer to that");
      return faults;
    },
  };
}

/** From such a dry run a ClusterClass learns that it has to replace the template. */
function isProbe({ object, dryRun }: Review<KubeObject>): boolean {
  return dryRun && CORE.dryRun in (object.metadata.annotations ?? {});
}

function admissionsOf(family: Family): Admission[] {
  const dev = family.name === "Dev";
  const cluster: Rules<ClusterSpec> = {
    defaults: (spec) => clusterDefaults(dev ? withBackend(spec) : spec),
    faults: clusterFaults,
  };
  const machine: Rules<kinds.MachineSpec> = {
    defaults: dev ? withBackend : undefined,
    faults: machineFaults,
    objectFaults: liveFaults,
    exact: (spec) => exactSettings(machineSettings(spec)),
  };
  const pool: Rules<kinds.PoolSpec> = { faults: poolFaults };
  return [
    {
      keeping: keepCluster,
      ...plain(family.clusters, cluster, {
        of(spec) {
          const { network, sharedStorage, loadBalancer } = clusterSettings(spec);
          return { network, sharedStorage, "loadBalancer.disabled": loadBalancer?.disabled };
        },
        remedy: "create another cluster",
      }),
    },
    template(family.clusterTemplates, cluster, { mayChange: () => false, needsTopology: true }),
    {
      keeping: keepMachine,
      ...plain(family.machines, machine, {
        of(spec, { object, dryRun }) {
          const { customImage, resources, simulated, devices } = machineSettings(spec);
          // By a dry run a control plane learns whether it may ask for an update in place.
          return { ...(!dryRun && !isUpdating(object) && { customImage }), resources, simulated, devices };
        },
        remedy: "replace the Machine instead",
      }),
    },
    template(family.machineTemplates, machine, { mayChange: isProbe }),
    plain(family.pools, pool),
    template(family.poolTemplates, pool, { mayChange: () => true }),
  ];
}

export const ADMISSIONS: readonly Admission[] = kinds.FAMILIES.flatMap(admissionsOf);

export const CONVERSION_PATH = "/convert";

export function webhookPath(action: "mutate" | "validate", { kind }: Resource): string {
  return `/${action}-${kinds.GROUP.replaceAll(".", "-")}-${kinds.VERSION}-${kind.toLowerCase()}`;
}
