import { CLUSTERS, type Cluster } from "../../api/core.js";
import { STUCK_REASON } from "../../api/names.js";
import { clusterSettings, machineSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import type { WithConditions } from "../../kube/conditions.js";
import { loadBalancerImage } from "../../loadbalancer/container.js";
import { nodeImage } from "../../node/spec.js";
import type { Plane } from "../plane/connect.js";
import { findCluster } from "../view/find-cluster.js";
import { infraClusterOf, infraMachineOf, machinesOf } from "../view/groups.js";
import { listObjects, type PlaneObjects } from "../view/objects.js";
import { retryFailing } from "./stuck.js";

/** The clusters' objects that wait for an image, each with all the images that it needs. */
function lackingImages(
  objects: PlaneObjects,
  clusters: readonly Cluster[],
): { object: WithConditions; images: string[] }[] {
  const needs = clusters.flatMap(({ metadata }) => {
    const cluster = findCluster(ofKind(objects, CLUSTERS), metadata);
    if (!cluster) return [];
    const infraCluster = infraClusterOf(objects, cluster);

    return [
      { object: infraCluster, images: [loadBalancerImage(clusterSettings(infraCluster?.spec).loadBalancer)] },
      ...machinesOf(objects, cluster).map((machine) => {
        const object = infraMachineOf(objects, machine);
        const { customImage, preLoadImages = [] } = machineSettings(object?.spec);
        return { object, images: [customImage || nodeImage(machine.spec.version ?? ""), ...preLoadImages] };
      }),
    ];
  });
  return needs.flatMap(({ object, images }) =>
    object?.status?.conditions?.some(({ reason }) => reason === STUCK_REASON.imageUnavailable)
      ? [{ object, images }]
      : [],
  );
}

/** The user may have loaded the image since, and the controller's next try may be a minute away. */
export async function retryMissingImages(
  { client }: Plane,
  clusters: readonly Cluster[],
  ctx: Context,
): Promise<void> {
  const lacking = lackingImages(await listObjects(client, ctx), clusters);
  await retryFailing(
    client,
    lacking.map(({ object }) => object),
    ctx,
    STUCK_REASON.imageUnavailable,
  );
}

/**
 * Pulls with the user's Docker credentials what the manager could not: those never leave this host.
 * Resolves to whether it pulled anything.
 */
export async function pullForManager(
  plane: Plane,
  clusters: readonly Cluster[],
  ctx: Context,
): Promise<boolean> {
  const { session, engine } = plane;
  const lacking = lackingImages(await listObjects(plane.client, ctx), clusters);
  let pulled = false;
  for (const image of new Set(lacking.flatMap(({ images }) => images))) {
    let absent = false;
    const announce = (): void => {
      absent = true;
      session.progress.phase(`Pulling ${image} with your Docker credentials`);
    };
    await engine.runtime
      .ensureImage(image, ctx, announce)
      .then(() => (pulled ||= absent), ignoring("ImageUnavailable"));
  }
  if (pulled) await retryMissingImages(plane, clusters, ctx);
  return pulled;
}
