import type { WorkerGroup } from "../../api/core.js";
import type { NodeSettings } from "../../api/kinds.js";
import { isRecord, parseObject } from "../../base/objects.js";
import type { Taint } from "../../kube/builtins.js";
import { SHAPE_ANNOTATION } from "./group-labels.js";

const SHAPE_FORMAT = 1;

/** All that a group's machines are made from. Another shape means other machines. */
export interface Shape {
  settings: NodeSettings;
  labels: Record<string, string>;
  taints: Taint[];
}

export function formatShape(shape: Shape): string {
  return JSON.stringify({ format: SHAPE_FORMAT, ...shape });
}

/** Undefined if it has none that this release can read. */
export function storedShape({ metadata }: WorkerGroup): Shape | undefined {
  const { format, settings, labels, taints } =
    parseObject(metadata.annotations?.[SHAPE_ANNOTATION] ?? "") ?? {};
  const whole = isRecord(settings) && isRecord(labels) && Array.isArray(taints);
  return format === SHAPE_FORMAT && whole ? ({ settings, labels, taints } as Shape) : undefined;
}
