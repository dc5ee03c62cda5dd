import type {
  Backed,
  ClusterSettings,
  ClusterSpec,
  Family,
  MachineSettings,
  MachineSpec,
  NodeSettings,
  PoolSpec,
} from "./kinds.js";

/** The one difference between the families. Nothing else looks into `backend`. */

export function clusterSettings(spec: ClusterSpec = {}): ClusterSettings {
  return spec.backend?.docker ?? spec;
}

export function machineSettings(spec: MachineSpec = {}): MachineSettings {
  return spec.backend?.docker ?? spec;
}

export function poolSettings(spec: PoolSpec = {}): NodeSettings {
  return spec.backend?.docker ?? spec.template ?? {};
}

/** The spec with its settings changed by `change`, wherever they sit. */
export function withSettings<Spec extends Backed<object>>(
  spec: Spec,
  change: (settings: object) => object,
): Spec {
  const { backend } = spec;
  if (!backend) return change(spec) as Spec;
  return backend.docker ? { ...spec, backend: { ...backend, docker: change(backend.docker) } } : spec;
}

export function machineSpecFor(family: Family, settings: MachineSettings): MachineSpec {
  return family.name === "Dev" ? { backend: { docker: settings } } : settings;
}

/** Where the settings of this kind sit within its spec, for messages. */
export function settingsPath(kind: string, spec = "spec"): string {
  if (kind.startsWith("Dev")) return `${spec}.backend.docker`;
  return kind.includes("Pool") ? `${spec}.template` : spec;
}

export function isInMemory(spec: Backed<object> | undefined): boolean {
  return spec?.backend?.inMemory !== undefined;
}
