import type { Context } from "../../../base/context.js";
import { KubeClient } from "../../../kube/client.js";
import { connectionTo } from "../../../kube/kubeconfig.js";
import type { Held } from "../../plane/change.js";
import { loadImages } from "../../operations/load.js";
import type { Settled } from "../../wait/settle.js";
import { listClusters, requireCluster } from "../../view/objects.js";
import type { ClusterView } from "../../view/cluster.js";
import type { Session } from "../../host/session.js";
import { awaitPorts } from "./ports.js";
import { announceRegistry, registryPortOf } from "./registry.js";
import { installStorage } from "./storage.js";

/** What has to wait until a cluster answers. Resolves to its view with that done. */
export async function finishOutfit(
  session: Session,
  held: Held,
  { view, access }: Settled,
  images: readonly string[],
  ctx: Context,
): Promise<ClusterView> {
  if (!access) return view;
  const cluster = requireCluster(await listClusters(held.plane, ctx), view);
  using workload = new KubeClient(connectionTo(access));
  const registry = registryPortOf(cluster);
  const ports = (await awaitPorts(held.plane.client, cluster, ctx)) ?? view.ports;
  if (registry) await announceRegistry(workload, registry, ctx);
  const storage = await installStorage(held, cluster, view, workload, ctx);
  if (images.length > 0) await loadImages(session, held, cluster, images, ctx);
  return { ...view, ports, storage };
}
