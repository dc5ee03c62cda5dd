import { DOCKER_CLUSTERS, DOCKER_MACHINES } from "../../api/kinds.js";
import type { Cluster } from "../../api/core.js";
import { CORE, OURS, STUCK_REASON } from "../../api/names.js";
import { timestamp } from "../../base/clock.js";
import type { Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import type { Resource } from "../../base/objects.js";
import type { WithConditions } from "../../kube/conditions.js";
import { readingPlane, type Plane } from "../plane/connect.js";
import { ensureImages, type Engine } from "../plane/engine.js";
import type { Session } from "../session.js";
import type { Recipe } from "./recipe.js";
import { DEFAULT_VERSION } from "./request.js";
import { listClusters } from "./snapshot.js";

export async function fetchImages(
  session: Session,
  engine: Engine,
  recipe: Recipe,
  ctx: Context,
): Promise<void> {
  const existing = await readingPlane(session, (plane) => listClusters(plane, ctx)).catch(
    ignoring("PlaneFailed", "NotFound"),
  );
  const images = recipe.images(existing ?? []);
  await ensureImages(session, engine, images, ctx).catch((error: unknown) => {
    if (!hasCode(error, "ImageUnavailable")) throw error;
    throw new CapdError(error.code, error.message, {
      remedy: `Choose a Kubernetes version that has a node image, such as ${DEFAULT_VERSION} (all are listed at https://hub.docker.com/r/kindest/node/tags), or build one with \`kind build node-image\`. If this one exists, check the engine's network.`,
    });
  });
}

/** The user may have loaded the image since, and the controller's next try may be a minute away. */
export async function retryMissingImages(
  { client }: Plane,
  clusters: readonly Cluster[],
  ctx: Context,
): Promise<void> {
  const patch = { metadata: { annotations: { [OURS.retry]: timestamp(ctx.clock) } } };
  for (const { metadata } of clusters) {
    const selection = {
      namespace: metadata.namespace,
      labelSelector: `${CORE.clusterName}=${metadata.name}`,
    };
    for (const resource of [DOCKER_CLUSTERS, DOCKER_MACHINES] as Resource<WithConditions>[]) {
      for (const object of (await client.list(resource, selection, ctx)).items) {
        if (!object.status?.conditions?.some(({ reason }) => reason === STUCK_REASON.imageUnavailable))
          continue;
        await client.patch(resource, object, patch, ctx).catch(ignoring("Conflict", "NotFound"));
      }
    }
  }
}
