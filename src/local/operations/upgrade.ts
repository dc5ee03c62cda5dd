import coerce from "semver/functions/coerce.js";
import { CLUSTERS, CONTROL_PLANES, type Cluster, type WorkerGroup } from "../../api/core.js";
import { kindIn } from "../../api/kinds.js";
import { machineSettings, poolSettings } from "../../api/settings.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { resourceOf, type KubeObject } from "../../base/objects.js";
import { KubeClient } from "../../kube/client.js";
import { nodeImage } from "../../node/spec.js";
import { storedShape } from "../spec/groups/shape.js";
import { unpinned } from "../spec/topology.js";
import { explainingPlane } from "../plane/connect.js";
import type { Session } from "../host/session.js";
import { changeCluster, needsManifests, openCluster } from "../plane/change.js";
import { addedName, controlPlaneOf, groupsOf, infraPoolOf } from "../view/groups.js";
import { fetchNodeImages } from "../wait/images.js";
import { checkVersion } from "../spec/defaults.js";
import { settle } from "../wait/settle.js";
import { listObjects, type ClusterName, type PlaneObjects } from "../view/objects.js";
import type { ClusterView } from "../view/cluster.js";

export interface UpgradeRequest extends ClusterName {
  version: string;
  /** For both halves together. */
  waitMs: number;
}

/** Rolls the control plane, then the workers. After any failure or abort, calling it again goes on from there. */
export async function upgrade(
  session: Session,
  request: UpgradeRequest,
  ctx: Context,
): Promise<ClusterView[]> {
  const version = checkVersion(request.version);
  using opened = await openCluster(session, request, ctx);
  const { plane, engine, cluster } = opened;
  const { client } = plane;
  const objects = await explainingPlane(listObjects(client, ctx));
  const { topology } = cluster.spec ?? {};
  const present = topology?.version ?? controlPlaneOf(objects, cluster)?.spec.version;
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

  const deadline = ctx.clock.now() + request.waitMs;
  const roll = async (what: string, change: Parameters<typeof changeCluster>[2]): Promise<ClusterView[]> => {
    session.progress.phase(`Upgrading ${what} to ${version}`);
    await explainingPlane(changeCluster(client, cluster, change, ctx));
    const waitMs = request.waitMs && Math.max(1, deadline - ctx.clock.now());
    return (await settle(session, opened, [cluster], waitMs, ctx)).map(({ view }) => view);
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
}

/** kubeadm takes one minor version at a time, and forward only. */
export function checkStep(from: string, to: string): void {
  const [present, next] = [coerce(from), coerce(to)];
  // Cluster API's own webhooks refuse what is no version.
  if (!present || !next) return;
  if (next.compare(present) < 0) {
    throw new CapdError(
      "InvalidInput",
      `${to} is older than the cluster's ${from}, and Kubernetes cannot be downgraded`,
      {
        remedy: `Create another cluster, with \`capd up NAME --version ${to}\`.`,
      },
    );
  }
  if (next.major === present.major && next.minor <= present.minor + 1) return;
  throw new CapdError("InvalidInput", `${to} is more than one minor version after the cluster's ${from}`, {
    remedy: `Upgrade to a version of v${present.major}.${present.minor + 1} first.`,
  });
}

function refusePinnedGroup(group: WorkerGroup): void {
  const image = storedShape(group)?.settings.customImage;
  if (!image) return;
  throw new CapdError("InvalidInput", `the group ${addedName(group)} has the customImage ${image}`, {
    remedy: "Take it away with `capd scale --group GROUP --remove`, and add it again after the upgrade.",
  });
}

/** With a customImage, machines would be rolled to the new version in name alone. */
async function refusePinnedImages(
  client: KubeClient,
  objects: PlaneObjects,
  cluster: Cluster,
  ctx: Context,
): Promise<void> {
  const groups = groupsOf(objects, cluster);
  const refuse = ({ kind, metadata }: KubeObject, image: string | undefined): void => {
    if (image) throw needsManifests(cluster, `has the customImage ${image} in the ${kind} ${metadata.name}`);
  };
  for (const pool of groups.flatMap((group) => infraPoolOf(objects, group) ?? []))
    refuse(pool, poolSettings(pool.spec).customImage);
  const references = [
    controlPlaneOf(objects, cluster)?.spec.machineTemplate?.spec?.infrastructureRef,
    ...groups.map(({ spec }) => spec.template?.spec?.infrastructureRef),
  ];
  for (const reference of references) {
    const kind = kindIn("machineTemplates", reference);
    const template =
      reference && kind && (await client.get(kind, { ...cluster.metadata, name: reference.name }, ctx));
    if (template) refuse(template, machineSettings(template.spec?.template.spec).customImage);
  }
}
