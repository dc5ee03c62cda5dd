import { CLUSTERS, type Cluster } from "../../api/core.js";
import type { Context } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import type { Plane } from "../plane/connect.js";
import type { Progress } from "../host/session.js";
import { followPlane } from "./changes.js";
import type { Wait } from "../view/machine.js";
import type { PlaneObjects } from "../view/objects.js";
import {
  describeWaits,
  failuresOf,
  objectsOf,
  retryFailing,
  sight,
  STUCK_REMEDY,
  type Sightings,
} from "./stuck.js";
import { clusterView, type ClusterView } from "../view/cluster.js";

export interface Goal {
  clusters: readonly Cluster[];
  until: "ready" | "gone";
  timeoutMs: number;
}

/** Follows the clusters to the goal. It rejects with what they are stuck on, as soon as waiting cannot help. */
export function waitForClusters(
  { client }: Plane,
  goal: Goal,
  progress: Progress,
  ctx: Context,
): Promise<ClusterView[]> {
  const began = ctx.clock.now();
  const seen = new Map<string | undefined, Sightings>();
  const look = async (objects: PlaneObjects): Promise<ClusterView[] | undefined> => {
    const present = ofKind(objects, CLUSTERS)
      .filter(({ metadata }) => goal.clusters.some((wanted) => wanted.metadata.uid === metadata.uid))
      .map((cluster) => ({ cluster, view: clusterView(objects, cluster) }));
    const views = present.map(({ view }) => view);
    progress.clusters(views);
    if (reached(goal, views)) return views;

    const unfinished = present.filter(({ view }) => view.state !== "Ready");
    const hopeless: Report[] = [];
    for (const { cluster, view } of unfinished) {
      const [involved, before] = [objectsOf(objects, cluster), seen.get(cluster.metadata.uid)];
      if (!before) await retryFailing(client, involved, ctx);
      const failures = [...stuckWaits(view), ...failuresOf(involved)];
      const { sightings, lasting } = sight(before ?? new Map(), failures, ctx.clock.now());
      seen.set(cluster.metadata.uid, sightings);
      if (lasting.length > 0) hopeless.push({ name: view.name, waits: lasting });
    }
    if (hopeless.length > 0) throw stuck(goal, hopeless);
    if (ctx.clock.now() - began < goal.timeoutMs) return undefined;
    throw timedOut(
      goal,
      unfinished.map(({ view }) => ({ name: view.name, waits: waitsOf(view) })),
    );
  };
  return followPlane(client, goal, look, ctx);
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

function waitsOf({ waitingFor, machines }: Pick<ClusterView, "waitingFor" | "machines">): Wait[] {
  return [waitingFor, ...machines.map((machine) => machine.waitingFor)].filter((wait) => wait !== undefined);
}

/** A machine that has failed is no obstacle while it may be the next to go, or while its cluster is being deleted. */
function stuckWaits(view: ClusterView): Wait[] {
  if (view.state === "Provisioning") return [];
  const machines = view.machines.filter(({ state }) => view.state !== "Deleting" || state === "Deleting");
  return waitsOf({ ...view, machines }).filter((wait) => wait.stuck);
}

interface Report {
  name: string;
  waits: readonly Wait[];
}

function describe(reports: readonly Report[], what: string): string {
  return reports
    .flatMap(({ name, waits }) => [`the cluster ${name} ${what}:`, ...describeWaits(waits)])
    .join("\n");
}

function stuck({ until }: Goal, reports: readonly Report[]): CapdError {
  const [what, removal] =
    until === "ready"
      ? ["become ready", ` \`capd down ${reports[0]?.name}\` removes the cluster.`]
      : ["be deleted", ""];
  return new CapdError("ClusterFailed", describe(reports, `cannot ${what}`), {
    remedy: STUCK_REMEDY + removal,
  });
}

function timedOut({ until, timeoutMs }: Goal, reports: readonly Report[]): CapdError {
  return new CapdError("Timeout", describe(reports, `is not ${until} after ${formatDuration(timeoutMs)}`), {
    remedy: `The work goes on: \`capd status ${reports[0]?.name}\` shows it. Run the command again, or with a longer --wait, to keep waiting.`,
  });
}
