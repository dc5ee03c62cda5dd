import { CLUSTERS, type Cluster } from "../../api/core.js";
import { Wakeup } from "../../base/async.js";
import { scope, sleep, type Context } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import type { KubeClient } from "../../kube/client.js";
import { Informer } from "../../kube/informer.js";
import { planeDown } from "../plane/connect.js";
import { WATCHED, type PlaneObjects } from "../view/objects.js";

const PLANE_GRACE_MS = 30_000;
/** However short the wait, its time-out is to say what it waited for. */
const FIRST_LISTING_MS = 5000;
const TICK_MS = 500;
/** Changes come in bursts. */
const SETTLE_MS = 25;

/** For informers whose failures the caller reports itself. */
export function quietly(ctx: Context): Context {
  return { ...ctx, log: { ...ctx.log, warn: ctx.log.debug } };
}

/**
 * Shows `look` the plane's objects after each change, and twice a second besides, until it returns something. It rejects
 * once the plane has failed to give them for a while, or for `timeoutMs`. Any other time-out is for `look` to keep.
 */
export async function followPlane<T>(
  client: KubeClient,
  { namespace, timeoutMs = Infinity }: { namespace?: string; timeoutMs?: number },
  look: (objects: PlaneObjects) => T | undefined | Promise<T | undefined>,
  ctx: Context,
): Promise<T> {
  using watching = scope(ctx);
  const changed = new Wakeup();
  const informers = WATCHED.map((resource) => new Informer(client, resource, { namespace }));
  const clusters = informers[WATCHED.indexOf(CLUSTERS)];
  for (const informer of informers) {
    informer.onChange(changed.raise);
    void informer.start(quietly(watching)).then(changed.raise);
  }
  const began = ctx.clock.now();
  for (let reachableAt = began; ;) {
    const now = ctx.clock.now();
    // As in `listObjects`, a kind that the plane does not serve has no objects. Without Clusters it is no plane.
    const served = informers.filter(
      (informer) => informer === clusters || !hasCode(informer.error, "NotFound"),
    );
    const error = served.find((informer) => informer.error)?.error;
    if (!error) reachableAt = now;
    else if (now - reachableAt > Math.min(PLANE_GRACE_MS, timeoutMs))
      throw planeDown(error.code === "NotFound" ? "the management plane serves no Clusters" : error.message);

    if (served.every(({ synced }) => synced)) {
      const result = await look(informers.flatMap((informer) => informer.list()));
      if (result !== undefined) return result;
    } else if (now - began > Math.max(timeoutMs, FIRST_LISTING_MS)) {
      throw planeDown(`the management plane has not listed its objects within ${formatDuration(timeoutMs)}`);
    }
    // A look at a large cluster takes long, and must leave the cores to the controllers.
    const restMs = Math.max(SETTLE_MS, 10 * (ctx.clock.now() - now));
    await changed.wait(watching).finally(ctx.clock.after(TICK_MS, changed.raise));
    await sleep(Math.min(restMs, 1000), watching);
  }
}

/** The same for one cluster. It also rejects once that is gone. */
export function followCluster<T>(
  client: KubeClient,
  { metadata: { name, namespace, uid } }: Cluster,
  look: (objects: PlaneObjects, cluster: Cluster) => T | undefined | Promise<T | undefined>,
  ctx: Context,
  timeoutMs?: number,
): Promise<T> {
  const lookAtCluster = (objects: PlaneObjects): ReturnType<typeof look> => {
    const cluster = ofKind(objects, CLUSTERS).find(({ metadata }) => metadata.uid === uid);
    if (cluster) return look(objects, cluster);
    throw new CapdError("NotFound", `the cluster ${name} was deleted meanwhile`, {
      remedy: "Create it again with `capd up`.",
    });
  };
  return followPlane(client, { namespace, timeoutMs }, lookAtCluster, ctx);
}
