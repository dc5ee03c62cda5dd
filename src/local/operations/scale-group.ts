import { CLUSTERS } from "../../api/core.js";
import type { Context } from "../../base/context.js";
import { ofKind } from "../../base/objects.js";
import { openCluster } from "../plane/change.js";
import { requireCluster, listObjects, type ClusterName } from "../view/objects.js";
import { clusterView, type ClusterView } from "../view/cluster.js";
import { explainingPlane } from "../plane/connect.js";
import { keepingPlane } from "../plane/keep.js";
import type { Session } from "../host/session.js";
import { changeGroup, removeGroup } from "../features/groups/change.js";
import { parseShapeFlags, type ShapeFlags } from "../spec/groups/flags.js";
import { waitForGroup } from "../wait/group.js";

export interface GroupRequest extends ClusterName, ShapeFlags {
  group: string;
  replicas?: number;
  pool?: boolean;
  remove?: boolean;
  /** Zero does not wait. */
  waitMs: number;
}

/** Adds, changes or removes one group, and waits for that group alone. */
export async function scaleGroup(
  session: Session,
  request: GroupRequest,
  ctx: Context,
): Promise<ClusterView> {
  const { group: name, replicas, pool, remove, waitMs } = request;
  const change = { group: name, replicas, pool, shape: parseShapeFlags(request) };
  using opened = await openCluster(session, request, ctx);
  const { plane, engine, cluster } = opened;
  const { client } = plane;
  const work = async (): Promise<ClusterView> => {
    session.progress.phase(`${remove ? "Removing" : "Scaling"} the group ${name}`);
    const group = await (remove
      ? removeGroup(client, cluster, name, ctx)
      : changeGroup(client, cluster, change, engine.info, ctx));
    if (waitMs > 0) {
      const goal = { cluster, group, until: remove ? "gone" : "settled", timeoutMs: waitMs } as const;
      return keepingPlane(
        session,
        opened,
        (within) => waitForGroup(client, goal, session.progress, within),
        ctx,
      );
    }
    const objects = await listObjects(client, ctx);
    return clusterView(objects, requireCluster(ofKind(objects, CLUSTERS), cluster.metadata));
  };
  return await explainingPlane(work());
}
