import { parseObject } from "../../base/objects.js";
import type { ContainerSpec } from "../types.js";

/** The annotation that holds a container's `Placement`. It is a stored format: see docs/formats.md. */
export const PLACEMENT = "capd.cluster.x-k8s.io/placement";

/** What Podman does not say of a container: its image as it was named, its first network, and its fixed addresses. */
export type Placement = Partial<Pick<ContainerSpec, "image" | "network" | "addresses">>;

export function formatPlacement({ image, network, addresses }: ContainerSpec): string {
  return JSON.stringify({ format: 1, image, network, addresses });
}

export function parsePlacement(annotations: Record<string, string> | null | undefined): Placement {
  return parseObject(annotations?.[PLACEMENT] ?? "") ?? {};
}
