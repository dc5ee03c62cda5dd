import type { Cluster } from "../../../api/core.js";
import type { Context } from "../../../base/context.js";
import type { Held } from "../../plane/change.js";
import type { ClusterName } from "../../view/objects.js";
import { Parts } from "../../plane/parts.js";
import { tendAutoscaler } from "./container.js";
import { removeKubeconfigs } from "./files.js";

/** What `stop`, `start` and `down` do for a cluster's autoscaler, if it has one. */

export function partsOf({ plane, engine }: Held): Parts {
  return new Parts(engine.runtime, plane.state.id);
}

export function stopAutoscaler(held: Held, { metadata }: Cluster, ctx: Context): Promise<void> {
  return tendAutoscaler(partsOf(held), metadata, "stop", ctx);
}

/** Call it once the Nodes are back, or it would replace them. */
export function startAutoscaler(held: Held, { metadata }: Cluster, ctx: Context): Promise<void> {
  return tendAutoscaler(partsOf(held), metadata, "start", ctx);
}

/** Its container and its files. The cluster may be gone already. */
export async function removeAutoscaler(
  home: string,
  held: Held,
  cluster: ClusterName,
  ctx: Context,
): Promise<void> {
  await tendAutoscaler(partsOf(held), cluster, "remove", ctx);
  await removeKubeconfigs(home, cluster, ctx);
}
