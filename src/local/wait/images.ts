import { belongsTo } from "../../api/cluster-facts.js";
import { CLUSTERS, MACHINES, type Cluster } from "../../api/core.js";
import { OURS, STUCK_REASON } from "../../api/names.js";
import { clusterSettings, machineSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { ofKind, resourceOf, type KubeObject } from "../../base/objects.js";
import { loadBalancerImage } from "../../loadbalancer/container.js";
import { nodeImage } from "../../node/spec.js";
import { isRefusedPull } from "../../runtime/credentials.js";
import { openPlane, type Plane } from "../plane/connect.js";
import { ensureImages, type Engine } from "../host/engine.js";
import { readState } from "../host/state.js";
import type { Session } from "../host/session.js";
import type { Recipe } from "../operations/recipe.js";
import { DEFAULT_VERSION } from "../spec/defaults.js";
import { findCluster, listClusters, referredInfra, listObjects, type PlaneObjects } from "../view/objects.js";

export async function fetchImages(
  session: Session,
  engine: Engine,
  recipe: Recipe,
  ctx: Context,
): Promise<void> {
  const state = await readState(session.home);
  // As it is: the repair comes later, with what the user wishes of it.
  using plane = state?.used ? openPlane(state) : undefined;
  const existing = await listClusters(plane, ctx).catch(ignoring("ApiUnavailable", "NotFound"));
  await fetchNodeImages(session, engine, recipe.images(existing ?? []), ctx);
}

export async function fetchNodeImages(
  session: Session,
  engine: Engine,
  images: readonly string[],
  ctx: Context,
): Promise<void> {
  await ensureImages(session, engine, images, ctx).catch((error: unknown) => {
    if (!hasCode(error, "ImageUnavailable") || isRefusedPull(error)) throw error;
    throw new CapdError(error.code, error.message, {
      remedy: `Choose a Kubernetes version that has a node image, such as ${DEFAULT_VERSION} (all are listed at https://hub.docker.com/r/kindest/node/tags), or build one with \`kind build node-image\`. If this one exists, check the engine's network.`,
    });
  });
}

/** The clusters' objects that wait for an image, each with all the images that it needs. */
function lackingImages(
  objects: PlaneObjects,
  clusters: readonly Cluster[],
): { object: KubeObject; images: string[] }[] {
  const needs = clusters.flatMap(({ metadata }) => {
    const cluster = findCluster(ofKind(objects, CLUSTERS), metadata);
    if (!cluster) return [];
    const infraCluster = referredInfra(objects, "clusters", cluster, cluster.spec?.infrastructureRef);
    const machines = ofKind(objects, MACHINES).filter((machine) => belongsTo(machine, cluster));
    return [
      { object: infraCluster, images: [loadBalancerImage(clusterSettings(infraCluster?.spec).loadBalancer)] },
      ...machines.map((machine) => {
        const object = referredInfra(objects, "machines", machine, machine.spec.infrastructureRef);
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
  const patch = { metadata: { annotations: { [OURS.retry]: new Date(ctx.clock.now()).toISOString() } } };
  for (const { object } of lackingImages(await listObjects(client, ctx), clusters))
    await client.patch(resourceOf(object), object, patch, ctx).catch(ignoring("Conflict", "NotFound"));
}

/**
 * Pulls with the user's Docker credentials what the manager could not: those never leave this host.
 * Resolves to whether it pulled anything.
 */
export async function pullForManager(
  session: Session,
  plane: Plane,
  { runtime }: Engine,
  clusters: readonly Cluster[],
  ctx: Context,
): Promise<boolean> {
  const lacking = lackingImages(await listObjects(plane.client, ctx), clusters);
  let pulled = false;
  for (const image of new Set(lacking.flatMap(({ images }) => images))) {
    let absent = false;
    const announce = (): void => {
      absent = true;
      session.progress.phase(`Pulling ${image} with your Docker credentials`);
    };
    await runtime
      .ensureImage(image, ctx, announce)
      .then(() => (pulled ||= absent), ignoring("ImageUnavailable"));
  }
  if (pulled) await retryMissingImages(plane, clusters, ctx);
  return pulled;
}
