import { CLUSTERS, type Cluster } from "../../api/core.js";
import { Wakeup } from "../../base/async.js";
import { scope, sleep, type Context } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import { Informer } from "../../kube/informer.js";
import { planeDown, type Plane } from "../plane/connect.js";
import type { Progress } from "../session.js";
import { WATCHED } from "./snapshot.js";
import { clusterView, type ClusterView } from "./view.js";

export interface Goal {
  clusters: readonly Cluster[];
  until: "ready" | "gone";
  timeoutMs: number;
}

/** A failure has to last this long to count: just after a change, the conditions are those from before it. */
const FAILURE_GRACE_MS = 3000;
const PLANE_GRACE_MS = 30_000;
/** Changes come in bursts. */
const SETTLE_MS = 25;

/** Follows the clusters to the goal. It rejects with what they are stuck on, as soon as waiting cannot help. */
export async function waitForClusters(
  plane: Plane,
  goal: Goal,
  progress: Progress,
  ctx: Context,
): Promise<ClusterView[]> {
  using watching = scope(ctx);
  const changed = new Wakeup();
  const informers = WATCHED.map((resource) => new Informer(plane.client, resource));
  for (const informer of informers) {
    informer.onChange(changed.raise);
    void informer.start({ ...watching, log: { ...ctx.log, warn: ctx.log.debug } }).then(changed.raise);
  }

  const began = ctx.clock.now();
  let [healthyAt, reachableAt] = [began, began];
  for (;;) {
    const now = ctx.clock.now();
    // As in a snapshot, a kind that the plane does not serve has no objects.
    const served = informers.filter(({ error }) => !hasCode(error, "NotFound"));
    const unreachable = served.find(({ error }) => error)?.error;
    if (!unreachable) reachableAt = now;
    else if (now - reachableAt > Math.min(PLANE_GRACE_MS, goal.timeoutMs))
      throw planeDown(unreachable.message);

    if (served.length > 0 && served.every(({ synced }) => synced)) {
      const snapshot = informers.flatMap((informer) => informer.list());
      const present = ofKind(snapshot, CLUSTERS).filter(({ metadata }) =>
        goal.clusters.some((wanted) => wanted.metadata.uid === metadata.uid),
      );
      const views = present.map((cluster) => clusterView(snapshot, cluster));
      progress.clusters(views);
      if (reached(goal, views)) return views;
      const hopeless = views.filter(
        ({ state }) =>
          state === "Paused" || state === "Stopped" || (goal.until === "ready" && state === "Failed"),
      );
      if (hopeless.length === 0) healthyAt = now;
      if (now - healthyAt >= FAILURE_GRACE_MS)
        throw failure(hopeless, `cannot ${goal.until === "ready" ? "become ready" : "be deleted"}`, true);
      if (now - began >= goal.timeoutMs)
        throw failure(views, `is not ${goal.until} after ${formatDuration(goal.timeoutMs)}`, false);
    }

    // The view of a large cluster takes long, and must leave the cores to the controllers.
    const restMs = Math.max(SETTLE_MS, 10 * (ctx.clock.now() - now));
    const cancel = ctx.clock.after(500, changed.raise);
    await changed.wait(watching).finally(cancel);
    await sleep(Math.min(restMs, 1000), watching);
  }
}

function reached(goal: Goal, views: readonly ClusterView[]): boolean {
  if (goal.until === "gone") return views.length === 0;
  if (views.length < goal.clusters.length || views.some(({ state }) => state === "Deleting")) {
    throw new CapdError("ClusterFailed", "the cluster was deleted meanwhile", {
      remedy: "Run `capd up` again once `capd ls` no longer shows it.",
    });
  }
  return views.every(({ state }) => state === "Ready");
}

function failure(views: readonly ClusterView[], what: string, stuck: boolean): CapdError {
  const unfinished = views.filter(({ state }) => state !== "Ready");
  const reports = unfinished.map(({ name, waitingFor, machines }) => {
    const waits = [waitingFor, ...machines.map((machine) => machine.waitingFor)].filter(
      (wait) => wait !== undefined,
    );
    const shown = stuck ? waits.filter((wait) => wait.stuck) : waits;
    const lines = shown.map(
      (wait) => `${wait.object}: ${wait.condition} (${wait.reason})\n${wait.message.replace(/^/gm, "  ")}`,
    );
    return `the cluster ${name} ${what}:\n${lines.join("\n").replace(/^/gm, "  ")}`;
  });
  const name = unfinished[0]?.name ?? "";
  return new CapdError(stuck ? "ClusterFailed" : "Timeout", reports.join("\n"), {
    remedy: stuck
      ? `\`capd kubeconfig --management\` gives kubectl access to these objects. \`capd down ${name}\` removes the cluster.`
      : `The work goes on: \`capd status ${name}\` shows it. Run the command again, or with a longer --wait, to keep waiting.`,
  });
}
