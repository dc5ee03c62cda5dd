import type { Context } from "../../../base/context.js";
import { KubeClient } from "../../../kube/client.js";
import { connectionTo } from "../../../kube/kubeconfig.js";
import type { Plane } from "../../plane/connect.js";
import type { ClusterView } from "../../view/cluster.js";
import { requireCluster } from "../../view/find-cluster.js";
import { listClusters } from "../../view/objects.js";
import type { Settled } from "../../wait/settle.js";
import { loadImages } from "./images.js";
import { awaitPorts } from "./ports.js";
import { announceRegistry, registryPortOf } from "./registry.js";
import { installStorage } from "./storage.js";

/** What has to wait until a cluster answers. Resolves to its view with that done. */
export async function finish(
  plane: Plane,
  { view, access }: Settled,
  images: readonly string[],
  ctx: Context,
): Promise<ClusterView> {
  if (!access) return view;
  const cluster = requireCluster(await listClusters(plane, ctx), view);
  using workload = new KubeClient(connectionTo(access));
  const registry = registryPortOf(cluster);
  const ports = (await awaitPorts(plane.client, cluster, ctx)) ?? view.ports;
  if (registry) await announceRegistry(workload, registry, ctx);
  const storage = await installStorage(plane, cluster, view, workload, ctx);
  if (images.length > 0) await loadImages(plane, cluster, images, ctx);
  return { ...view, ports, storage };
}
