import { CLUSTERS, type Cluster } from "../../api/core.js";
import { Wakeup } from "../../base/async.js";
import { scope, sleep, type Context } from "../../base/context.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import type { KubeClient } from "../../kube/client.js";
import { Informer } from "../../kube/informer.js";
import { planeDown } from "../plane/connect.js";
import { WATCHED, type Snapshot } from "./snapshot.js";

const PLANE_GRACE_MS = 30_000;
const TICK_MS = 500;
/** Changes come in bursts, and a look at a thousand machines has its price. */
const SETTLE_MS = 100;

/** For informers whose failures the caller reports itself. */
export function quietly(ctx: Context): Context {
  return { ...ctx, log: { ...ctx.log, warn: ctx.log.debug } };
}

/**
 * Shows `look` a cluster's objects after each change, and twice a second besides, until it returns something. It rejects
 * once the cluster is gone, or the plane has been silent for a while.
 */
export async function followCluster<T>(
  client: KubeClient,
  { metadata: { name, namespace, uid } }: Cluster,
  look: (snapshot: Snapshot, cluster: Cluster) => T | undefined,
  ctx: Context,
): Promise<T> {
  using watching = scope(ctx);
  const changed = new Wakeup();
  const informers = WATCHED.map((resource) => new Informer(client, resource, { namespace }));
  for (const informer of informers) {
    informer.onChange(changed.raise);
    void informer.start(quietly(watching)).then(changed.raise);
  }
  for (let reachableAt = ctx.clock.now(); ;) {
    // As in a snapshot, a kind that the plane does not serve has no objects.
    const served = informers.filter(({ error }) => !hasCode(error, "NotFound"));
    const unreachable = served.find(({ error }) => error)?.error;
    if (!unreachable) reachableAt = ctx.clock.now();
    else if (ctx.clock.now() - reachableAt > PLANE_GRACE_MS) throw planeDown(unreachable.message);

    if (served.every(({ synced }) => synced)) {
      const snapshot = informers.flatMap((informer) => informer.list());
      const cluster = ofKind(snapshot, CLUSTERS).find(({ metadata }) => metadata.uid === uid);
      if (!cluster) {
        throw new CapdError("NotFound", `the cluster ${name} was deleted meanwhile`, {
          remedy: "Create it again with `capd up`.",
        });
      }
      const result = look(snapshot, cluster);
      if (result !== undefined) return result;
    }
    await changed.wait(watching).finally(ctx.clock.after(TICK_MS, changed.raise));
    await sleep(SETTLE_MS, watching);
  }
}
