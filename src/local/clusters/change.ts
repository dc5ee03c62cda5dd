import { CLUSTERS, type Cluster } from "../../api/core.js";
import { eventually } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import { KubeClient } from "../../kube/client.js";
import { explainingPlane, type Plane } from "../plane/connect.js";
import { connectEngine, type Engine } from "../plane/engine.js";
import { resumePlane } from "../plane/ensure.js";
import { readState } from "../plane/state.js";
import type { Session } from "../session.js";
import {
  listClusters,
  noSuchCluster,
  requireCluster,
  takeSnapshot,
  type ClusterName,
  type Snapshot,
} from "./snapshot.js";

/** The plane and engine that hold an existing cluster. */
export interface Opened extends Disposable {
  plane: Plane;
  engine: Engine;
  cluster: Cluster;
}

/** Starts what is stopped of the plane, for a command that changes one of its clusters. */
export async function openCluster(session: Session, name: ClusterName, ctx: Context): Promise<Opened> {
  const state = await readState(session.home);
  if (!state?.used) throw noSuchCluster([], name);
  const engine = await connectEngine(session, ctx);
  const plane = await resumePlane(session, engine, state, ctx);
  const close = (): void => plane[Symbol.dispose]();
  try {
    const cluster = requireCluster(await explainingPlane(listClusters(plane, ctx)), name);
    return { plane, engine, cluster, [Symbol.dispose]: close };
  } catch (error) {
    close();
    throw error;
  }
}

/** Runs `change` on the cluster's objects as they now are, and again if it meets someone else's write. */
export function changeCluster(
  client: KubeClient,
  { metadata }: Cluster,
  change: (latest: Cluster, snapshot: Snapshot) => Promise<unknown>,
  ctx: Context,
): Promise<void> {
  const attempt = async (): Promise<void> => {
    const snapshot = await takeSnapshot(client, ctx);
    await change(requireCluster(ofKind(snapshot, CLUSTERS), metadata), snapshot);
  };
  // Controllers write to these objects all the time, and after a restart their webhooks take a moment.
  return eventually(attempt, { codes: ["Conflict", "ApiUnavailable"], timeoutMs: 30_000 }, ctx);
}

export function needsManifests({ metadata }: Cluster, what: string): CapdError {
  return new CapdError("InvalidInput", `the cluster ${metadata.name} ${what}`, {
    remedy: "Change its manifests and run `capd up -f` again.",
  });
}
