import { CLUSTERS } from "../../api/core.js";
import type { Context } from "../../base/context.js";
import { ofKind } from "../../base/objects.js";
import type { Session } from "../host/session.js";
import { withPlane } from "../plane/open.js";
import { clusterView, namedView, type ClusterView } from "../view/cluster.js";
import type { ClusterName } from "../view/find-cluster.js";
import { listAll, WATCHED, type PlaneObjects } from "../view/objects.js";

function objectsIn(session: Session, ctx: Context): Promise<PlaneObjects> {
  // For one look, a TLS handshake for each kind would take longer than their turns on two connections.
  return withPlane(session, "repair", ctx, async (plane) =>
    plane ? listAll(plane.client, WATCHED, ctx, 2) : [],
  );
}

export async function listViews(session: Session, ctx: Context): Promise<ClusterView[]> {
  const objects = await objectsIn(session, ctx);
  return ofKind(objects, CLUSTERS).map((cluster) => clusterView(objects, cluster));
}

export async function viewOf(session: Session, name: ClusterName, ctx: Context): Promise<ClusterView> {
  return namedView(await objectsIn(session, ctx), name);
}
