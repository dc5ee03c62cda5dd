import type { Cluster } from "../../../api/core.js";
import type { Context } from "../../../base/context.js";
import { CAPACITY } from "../../view/group-labels.js";
import { groupsOf } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";
import { imageFor } from "./flags.js";

const FLAG = "--enable-dynamic-resource-allocation";

export function hasDevices(objects: PlaneObjects, cluster: Cluster): boolean {
  return groupsOf(objects, cluster).some(({ metadata }) => metadata.annotations?.[CAPACITY.draDriver]);
}

/** Before 1.35 the autoscaler passes over claims unless it is told. */
export function withDevices(flags: readonly string[], devices: boolean): string[] {
  return devices && !flags.some((flag) => flag.startsWith(FLAG)) ? [...flags, `${FLAG}=true`] : [...flags];
}

/** These leave `resourceSliceCount` out of the slice that they imagine, and then take its pool for incomplete. */
export function warnOfDevices(image: string, ctx: Context): void {
  if (![imageFor("v1.35.0"), imageFor("v1.36.0")].includes(image)) return;
  ctx.log.warn(
    {},
    `${image} grows no empty group for a claim\nGive --min 1, or --image ${imageFor("v1.34.0")}.`,
  );
}
