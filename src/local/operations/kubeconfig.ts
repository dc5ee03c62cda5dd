import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { kubeconfigFor, type Access, type Kubeconfig } from "../../kube/kubeconfig.js";
import type { ContainerRuntime } from "../../runtime/types.js";
import { NETWORK } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { adminAccess, planeDown } from "../host/state.js";
import { containersOf, hostAccess, internalAccess } from "../plane/access.js";
import { lookAtCluster, withPlane, withRunningCluster } from "../plane/open.js";
import { readView, type ClusterView } from "../view/cluster.js";
import type { ClusterName } from "../view/find-cluster.js";

/** `internal` gives the address on the engine's network, for other containers, and not the published port. */
export function clusterKubeconfig(
  session: Session,
  name: ClusterName,
  internal: boolean,
  ctx: Context,
): Promise<Kubeconfig> {
  return lookAtCluster(session, name, ctx, async (plane, cluster, reach) =>
    kubeconfigFor(
      `capd-${name.name}`,
      await (internal ? internalAccess(plane, cluster, ctx) : reach(cluster, ctx)),
    ),
  );
}

export async function planeKubeconfig(
  session: Session,
  internal: boolean,
  ctx: Context,
): Promise<Kubeconfig> {
  const state = await withPlane(session, "as-is", ctx, async (plane) => plane?.state);
  const access = state && adminAccess(state, { internal });
  if (access) return kubeconfigFor("capd.management", access);
  throw new CapdError("NotFound", "there is no management plane", {
    remedy: "Start one with `capd up --plane-only`.",
  });
}

/** The ways into one API server: from this host, and from the engine's network. */
export interface Ways {
  access: Access;
  internal: Access;
}

export async function planeWays(session: Session, ctx: Context): Promise<Ways> {
  const state = await withPlane(session, "as-is", ctx, async (plane) => plane?.state);
  const [access, internal] = [false, true].map((within) => state && adminAccess(state, { internal: within }));
  if (!access || !internal) throw planeDown("the management plane was removed meanwhile");
  return { access, internal };
}

/** What the library keeps of a cluster that runs. */
export interface ClusterWays extends Ways {
  view: ClusterView;
  network: string;
  runtime: ContainerRuntime;
}

export function clusterWays(session: Session, request: ClusterName, outer: Context): Promise<ClusterWays> {
  return withRunningCluster(session, request, outer, async (plane, cluster, ctx) => ({
    access: await hostAccess(plane, cluster, ctx),
    internal: await internalAccess(plane, cluster, ctx),
    view: await readView(plane.client, cluster.metadata, ctx),
    network: (await containersOf(plane, cluster, ctx))[0]?.networks[0] ?? NETWORK,
    runtime: plane.engine.runtime,
  }));
}
