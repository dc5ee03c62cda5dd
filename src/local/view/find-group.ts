import type { Cluster, WorkerGroup } from "../../api/core.js";
import { CapdError } from "../../base/errors.js";
import { BOUNDS } from "./group-labels.js";
import { entryOf, groupNameOf, groupsOf, objectNameOf, topologyGroups } from "./groups.js";
import type { PlaneObjects } from "./objects.js";

/** By the name that `capd status` shows, or else by its object's. */
export function findGroup(objects: PlaneObjects, cluster: Cluster, name: string): WorkerGroup | undefined {
  const groups = groupsOf(objects, cluster);
  const shown = groups.filter((group) => groupNameOf(cluster, group) === name);
  const entry = topologyGroups(cluster).find(({ group }) => group.name === name);
  // As a conflict it is tried again, and it takes Cluster API a moment.
  if (entry && !shown.some((group) => entryOf(cluster, group))) {
    throw new CapdError("Conflict", `the group ${name} has not been made from the topology yet`, {
      remedy: `\`capd status ${cluster.metadata.name}\` shows what the cluster waits for.`,
    });
  }
  const named = (wanted: string): WorkerGroup[] => groups.filter(({ metadata }) => metadata.name === wanted);
  const found =
    [shown, named(name), named(objectNameOf(cluster, name))].find(({ length }) => length > 0) ?? [];
  if (found.length <= 1) return found[0];
  const candidates = found.map(({ kind, metadata }) => `the ${kind} ${metadata.name}`).join(" and ");
  throw new CapdError("InvalidInput", `the name ${name} stands for ${candidates}`, {
    remedy: "Give the object's name if they differ, or else use kubectl.",
  });
}

export function requireGroup(objects: PlaneObjects, cluster: Cluster, name: string): WorkerGroup {
  const group = findGroup(objects, cluster, name);
  if (group) return group;
  const names = groupsOf(objects, cluster).map((each) => groupNameOf(cluster, each));
  throw new CapdError("NotFound", `the cluster ${cluster.metadata.name} has no group ${name}`, {
    remedy: `${names.length > 0 ? `Its groups are: ${names.join(", ")}. ` : ""}\`capd scale --group NAME\` adds one.`,
  });
}

export interface Bounds {
  min: number;
  max: number;
}

/** A topology's entry comes first: the object that is made from it follows a moment later. */
export function presentBounds(cluster: Cluster, group: WorkerGroup): Bounds | undefined {
  return boundsOf(entryOf(cluster, group)?.group ?? {}) ?? boundsOf(group);
}

/** Between which an autoscaler may size it. Undefined if none may. */
export function boundsOf({
  metadata,
}: {
  metadata?: { annotations?: Record<string, string> };
}): Bounds | undefined {
  const [min, max] = [BOUNDS.min, BOUNDS.max].map((key) => Number(metadata?.annotations?.[key]) || 0);
  return max ? { min: min ?? 0, max } : undefined;
}
