import { CLUSTERS, type Cluster } from "../../api/core.js";
import { Wakeup } from "../../base/async.js";
import { scope, sleep, type Context } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import type { KubeClient } from "../../kube/client.js";
import { Informer } from "../../kube/informer.js";
import { planeDown } from "../host/state.js";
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
 * The plane's objects after each change, and twice a second besides. It throws once the plane has failed to give them for
 * a while, or for `timeoutMs`.
 */
export async function* planeChanges(
  client: KubeClient,
  { namespace, timeoutMs = Infinity }: { namespace?: string; timeoutMs?: number },
  ctx: Context,
): AsyncGenerator<PlaneObjects> {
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
      yield informers.flatMap((informer) => informer.list());
    } else if (now - began > Math.max(timeoutMs, FIRST_LISTING_MS)) {
      throw planeDown(`the management plane has not listed its objects within ${formatDuration(timeoutMs)}`);
    }
    // A look at a large cluster takes long, and must leave the cores to the controllers.
    const restMs = Math.max(SETTLE_MS, 10 * (ctx.clock.now() - now));
    await changed.wait(watching).finally(ctx.clock.after(TICK_MS, changed.raise));
    await sleep(Math.min(restMs, 1000), watching);
  }
}

export interface ClusterObjects {
  objects: PlaneObjects;
  cluster: Cluster;
}

/** The same for one cluster. It also throws once that is gone. */
export async function* clusterChanges(
  client: KubeClient,
  { metadata: { name, namespace, uid } }: Cluster,
  ctx: Context,
  timeoutMs?: number,
): AsyncGenerator<ClusterObjects> {
  for await (const objects of planeChanges(client, { namespace, timeoutMs }, ctx)) {
    const cluster = ofKind(objects, CLUSTERS).find(({ metadata }) => metadata.uid === uid);
    if (!cluster)
      throw new CapdError("NotFound", `the cluster ${name} was deleted meanwhile`, {
        remedy: "Create it again with `capd up`.",
      });
    yield { objects, cluster };
  }
}
