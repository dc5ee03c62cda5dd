import { isRecord } from "../../../base/objects.js";
import type { KubeadmPatch } from "../options.js";

/** The flags of Kubernetes' components, as patches give them. */

export interface Flag {
  name: string;
  value: string;
}

export const FLAG_FIELDS = ["extraArgs", "kubeletExtraArgs"];
/** Flags that hold a list of `KEY=VALUE`, to which each patch adds. */
const ADDED = ["feature-gates", "node-labels", "runtime-config"];

/** kubeadm's v1beta3 has flags as a mapping, and its v1beta4 as a list. Null stands for a flag's removal. */
export function flagsIn(flags: unknown): [string, string | null][] {
  const entries = Array.isArray(flags)
    ? flags.filter(isRecord).map(({ name, value }) => [name, value])
    : Object.entries(isRecord(flags) ? flags : {});
  return entries.map(([name, value]) => [String(name), value === null ? null : String(value as string)]);
}

/** The items of such a list by key. As for the components, the last of a key counts. */
export function itemsOf(list: string): Map<string, string> {
  const items = list.split(",").flatMap((item) => item.trim() || []);
  return new Map(items.map((item) => [item.replace(/\s*=.*/s, ""), item]));
}

export function valueOfItem(item: string): string {
  return item.replace(/^[^=]*=?\s*/, "");
}

export function mergeFlags(before: unknown, patch: unknown): Flag[] {
  const merged = new Map<string, string>();
  for (const [name, value] of [...flagsIn(before), ...flagsIn(patch)]) {
    if (value === null) merged.delete(name);
    else if (!ADDED.includes(name)) merged.set(name, value);
    else merged.set(name, [...itemsOf(`${merged.get(name) ?? ""},${value}`).values()].join(","));
  }
  return [...merged].flatMap(([name, value]) =>
    value === "" && ADDED.includes(name) ? [] : { name, value },
  );
}

/** The pairs of items that give one key two values. */
export function clashes(before: string, after: string): [string, string][] {
  const earlier = itemsOf(before);
  return [...itemsOf(after)].flatMap(([key, item]): [string, string][] => {
    const other = earlier.get(key) ?? item;
    return valueOfItem(other) === valueOfItem(item) ? [] : [[other, item]];
  });
}

/** A line for each item that a later patch gives another value. */
export function overriddenItems(patches: readonly KubeadmPatch[]): string[] {
  const lists = new Map<string, string>();
  return patches.flatMap((patch) =>
    Object.entries(patch).flatMap(([part, fields]) =>
      FLAG_FIELDS.flatMap((field) => flagsIn(isRecord(fields) && fields[field]))
        .filter(([name]) => ADDED.includes(name))
        .flatMap(([name, value]) => {
          const place = `${name} of ${part} in ${patch.kind}`;
          const before = lists.get(place) ?? "";
          lists.set(place, value === null ? "" : `${before},${value}`);
          return clashes(before, value ?? "").map(
            ([old, item]) => `${place}: a patch replaces ${old} by ${item}`,
          );
        }),
    ),
  );
}
