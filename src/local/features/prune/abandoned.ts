import { LABEL } from "../../../base/labels.js";
import type { Container } from "../../../runtime/types.js";
import type { Use } from "../../plane/use.js";
import type { Leftover } from "./leftovers.js";

export interface Evidence {
  /** All that the engine has, of anyone. */
  containers: readonly Container[];
  /** By plane. */
  uses: ReadonlyMap<string, Use | undefined>;
  /** The plane of this CAPD_HOME. */
  own: string | undefined;
  /** What has been started or used since then is wanted. */
  since: number;
}

/**
 * Those that nobody has used for that long. A plane and what it has made stay or go together. An empty network stays,
 * since a job may have just made it, and so does a cluster of a management cluster that is not capd's.
 */
export function abandonedAmong(leftovers: readonly Leftover[], evidence: Evidence): Leftover[] {
  const { containers, uses, own, since } = evidence;
  const planeOf = ({ labels }: Container): string | undefined => labels[LABEL.plane]?.split(".")[0];
  const areOld = (some: readonly Container[]): boolean => {
    const starts = some.flatMap(({ startedAt }) => (startedAt ? Date.parse(startedAt) : []));
    return starts.length > 0 && Math.max(...starts) < since;
  };
  const isWanted = (plane: string): boolean => {
    const use = uses.get(plane);
    if (plane === own || containers.some(({ id, state }) => id === use?.container && state === "running"))
      return true;
    // Its controllers restart with the engine, and may go on replacing machines, so their starts count only without a note.
    return use ? use.at >= since : !areOld(containers.filter((container) => planeOf(container) === plane));
  };
  return leftovers.filter(({ kind, containers: names }) => {
    const held = containers.filter(({ name }) => names.includes(name));
    const plane = held[0] && planeOf(held[0]);
    if (kind === "data") return true;
    return plane ? !isWanted(plane) : kind === "container" && areOld(held);
  });
}
