/**
 * Cluster API's controllers keep a connection for each Cluster's name, and drop it only if they look while there is no
 * such Cluster. One that is busy probing the old cluster misses a short gap, and reaches the new one a minute late.
 */
import type { Cluster } from "../../api/core.js";
import { microTimestamp } from "../../base/clock.js";
import { sleep, type Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { keyOf, type ObjectName } from "../../base/objects.js";
import { lines } from "../../base/streams.js";
import { digest } from "../../base/text.js";
import { EVENTS } from "../../kube/builtins.js";
import type { KubeClient } from "../../kube/client.js";
import { CLUSTER_API_PROVIDERS } from "../providers/sources.js";
import type { Parts } from "./parts.js";

/** A probe's time-out, and a little. */
const GAP_MS = 5500;

/** A deletion is noted in an Event, since the API server removes those by itself. */
function eventOf({ name, namespace = "default" }: ObjectName): ObjectName {
  return { name: `capd-deleted-${digest(name)}`, namespace };
}

/**
 * Call it before the Cluster is deleted. Its result tells whether all of those controllers have since said that they
 * have dropped the connection. Their logs are all that shows it, and are followed until `ctx` ends.
 */
export async function followDisconnects(
  parts: Parts,
  { metadata }: Cluster,
  ctx: Context,
): Promise<() => boolean> {
  const connected = new Set(CLUSTER_API_PROVIDERS);
  const marks = ['"Cluster has been deleted, disconnecting"', ` Cluster="${keyOf(metadata)}"`];
  const follow = async (part: string): Promise<void> => {
    const log = await parts.runtime.logs(parts.nameOf(part), { from: "now", follow: true }, ctx);
    const read = async (): Promise<void> => {
      for await (const line of lines(log))
        if (marks.every((mark) => line.includes(mark))) connected.delete(part);
    };
    // With no word from it, the next `up` only waits.
    read().catch(() => undefined);
  };
  await Promise.allSettled(CLUSTER_API_PROVIDERS.map(follow));
  return () => connected.size === 0;
}

/** For a Cluster that has just gone, and that a controller may still be connected to. */
export async function noteDeletion(client: KubeClient, cluster: Cluster, ctx: Context): Promise<void> {
  const { name, namespace, uid } = cluster.metadata;
  const event = {
    metadata: eventOf(cluster.metadata),
    involvedObject: { apiVersion: cluster.apiVersion, kind: cluster.kind, name, namespace, uid },
    eventTime: microTimestamp(ctx.clock),
    type: "Normal",
    action: "Delete",
    reason: "Deleted",
    reportingComponent: "capd",
    reportingInstance: "down",
  };
  await client
    .delete(EVENTS, event.metadata, ctx)
    .then(() => client.create(EVENTS, event, ctx))
    // Its namespace may be going too, or another `down` has noted it.
    .catch(ignoring("Forbidden", "NotFound", "Conflict"));
}

/** Before Clusters are stored: waits until any earlier ones of their names have been gone for long enough. */
export async function awaitNames(
  client: KubeClient,
  names: readonly ObjectName[],
  ctx: Context,
): Promise<void> {
  for (const name of names) {
    const { eventTime = "" } = (await client.get(EVENTS, eventOf(name), ctx)) ?? {};
    const leftMs = Date.parse(eventTime) + GAP_MS - ctx.clock.now();
    if (leftMs > 0) await sleep(Math.min(leftMs, GAP_MS), ctx);
  }
}
