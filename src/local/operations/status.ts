import { CLUSTERS } from "../../api/core.js";
import type { Context } from "../../base/context.js";
import { ofKind } from "../../base/objects.js";
import { readingPlane } from "../plane/resume.js";
import type { Session } from "../host/session.js";
import { listAll, requireCluster, WATCHED, type ClusterName, type Snapshot } from "../view/objects.js";
import { clusterView, type ClusterView } from "../view/cluster.js";

function snapshotOf(session: Session, ctx: Context): Promise<Snapshot> {
  // For one look, a TLS handshake for each kind would take longer than their turns on two connections.
  return readingPlane(session, async (plane) => (plane ? listAll(plane.client, WATCHED, ctx, 2) : []), ctx);
}

export async function listViews(session: Session, ctx: Context): Promise<ClusterView[]> {
  const snapshot = await snapshotOf(session, ctx);
  return ofKind(snapshot, CLUSTERS).map((cluster) => clusterView(snapshot, cluster));
}

export async function viewOf(session: Session, name: ClusterName, ctx: Context): Promise<ClusterView> {
  const snapshot = await snapshotOf(session, ctx);
  return clusterView(snapshot, requireCluster(ofKind(snapshot, CLUSTERS), name));
}
