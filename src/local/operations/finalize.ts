/** Another provider's objects may stand for a cloud's resources, which only that provider can delete. */
import { PROVIDER_NAME } from "../../api/names.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { listed, pollUntil } from "../../base/watch.js";
import type { KubeClient } from "../../kube/client.js";
import {
  clusterNameOf,
  describeObject,
  hasFinalizer,
  objectsOfProviders,
  type ProviderObject,
} from "../features/providers/objects.js";
import type { Session } from "../host/session.js";
import type { Plane } from "../plane/connect.js";
import { withPlane } from "../plane/open.js";
import { CLUSTER_API_PROVIDERS } from "../providers/sources.js";
import { findCluster } from "../view/find-cluster.js";
import { listClusters } from "../view/objects.js";
import { staysPaused } from "../view/pause.js";
import { deleteCluster } from "./delete.js";
import { listProviders, type ProviderView } from "./providers.js";

const REMEDY =
  "`capd down --all --force` removes the plane all the same, and leaves whatever they stand for.";

const isOthers = ({ name, added, state }: ProviderView): boolean =>
  !CLUSTER_API_PROVIDERS.includes(name) && (added || state === "on-host");

/** Those that wait for a provider which is not capd's. */
export async function unfinalized(
  client: KubeClient,
  providers: readonly ProviderView[],
  ctx: Context,
): Promise<ProviderObject[]> {
  const replaced = providers.some(({ name, added }) => name === PROVIDER_NAME && added);
  const ours = [...CLUSTER_API_PROVIDERS, ...(replaced ? [] : [PROVIDER_NAME])];
  return (await objectsOfProviders(client, `notin (${ours.join()})`, ctx)).filter(hasFinalizer);
}

/** Has their providers delete them, with their Clusters. It rejects, and names them, if that does not happen. */
export async function finalizeAll(session: Session, waitMs: number, ctx: Context): Promise<void> {
  const providers = await listProviders(session, ctx);
  const look = (plane?: { client: KubeClient }): Promise<ProviderObject[]> =>
    plane ? unfinalized(plane.client, providers, ctx) : Promise.resolve([]);
  // A plane that has never had another provider has to go however broken it is.
  const seen = await withPlane(session, "as-is", ctx, look).catch(
    ignoring("PlaneFailed", "NotFound", "Forbidden"),
  );
  if (seen ? seen.length === 0 : !providers.some(isOthers)) return;
  try {
    await withPlane(
      session,
      "start",
      ctx,
      async (plane, within) => plane && finalize(plane, providers, waitMs, within),
    );
  } catch (error) {
    if (!hasCode(error, "PlaneFailed", "ImageUnavailable")) throw error;
    const which = seen
      ? `${listed("other providers have yet to delete", seen.map(describeObject))}\n`
      : "cannot look for other providers' objects: ";
    throw new CapdError("Conflict", which + error.message, { remedy: REMEDY });
  }
}

async function finalize(
  plane: Plane,
  providers: readonly ProviderView[],
  waitMs: number,
  ctx: Context,
): Promise<void> {
  const { client, session } = plane;
  const [objects, clusters] = [await unfinalized(client, providers, ctx), await listClusters(plane, ctx)];
  const owned = objects.map((each) => {
    const name = clusterNameOf(each);
    return {
      ...each,
      cluster: name ? findCluster(clusters, { name, namespace: each.object.metadata.namespace }) : undefined,
    };
  });
  const hopeless = owned.flatMap((each) => {
    if (!providers.some(({ name }) => name === each.provider))
      return `${describeObject(each)}: ${each.provider} does not run`;
    return each.cluster && staysPaused(each.cluster) ? `${describeObject(each)}: its Cluster is paused` : [];
  });
  if (hopeless.length > 0)
    throw new CapdError("Conflict", listed("nothing was removed, since these cannot be deleted", hopeless), {
      remedy: `Mend that. ${REMEDY}`,
    });

  for (const cluster of new Set(owned.flatMap((each) => each.cluster ?? [])))
    await deleteCluster(plane, cluster, 0, ctx);
  await allSettled(
    owned.flatMap(({ kind, object, cluster }) => (cluster ? [] : client.delete(kind, object.metadata, ctx))),
  );
  session.progress.phase("Waiting for other providers to delete their objects");
  const left = async (): Promise<string[]> => (await unfinalized(client, providers, ctx)).map(describeObject);
  const remedy = `Run the command again to keep waiting. ${REMEDY}`;
  await pollUntil(
    left,
    { goal: "the plane stays, since these are not deleted", timeoutMs: waitMs, remedy },
    ctx,
  );
}
