import type { NodeSettings } from "../../../api/kinds.js";
import { CapdError } from "../../../base/errors.js";
import type { Taint } from "../../../kube/builtins.js";
import { GPU } from "../../view/group-labels.js";
import type { Shape } from "../../view/group-shape.js";

export type Faults = NonNullable<NodeSettings["faults"]>;

/** What is absent stays as it is, and what is null goes. */
export interface ShapeChange {
  simulated?: boolean;
  simulatedTaint?: boolean;
  spot?: boolean;
  cpu?: string | null;
  memory?: string | null;
  gpus?: number;
  devices?: { driver: string; count: number } | null;
  deviceAttributes?: Record<string, string | number | null>;
  labels?: Record<string, string | null>;
  taints?: readonly TaintChange[];
  faults?: { [Name in keyof Faults]?: Faults[Name] | null };
}

/** With no effect, it removes the taints of that key. */
export type TaintChange = Taint | { key: string; effect?: undefined };

export function changesShape(change: ShapeChange): boolean {
  return Object.values(change).some((value) => value !== undefined);
}

/** In the order of its keys, so that the same shape has the same digest however it came about. */
function merged<T extends object>(before: T | undefined, change: object = {}): T | undefined {
  const given = Object.entries(change).filter(([, value]) => value !== undefined);
  const entries = Object.entries({ ...before, ...Object.fromEntries(given) })
    .filter(([, value]) => value !== null && value !== undefined)
    .toSorted(([a], [b]) => (a < b ? -1 : 1));
  return entries.length > 0 ? (Object.fromEntries(entries) as T) : undefined;
}

export function reshape({ settings, labels, taints }: Shape, change: ShapeChange): Shape {
  const simulated = change.simulated ?? settings.simulated;
  if (change.simulatedTaint !== undefined && !simulated) {
    throw new CapdError("Usage", "only a simulated group has the simulated taint", {
      remedy: "Add --simulated, or leave out the flag for its taint.",
    });
  }
  const { cpu, memory, gpus } = change;
  const untainted = simulated && (change.simulatedTaint ?? settings.simulatedTaint) === false;
  const changed = {
    simulated: simulated || null,
    simulatedTaint: untainted ? false : null,
    interruptible: (change.spot ?? settings.interruptible) || null,
    resources:
      merged(settings.resources, { cpu, memory, [GPU]: gpus === 0 ? null : gpus?.toString() }) ?? null,
    devices: devicesOf(settings, change),
    faults: merged(settings.faults, change.faults) ?? null,
  };
  return {
    settings: merged(settings, changed) ?? {},
    labels: merged(labels, change.labels) ?? {},
    taints: (change.taints ?? [])
      .reduce(withTaint, taints)
      .toSorted((a, b) => (formatTaint(a) < formatTaint(b) ? -1 : 1)),
  };
}

function devicesOf({ devices: before }: NodeSettings, change: ShapeChange): NodeSettings["devices"] | null {
  const { devices = before, deviceAttributes } = change;
  if (!devices && deviceAttributes) {
    throw new CapdError("Usage", "the group has no devices to give attributes to", {
      remedy: "Add --devices DRIVER=COUNT.",
    });
  }
  if (!devices) return null;
  const attributes = merged(before?.attributes, deviceAttributes);
  return { driver: devices.driver, count: devices.count, ...(attributes && { attributes }) };
}

function withTaint(taints: readonly Taint[], change: TaintChange): Taint[] {
  const others = taints.filter(
    ({ key, effect }) => key !== change.key || effect !== (change.effect ?? effect),
  );
  return change.effect === undefined ? others : [...others, change];
}

export function formatTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ""}:${effect}`;
}
