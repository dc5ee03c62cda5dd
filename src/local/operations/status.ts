import { CLUSTERS } from "../../api/core.js";
import type { Context } from "../../base/context.js";
import { ofKind } from "../../base/objects.js";
import { readingPlane } from "../plane/resume.js";
import type { Session } from "../host/session.js";
import { listAll, requireCluster, WATCHED, type ClusterName, type PlaneObjects } from "../view/objects.js";
import { clusterView, type ClusterView } from "../view/cluster.js";

function objectsIn(session: Session, ctx: Context): Promise<PlaneObjects> {
  // For one look, a TLS handshake for each kind would take longer than their turns on two connections.
  return readingPlane(session, async (plane) => (plane ? listAll(plane.client, WATCHED, ctx, 2) : []), ctx);
}

export async function listViews(session: Session, ctx: Context): Promise<ClusterView[]> {
  const objects = await objectsIn(session, ctx);
  return ofKind(objects, CLUSTERS).map((cluster) => clusterView(objects, cluster));
}

export async function viewOf(session: Session, name: ClusterName, ctx: Context): Promise<ClusterView> {
  const objects = await objectsIn(session, ctx);
  return clusterView(objects, requireCluster(ofKind(objects, CLUSTERS), name));
}
