import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { kubeconfigFor, type Kubeconfig } from "../../kube/kubeconfig.js";
import { readingPlane } from "../plane/resume.js";
import { connectEngine } from "../host/engine.js";
import { adminAccess, readState } from "../host/state.js";
import type { Session } from "../host/session.js";
import { hostAccess, internalAccess } from "../plane/access.js";
import { listClusters, noSuchCluster, requireCluster, type ClusterName } from "../view/objects.js";

/** `internal` gives the address on the engine's network, for other containers, and not the published port. */
export function clusterKubeconfig(
  session: Session,
  name: ClusterName,
  internal: boolean,
  ctx: Context,
): Promise<Kubeconfig> {
  return readingPlane(
    session,
    async (plane) => {
      if (!plane) throw noSuchCluster([], name);
      const cluster = requireCluster(await listClusters(plane, ctx), name);
      const access = internal
        ? await internalAccess(plane, cluster, ctx)
        : await hostAccess(plane, (await connectEngine(session, ctx)).runtime, cluster, ctx);
      return kubeconfigFor(`capd-${name.name}`, access);
    },
    ctx,
  );
}

export async function planeKubeconfig(session: Session, internal: boolean): Promise<Kubeconfig> {
  const state = await readState(session.home);
  const access = state && adminAccess(state, { internal });
  if (access) return kubeconfigFor("capd.management", access);
  throw new CapdError("NotFound", "there is no management plane", {
    remedy: "Start one with `capd up --plane-only`.",
  });
}
