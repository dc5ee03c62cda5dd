import type { Cluster, WorkerGroup } from "../../../api/core.js";
import { CapdError } from "../../../base/errors.js";
import { groupNameOf, groupsOf } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";
import { presentBounds, requireGroup, type Bounds } from "../../view/find-group.js";
import { refuseOutsideSize } from "../groups/replicas.js";
import { checkPodRange } from "../groups/room.js";

/** A bound that is absent stays as it is. */
export interface BoundsRequest extends Partial<Bounds> {
  groups: readonly string[];
}

export function autoscaledGroups(objects: PlaneObjects, cluster: Cluster): WorkerGroup[] {
  return groupsOf(objects, cluster).filter((group) => presentBounds(cluster, group));
}

/** The bounds that each named group is to have. All are checked, so that a refusal comes before any write. */
export function planBounds(
  objects: PlaneObjects,
  cluster: Cluster,
  request: BoundsRequest,
): Map<string, Bounds> {
  if (request.groups.length === 0 && autoscaledGroups(objects, cluster).length === 0) {
    const names = groupsOf(objects, cluster).map((group) => groupNameOf(cluster, group));
    throw new CapdError("Usage", `no group of the cluster ${cluster.metadata.name} is autoscaled`, {
      remedy: `Give --group and --max. ${names.length > 0 ? `Its groups are: ${names.join(", ")}.` : "`capd scale --group NAME` adds a group."}`,
    });
  }
  const boundsFor = (name: string): Bounds => {
    const group = requireGroup(objects, cluster, name);
    const present = presentBounds(cluster, group);
    const { min = present?.min ?? 0, max = present?.max } = request;
    if (max === undefined)
      throw new CapdError("Usage", `the group ${name} has no largest size yet`, {
        remedy: "Give one with --max.",
      });
    if (min > max) {
      throw new CapdError(
        "Usage",
        `the group ${name} would have at least ${min} machines and at most ${max}`,
        {
          remedy: "Give a --min that is not above its --max.",
        },
      );
    }
    refuseOutsideSize(group);
    checkPodRange(objects, cluster, group, max);
    return { min, max };
  };
  return new Map(request.groups.map((name) => [name, boundsFor(name)]));
}
