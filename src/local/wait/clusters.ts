import { CLUSTERS, MACHINES, type Cluster, type WorkerGroup } from "../../api/core.js";
import type { Context } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError } from "../../base/errors.js";
import { isKind, ofKind, type KubeObject } from "../../base/objects.js";
import { watchUntil } from "../../base/watch.js";
import type { Progress } from "../host/session.js";
import type { Plane } from "../plane/connect.js";
import { clusterView, type ClusterView } from "../view/cluster.js";
import { isMember } from "../view/groups.js";
import { headedWait, type Wait } from "../view/machine.js";
import type { PlaneObjects } from "../view/objects.js";
import { planeChanges } from "./changes.js";
import { describeWaits, objectsOf, STUCK_REMEDY, trackPending, type PendingWait } from "./stuck.js";

export interface ClusterGoal {
  clusters: readonly Cluster[];
  /** `reconciled` is only so far that the objects of its topology exist. */
  until: "ready" | "reconciled" | "gone";
  timeoutMs: number;
  /** Groups that have a wait of their own, and are left out of the views. */
  except?: readonly WorkerGroup[];
}

/** Follows the clusters to the goal. It rejects with what they are stuck on, as soon as waiting cannot help. */
export async function waitForClusters(
  { client }: Pick<Plane, "client">,
  goal: ClusterGoal,
  progress: Progress,
  ctx: Context,
): Promise<ClusterView[]> {
  const { until, timeoutMs, except = [] } = goal;
  const pendingOf = trackPending(client, ctx);
  let views: ClusterView[] | undefined;
  const check = async (all: PlaneObjects): Promise<(PendingWait & { name: string })[]> => {
    const objects = without(except, all);
    const present = ofKind(objects, CLUSTERS)
      .filter(({ metadata }) => goal.clusters.some((wanted) => wanted.metadata.uid === metadata.uid))
      .map((cluster) => ({ cluster, view: clusterView(objects, cluster) }));
    progress.clusters((views = present.map(({ view }) => view)));
    if (
      until !== "gone" &&
      (views.length < goal.clusters.length || views.some(({ state }) => state === "Deleting"))
    ) {
      throw new CapdError("ClusterFailed", "the cluster was deleted meanwhile", {
        remedy: "Run `capd up` again once `capd ls` no longer shows it.",
      });
    }
    const pending = [];
    for (const { cluster, view } of present) {
      if ({ ready: view.state === "Ready", reconciled: cluster.spec?.infrastructureRef, gone: false }[until])
        continue;
      const involved = objectsOf(objects, cluster);
      // Just after a deletion has been asked for, the cached Cluster may still be Ready.
      const waits = view.state === "Ready" ? [headedWait(cluster, "Deleting", "Deleting")] : waitsOf(view);
      for (const each of await pendingOf(cluster, { waits, stuck: stuckWaits(view), involved }))
        pending.push({ ...each, name: view.name });
    }
    return pending;
  };
  const error = (pending: Awaited<ReturnType<typeof check>>, stuck: boolean): Error => {
    const names = [...new Set(pending.map(({ name }) => name))];
    const what = stuck
      ? `cannot ${until === "gone" ? "be deleted" : "become ready"}`
      : `is not ${until} after ${formatDuration(timeoutMs)}`;
    const reports = names.map((name) =>
      describeWaits(
        `the cluster ${name} ${what}:`,
        pending.filter((each) => each.name === name),
      ),
    );
    const remedy = stuck
      ? STUCK_REMEDY + (until === "gone" ? "" : ` \`capd down ${names[0]}\` removes the cluster.`)
      : `The work goes on: \`capd status ${names[0]}\` shows it. Run the command again, or with a longer --wait, to keep waiting.`;
    return new CapdError(stuck ? "ClusterFailed" : "Timeout", reports.join("\n"), { remedy });
  };
  await watchUntil(planeChanges(client, goal, ctx), { timeoutMs, check, error }, ctx);
  return views ?? [];
}

function without(groups: readonly WorkerGroup[], objects: PlaneObjects): PlaneObjects {
  const isOf = (object: KubeObject, group: WorkerGroup): boolean =>
    object.metadata.uid === group.metadata.uid ||
    (isKind(object, MACHINES) &&
      object.metadata.namespace === group.metadata.namespace &&
      isMember(object, group));
  return objects.filter((object) => !groups.some((group) => isOf(object, group)));
}

function waitsOf({ waitingFor, machines }: Pick<ClusterView, "waitingFor" | "machines">): Wait[] {
  return [waitingFor, ...machines.map((machine) => machine.waitingFor)].filter((wait) => wait !== undefined);
}

/** A machine that has failed is no obstacle while it may be the next to go, or while its cluster is being deleted. */
function stuckWaits(view: ClusterView): Wait[] {
  if (view.state === "Provisioning") return [];
  const machines = view.machines.filter(({ state }) => view.state !== "Deleting" || state === "Deleting");
  return waitsOf({ ...view, machines }).filter((wait) => wait.stuck);
}
