import type { Labels } from "./types.js";

/** `true` stands for any value. */
export function hasLabels(labels: Labels, wanted: Readonly<Record<string, string | true>>): boolean {
  return Object.entries(wanted).every(([key, value]) =>
    value === true ? key in labels : labels[key] === value,
  );
}
