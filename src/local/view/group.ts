import type { Cluster, WorkerGroup } from "../../api/core.js";
import type { NodeSettings } from "../../api/kinds.js";
import { presentBounds, type Bounds } from "./find-group.js";
import { storedShape } from "./group-shape.js";
import { entryOf, groupNameOf, groupsOf, isKarpenters, isMember, machinesOf } from "./groups.js";
import type { MachineView } from "./machine.js";
import type { PlaneObjects } from "./objects.js";

/** A group of workers. It is part of the JSON output. */
export interface GroupView {
  name: string;
  /** `MachineDeployment` or `MachinePool`. */
  kind: string;
  desired: number;
  ready: number;
  /** The names of its Machines. */
  machines: string[];
  autoscale?: Bounds;
  karpenter?: true;
  /** This and the next three are given only for a group that `capd scale --group` added. */
  simulated?: boolean;
  spot?: boolean;
  resources?: Record<string, string | number>;
  devices?: NodeSettings["devices"];
}

export function groupViews(
  objects: PlaneObjects,
  cluster: Cluster,
  views: readonly MachineView[],
): GroupView[] {
  const machines = machinesOf(objects, cluster);
  const ready = new Set(views.filter(({ state }) => state === "Ready").map(({ name }) => name));
  const viewOf = (group: WorkerGroup): GroupView => {
    const members = machines.filter((each) => isMember(each, group)).map(({ metadata }) => metadata.name);
    const { simulated, interruptible, resources, devices } = storedShape(group)?.settings ?? {};
    return {
      name: groupNameOf(cluster, group),
      kind: group.kind,
      desired: desiredSize(cluster, group),
      ready: members.filter((name) => ready.has(name)).length,
      machines: members.toSorted(),
      autoscale: presentBounds(cluster, group),
      karpenter: isKarpenters(group) || undefined,
      simulated,
      spot: interruptible,
      resources,
      devices,
    };
  };
  return groupsOf(objects, cluster)
    .map(viewOf)
    .toSorted((a, b) => a.name.localeCompare(b.name));
}

export function desiredSize(cluster: Cluster, group: WorkerGroup): number {
  return entryOf(cluster, group)?.group.replicas ?? group.spec.replicas ?? 1;
}
