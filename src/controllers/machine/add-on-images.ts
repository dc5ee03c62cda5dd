import type { Context } from "../../base/context.js";
import { messageOf } from "../../base/errors.js";
import { LABEL } from "../../base/labels.js";
import { copyAddOnImages, type AddOn } from "../../node/add-on-images.js";
import { nodesOf } from "../cluster/observe.js";
import type { ContainerScope } from "./scope.js";

/** No upgrade changes their version, so every later node needs the images that the first one had. */
const KEPT: readonly AddOn[] = ["coredns", "local-path-provisioner", "local-path-helper"];

/**
 * Spares the nodes of an upgraded cluster every pull, which may have no network. kube-proxy follows the control plane's
 * version, so old and new nodes each run the other's for a time. A node that is not given an image can still pull it.
 */
export async function shareAddOnImages(scope: ContainerScope, ctx: Context): Promise<void> {
  const { env, cluster, infraCluster, container } = scope;
  const nodes = infraCluster ? nodesOf({ env, cluster, infraCluster }) : [];
  const others = nodes.filter(({ name, phase }) => name !== container.name && phase === "joined");
  const differs = (name: string): boolean => env.inventory.get(name)?.image !== container.image;
  const copy = (from: string, to: string, addOns: readonly AddOn[]): Promise<void> =>
    copyAddOnImages(env.runtime, { from, to }, addOns, ctx).catch((error: unknown) => {
      ctx.signal.throwIfAborted();
      ctx.log.warn({ from, to, reason: messageOf(error) }, "cannot copy the images of the add-ons");
    });

  const controlPlanes = others.filter(({ controlPlane }) => controlPlane).map(({ name }) => name);
  const source = controlPlanes.find(differs) ?? controlPlanes[0];
  if (source) await copy(source, container.name, differs(source) ? [...KEPT, "kube-proxy"] : KEPT);
  if (container.labels[LABEL.role] === "control-plane")
    for (const { name, controlPlane } of others)
      if (!controlPlane && differs(name)) await copy(container.name, name, ["kube-proxy"]);
}
