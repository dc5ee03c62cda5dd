import { isControlPlane, updatesInPlace } from "../../api/cluster-facts.js";
import { CLUSTERS, CONTROL_PLANES, type Cluster, type WorkerGroup } from "../../api/core.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { resourceOf } from "../../base/objects.js";
import { nodeImage } from "../../node/spec.js";
import { fetchNodeImages } from "../features/application/node-images.js";
import { checkStep, refusePinnedGroup, refusePinnedImages, unpinned } from "../features/upgrade/checks.js";
import { enableInPlace, setInPlace, warnOfRolled } from "../features/upgrade/in-place.js";
import type { Session } from "../host/session.js";
import { changeCluster, needsManifests } from "../plane/change.js";
import { withRunningCluster } from "../plane/open.js";
import { checkVersion } from "../spec/defaults.js";
import type { ClusterView } from "../view/cluster.js";
import type { ClusterName } from "../view/find-cluster.js";
import { addedName, controlPlaneOf, desiredVersionOf, groupsOf, machinesOf } from "../view/groups.js";
import { listObjects } from "../view/objects.js";
import { settleOne } from "../wait/settle.js";
import { warnOfHost } from "./doctor.js";

export interface UpgradeRequest extends ClusterName {
  version: string;
  /** Whether its machines are updated in place, now and later. Absent leaves that as it is. */
  inPlace?: boolean;
  /** For both halves together. */
  waitMs: number;
}

/** Rolls the control plane, then the workers. After any failure or abort, calling it again goes on from there. */
export async function upgrade(
  session: Session,
  request: UpgradeRequest,
  outer: Context,
): Promise<ClusterView[]> {
  const version = checkVersion(request.version);
  return withRunningCluster(session, request, outer, async (plane, cluster, ctx) => {
    const { client, engine } = plane;
    const objects = await listObjects(client, ctx);
    const { topology } = cluster.spec ?? {};
    const present = desiredVersionOf(objects, cluster);
    if (!present) throw needsManifests(cluster, "has neither a topology nor a KubeadmControlPlane");
    checkStep(present, version);
    const apart = groupsOf(objects, cluster).filter(addedName);
    if ((!topology || apart.length > 0) && request.waitMs === 0) {
      throw new CapdError(
        "Usage",
        `the cluster ${request.name} has ${topology ? "groups outside its topology" : "no topology"}, so capd itself has to start its workers' turn`,
        {
          remedy: "Leave out --wait 0.",
        },
      );
    }
    if (!topology) await refusePinnedImages(client, objects, cluster, ctx);
    else apart.forEach(refusePinnedGroup);
    const freed = (latest: Cluster): object =>
      latest.spec?.topology?.version === version ? {} : unpinned(latest);
    // For its refusal, which is to come before anything is fetched.
    freed(cluster);
    // A class of the user's may name images of its own.
    if (!topology || topology.classRef.name.startsWith("capd-"))
      await fetchNodeImages(session, engine, [nodeImage(version)], ctx);

    const inPlace = request.inPlace ?? updatesInPlace(cluster);
    if (inPlace) await enableInPlace(plane, ctx);
    await setInPlace(client, cluster, inPlace, ctx);
    // A rollout makes each new machine before it removes an old one.
    const size = { controlPlanes: machinesOf(objects, cluster).filter(isControlPlane).length + 1 };
    if (!inPlace) await warnOfHost(session, engine, size, request.name, ctx, { growing: true });

    const deadline = ctx.clock.now() + request.waitMs;
    const roll = async (
      what: string,
      change: Parameters<typeof changeCluster>[2],
    ): Promise<ClusterView[]> => {
      session.progress.phase(`Upgrading ${what} to ${version}`);
      const began = ctx.clock.now();
      await changeCluster(client, cluster, change, ctx);
      const waitMs = request.waitMs && Math.max(1, deadline - ctx.clock.now());
      const views = await settleOne(plane, cluster, waitMs, ctx);
      if (inPlace) await warnOfRolled(client, cluster, began, ctx);
      return views;
    };
    const rollGroups = (what: string, due: (group: WorkerGroup) => unknown): Promise<ClusterView[]> => {
      const patch = { spec: { template: { spec: { version } } } };
      return roll(what, (latest, objects) =>
        allSettled(
          groupsOf(objects, latest)
            .filter(due)
            .map((group) => client.patch(resourceOf(group), group, patch, ctx)),
        ),
      );
    };
    if (topology) {
      const views = await roll(request.name, (latest) =>
        client.patch(CLUSTERS, latest, { spec: { topology: { ...freed(latest), version } } }, ctx),
      );
      return apart.length > 0 ? rollGroups("the added groups", addedName) : views;
    }
    await roll("the control plane", async (latest, objects) => {
      const controlPlane = controlPlaneOf(objects, latest);
      return controlPlane && client.patch(CONTROL_PLANES, controlPlane, { spec: { version } }, ctx);
    });
    return rollGroups("the workers", () => true);
  });
}
