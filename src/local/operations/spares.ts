/** Clusters that are made before a test asks for them. Each is handed out once, and nobody has used it before. */
import { join } from "node:path";
import { CLUSTERS, type Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { withLock } from "../../base/lock.js";
import { isDeleting, ofKind } from "../../base/objects.js";
import { isOlderThan, optionsDigest } from "../features/warm/digests.js";
import type { Session } from "../host/session.js";
import { annotateCluster } from "../plane/change.js";
import type { Plane } from "../plane/connect.js";
import { withPlane } from "../plane/open.js";
import { clustersOf } from "../spec/render.js";
import type { ClusterSpec } from "../spec/types.js";
import { clusterView } from "../view/cluster.js";
import { listObjects } from "../view/objects.js";
import { deleteCluster } from "./delete.js";
import { up } from "./up.js";

/** Nothing else tells that a suite's options have changed, and that nobody will ask for its old spares. */
const LIFETIME_MS = 86_400_000;

/** Returns the spec, if it can have `count` spares. */
export function checkSpares(spec: ClusterSpec, count: number, reuse = false): ClusterSpec {
  const refuse = (problem: string, remedy: string): never => {
    throw new CapdError("Usage", problem, { remedy });
  };
  if (!Number.isInteger(count) || count < 0)
    refuse(`spares is ${JSON.stringify(count)}`, "Give a whole number, such as 1.");
  if (reuse) refuse("a cluster that is reused needs no spares", "Leave out `reuse` or `spares`.");
  const fixed = spec.values.ports.find(({ hostPort }) => hostPort)?.hostPort;
  if (fixed)
    refuse(
      `the host port ${fixed} can serve only one cluster, so there can be no spares`,
      "Leave out the host port, and ask `port()` for the one that was chosen.",
    );
  if (clustersOf(spec).length > 1)
    refuse("manifests with several Clusters can have no spares", "Leave out `spares`.");
  return spec;
}

/**
 * Takes the oldest spare that is like `model`, a spec under a fixed name, and resolves to its name. `own` is called
 * first, so that the cluster always belongs to someone.
 */
export function takeSpare(
  session: Session,
  model: ClusterSpec,
  own: (name: string) => Promise<void>,
  ctx: Context,
): Promise<string | undefined> {
  return withSpares(session, model, ctx, async (plane, [spare], _, within) => {
    if (!spare) return undefined;
    await own(spare.metadata.name);
    await annotateCluster(plane.client, spare, () => ({ [OURS.spare]: null }), within);
    return spare.metadata.name;
  });
}

/** Stores Clusters until there are `count` spares like `model`. Their machines come while nobody waits. */
export async function addSpares(
  session: Session,
  model: ClusterSpec,
  count: number,
  another: () => Promise<ClusterSpec>,
  ctx: Context,
): Promise<void> {
  await withSpares(session, model, ctx, async (_, spares, mark, within) => {
    for (let present = spares.length; present < count; present++)
      await up(session, { ...(await another()), annotations: { [OURS.spare]: mark }, waitMs: 0 }, within);
  });
}

/** For one process at a time. Spares that have failed or expired are deleted first, whatever they are like. */
function withSpares<T>(
  session: Session,
  model: ClusterSpec,
  outer: Context,
  work: (plane: Plane, spares: Cluster[], mark: string, ctx: Context) => Promise<T>,
): Promise<T | undefined> {
  const look = async (plane: Plane, ctx: Context): Promise<T> => {
    const [objects, mark] = await Promise.all([
      listObjects(plane.client, ctx),
      optionsDigest(plane.engine, model, ctx),
    ]);
    const spares: Cluster[] = [];
    for (const cluster of ofKind(objects, CLUSTERS)) {
      const its = cluster.metadata.annotations?.[OURS.spare];
      if (its === undefined || isDeleting(cluster)) continue;
      const { state } = clusterView(objects, cluster);
      if (state === "Failed" || isOlderThan(LIFETIME_MS, cluster, ctx.clock.now()))
        await deleteCluster(plane, cluster, 0, ctx);
      else if (its === mark && state !== "Paused") spares.push(cluster);
    }
    const age = ({ metadata }: Cluster): string => metadata.creationTimestamp ?? "";
    return work(
      plane,
      spares.toSorted((a, b) => age(a).localeCompare(age(b))),
      mark,
      ctx,
    );
  };
  return withPlane(session, "start", outer, async (plane, ctx) =>
    plane ? withLock(join(session.home, "spares"), (within) => look(plane, within), ctx) : undefined,
  );
}
