/** The one way to the management plane. */
import { isStopped } from "../../api/cluster-facts.js";
import type { Cluster } from "../../api/core.js";
import type { Context } from "../../base/context.js";
import { CapdError, hasCode } from "../../base/errors.js";
import type { Access } from "../../kube/kubeconfig.js";
import { connectEngine, type Engine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { planeDown, readState, type PlaneState } from "../host/state.js";
import { DEFAULT_NAME } from "../spec/defaults.js";
import type { PlaneSpec } from "../spec/types.js";
import { noSuchCluster, requireCluster, type Choice, type ClusterName } from "../view/find-cluster.js";
import { listClusters } from "../view/objects.js";
import { hostAccess } from "./access.js";
import { connectPlane, type Plane, type PlaneApi } from "./connect.js";
import { ensurePlane } from "./ensure.js";
import { keepingPlane } from "./keep.js";
import { Parts } from "./parts.js";
import { resumePlane } from "./resume.js";

type Mode = "as-is" | "repair" | "start" | (PlaneSpec & { engine: Engine });
type Work<Opened, T> = (plane: Opened, ctx: Context) => Promise<T>;

/**
 * Runs `work` on the plane of CAPD_HOME. With none there are no clusters, and `work` is given none. If the plane stops
 * answering, the error says so. `mode` is what may be done to it first:
 * - `as-is`: nothing, and the engine is left alone.
 * - `repair`: what has ended is started if it can be, since objects that no controller tends would tell of the past.
 *   A plane that `capd stop` stopped is refused.
 * - `start`: whatever is stopped is started, and kept running for as long as the work takes.
 * - A spec: the same, after the plane has been made or brought up to date. With `without`, nothing is kept running.
 */
export function withPlane<T>(
  session: Session,
  mode: "as-is" | "repair",
  ctx: Context,
  work: Work<PlaneApi | undefined, T>,
): Promise<T>;
export function withPlane<T>(
  session: Session,
  mode: "start",
  ctx: Context,
  work: Work<Plane | undefined, T>,
): Promise<T>;
export function withPlane<T>(
  session: Session,
  mode: PlaneSpec & { engine: Engine },
  ctx: Context,
  work: Work<Plane, T>,
): Promise<T>;
export async function withPlane<T>(
  session: Session,
  mode: Mode,
  ctx: Context,
  given: Work<never, T>,
): Promise<T> {
  const work = given as Work<PlaneApi | undefined, T>;
  const { state, engine } = await prepare(session, mode, ctx);
  if (!state) return work(undefined, ctx);
  using api = connectPlane(state);
  try {
    if (!engine) return await work(api, ctx);
    const plane = { ...api, session, engine, parts: new Parts(engine.runtime, state.id, session.env) };
    if (typeof mode === "object" && mode.without) return await work(plane, ctx);
    return await keepingPlane(plane, (within) => work(plane, within), ctx);
  } catch (error) {
    if (!hasCode(error, "ApiUnavailable") || !api.client.transport.hasThrown(error)) throw error;
    throw planeDown(`the management plane is down: ${error.message}`);
  }
}

async function prepare(
  session: Session,
  mode: Mode,
  ctx: Context,
): Promise<{ state?: PlaneState; engine?: Engine }> {
  if (typeof mode === "object")
    return { state: await ensurePlane(session, mode.engine, mode, ctx), engine: mode.engine };
  const state = await readState(session.home);
  if (mode === "as-is") return state?.apiServer ? { state } : {};
  if (!state?.used) return {};
  const resume = async (): Promise<{ state: PlaneState; engine: Engine }> => {
    const engine = await connectEngine(session, ctx);
    return { state: await resumePlane(session, engine, state, ctx), engine };
  };
  if (mode === "start") return resume();
  if (state.stopped)
    throw new CapdError("PlaneFailed", "the management plane is stopped", {
      remedy: "Start it with `capd start --all`.",
    });
  try {
    return { state: state.removing ? state : (await resume()).state };
  } catch (error) {
    ctx.signal.throwIfAborted();
    ctx.log.warn({ err: error }, "cannot look after the management plane");
    return { state };
  }
}

/** For a command that changes clusters. */
export function withClusters<T>(
  session: Session,
  choice: Choice,
  ctx: Context,
  work: (plane: Plane, clusters: Cluster[], ctx: Context) => Promise<T>,
): Promise<T> {
  const choose: Work<Plane | undefined, T> = async (plane, within) => {
    if (!plane) throw noSuchCluster([], choice === "all" ? { name: DEFAULT_NAME } : choice);
    const all = await listClusters(plane, within);
    return work(plane, choice === "all" ? all : [requireCluster(all, choice)], within);
  };
  return withPlane(session, "start", ctx, choose);
}

/** The same for one cluster, which must not be stopped. */
export function withRunningCluster<T>(
  session: Session,
  name: ClusterName,
  ctx: Context,
  work: (plane: Plane, cluster: Cluster, ctx: Context) => Promise<T>,
): Promise<T> {
  const check = (plane: Plane, clusters: Cluster[], within: Context): Promise<T> => {
    const cluster = requireCluster(clusters, name);
    if (!isStopped(cluster)) return work(plane, cluster, within);
    throw new CapdError("ClusterFailed", `the cluster ${name.name} is stopped`, {
      remedy: `Start it first, with \`capd start ${name.name}\`.`,
    });
  };
  return withClusters(session, name, ctx, check);
}

/** For a command that only looks at a cluster. The engine is asked only if `work` wants the way in from this host. */
export function lookAtCluster<T>(
  session: Session,
  name: ClusterName,
  ctx: Context,
  work: (
    plane: PlaneApi,
    cluster: Cluster,
    reach: (latest: Cluster, ctx: Context) => Promise<Access>,
  ) => Promise<T>,
): Promise<T> {
  const find = async (plane?: PlaneApi): Promise<T> => {
    if (!plane) throw noSuchCluster([], name);
    const reach = async (latest: Cluster, within: Context): Promise<Access> =>
      hostAccess({ ...plane, engine: await connectEngine(session, within) }, latest, within);
    return work(plane, requireCluster(await listClusters(plane, ctx), name), reach);
  };
  return withPlane(session, "repair", ctx, find);
}
