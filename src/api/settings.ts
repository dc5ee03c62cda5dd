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

export function isSimulated(infraMachine: { spec?: MachineSpec } | undefined): boolean {
  return machineSettings(infraMachine?.spec).simulated === true;
}

/**
 * The settings in which 0, false and `{}` differ from nothing, as texts, for `sameContent`, to which they are alike. A
 * fault with no fields is one that always strikes.
 */
export function exactSettings({
  simulatedTaint,
  faults = {},
  devices,
}: NodeSettings): Record<string, unknown> {
  const { seed, ...declared } = faults;
  const texts = Object.entries(declared).map(([name, { percent = 100, ...rest }]) => [
    name,
    JSON.stringify([percent, rest]),
  ]);
  const attributes = Object.entries(devices?.attributes ?? {}).map(([name, value]) => [
    name,
    JSON.stringify(value),
  ]);
  return {
    simulatedTaint: simulatedTaint === false,
    faults: { seed, ...Object.fromEntries(texts) },
    attributes: Object.fromEntries(attributes),
  };
}
