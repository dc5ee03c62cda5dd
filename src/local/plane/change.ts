import { isStopped } from "../../api/cluster-facts.js";
import { CLUSTERS, type Cluster } from "../../api/core.js";
import { eventually } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import { KubeClient } from "../../kube/client.js";
import { explainingPlane, type Plane } from "./connect.js";
import { connectEngine, type Engine } from "../host/engine.js";
import { resumePlane } from "./resume.js";
import { readState } from "../host/state.js";
import type { Session } from "../host/session.js";
import {
  listClusters,
  noSuchCluster,
  requireCluster,
  listObjects,
  type ClusterName,
  type PlaneObjects,
} from "../view/objects.js";
import { DEFAULT_NAME } from "../spec/defaults.js";

/** A plane that runs, and the engine that it is on. */
export interface Held {
  plane: Plane;
  engine: Engine;
}

export type Choice = ClusterName | "all";

/** Starts what is stopped of the plane, for a command that changes its clusters. */
export async function openClusters(
  session: Session,
  choice: Choice,
  ctx: Context,
): Promise<Held & Disposable & { clusters: Cluster[] }> {
  const state = await readState(session.home);
  if (!state?.used) throw noSuchCluster([], choice === "all" ? { name: DEFAULT_NAME } : choice);
  const engine = await connectEngine(session, ctx);
  const plane = await resumePlane(session, engine, state, ctx);
  const close = (): void => plane[Symbol.dispose]();
  try {
    const all = await explainingPlane(listClusters(plane, ctx));
    const clusters = choice === "all" ? all : [requireCluster(all, choice)];
    return { plane, engine, clusters, [Symbol.dispose]: close };
  } catch (error) {
    close();
    throw error;
  }
}

/** The same for one cluster, which has to be running. */
export async function openCluster(
  session: Session,
  name: ClusterName,
  ctx: Context,
): Promise<Held & Disposable & { cluster: Cluster }> {
  const opened = await openClusters(session, name, ctx);
  const cluster = requireCluster(opened.clusters, name);
  if (!isStopped(cluster)) return { ...opened, cluster };
  opened[Symbol.dispose]();
  throw new CapdError("ClusterFailed", `the cluster ${name.name} is stopped`, {
    remedy: `Start it first, with \`capd start ${name.name}\`.`,
  });
}

/** Runs `change` on the cluster's objects as they now are, and again if it meets someone else's write. */
export async function changeCluster(
  client: KubeClient,
  cluster: Cluster,
  change: (latest: Cluster, objects: PlaneObjects) => Promise<unknown>,
  ctx: Context,
): Promise<void> {
  await withLatest(client, cluster, change, ctx);
}

/** The same, for a change whose result is wanted. */
export function withLatest<T>(
  client: KubeClient,
  { metadata }: Cluster,
  change: (latest: Cluster, objects: PlaneObjects) => Promise<T>,
  ctx: Context,
): Promise<T> {
  const attempt = async (): Promise<T> => {
    const objects = await listObjects(client, ctx);
    return change(requireCluster(ofKind(objects, CLUSTERS), metadata), objects);
  };
  // Controllers write to these objects all the time, and after a restart their webhooks take a moment.
  return eventually(attempt, { codes: ["Conflict", "ApiUnavailable"], timeoutMs: 30_000 }, ctx);
}

export function needsManifests({ metadata }: Cluster, what: string): CapdError {
  return new CapdError("InvalidInput", `the cluster ${metadata.name} ${what}`, {
    remedy: "Change its manifests and run `capd up -f` again.",
  });
}
