import { LABEL } from "../../../base/labels.js";
import type { Container } from "../../../runtime/types.js";
import { claimedContainers } from "../../view/containers.js";
import type { PlaneObjects } from "../../view/objects.js";

/** Something of capd's on the engine that this CAPD_HOME does not hold. `-o json` prints it. */
export interface Leftover {
  id: string;
  kind: "cluster" | "plane" | "container" | "network" | "data";
  name: string;
  containers: string[];
  running: number;
  /** Who may still want it. */
  note: string;
}

/** `plane` is ours, and `objects` are its own. They have to be read after the listing, or a new cluster would be among them. */
export function leftoversAmong(
  containers: readonly Container[],
  plane: string | undefined,
  objects: PlaneObjects,
): Leftover[] {
  const claimed = new Set(claimedContainers(objects, containers));
  const planes = new Set(
    containers.filter(({ labels }) => LABEL.part in labels).map(({ labels }) => labels[LABEL.plane]),
  );
  const describe = ({ name, labels }: Container): Omit<Leftover, "containers" | "running"> => {
    const maker = labels[LABEL.plane];
    if (maker && LABEL.part in labels)
      return {
        id: maker,
        kind: "plane",
        name: `capd-plane-${maker.slice(0, 8)}`,
        note: "Another CAPD_HOME's, which may still use it",
      };
    const id = labels[LABEL.id];
    if (!id) return { id: name, kind: "container", name, note: "Left by a command that was cut off" };
    const note =
      !maker || maker.includes(".")
        ? "Made by a management cluster, which may still hold it"
        : maker === plane
          ? "Made by this plane, and lost or moved to another"
          : `Made by the plane ${maker}, ${planes.has(maker) ? "which may still hold it" : "which is gone"}`;
    return { id, kind: "cluster", name: `${labels[LABEL.namespace]}/${labels[LABEL.cluster]}`, note };
  };
  const found = new Map<string, Leftover>();
  for (const container of containers.toSorted((a, b) => a.name.localeCompare(b.name))) {
    const about = describe(container);
    if (claimed.has(container) || about.id === plane) continue;
    const entry = found.get(about.id) ?? { ...about, containers: [], running: 0 };
    entry.containers.push(container.name);
    entry.running += Number(container.state === "running");
    found.set(about.id, entry);
  }
  return [...found.values()];
}
