import { CLUSTERS, type Cluster } from "../../api/core.js";
import type { Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import { KubeClient } from "../../kube/client.js";
import { connectionTo, type Access } from "../../kube/kubeconfig.js";
import { hostAccess, internalAccess } from "../plane/access.js";
import { openCluster, type Held } from "../plane/change.js";
import { requireCluster, listObjects, type ClusterName } from "../view/objects.js";
import { clusterView } from "../view/cluster.js";
import type { GroupView } from "../view/group.js";
import { explainingPlane, planeDown } from "../plane/connect.js";
import { adminAccess } from "../host/state.js";
import type { Session } from "../host/session.js";
import { checkBinary, superviseBinary, type Supervised } from "../features/autoscaler/binary.js";
import { ensureAutoscaler, tendAutoscaler } from "../features/autoscaler/container.js";
import { revokeWorkload, withToken } from "../features/autoscaler/credentials.js";
import { asBinary, binaryRuns, hasBinary, writeKubeconfigs } from "../features/autoscaler/files.js";
import { autoscalerFlags, parseFlags, type Sides } from "../features/autoscaler/flags.js";
import { partsOf, removeAutoscaler } from "../features/autoscaler/hooks.js";
import { ensureAutoscalerImage } from "../features/autoscaler/image.js";
import { planBounds, type BoundsRequest } from "../features/autoscaler/plan.js";
import { prepareAutoscaler, releaseGroups } from "../features/autoscaler/prepare.js";

export interface AutoscaleRequest extends ClusterName, BoundsRequest {
  /** Each `NAME=VALUE`, for the autoscaler itself. */
  flags: readonly string[];
}

/** `-o json` prints it. */
export interface Autoscaling {
  groups: GroupView[];
  /** The container that runs the autoscaler, and its image. */
  container?: string;
  image?: string;
  /** For an autoscaler on this host: the paths of its kubeconfigs, and its arguments. */
  kubeconfigs?: Sides<string>;
  flags?: string[];
}

type Opened = Held & { cluster: Cluster };

/** Runs the published autoscaler, or `image`. Beside a running `--binary` it only changes the groups. */
export async function autoscale(
  session: Session,
  request: AutoscaleRequest & { image?: string },
  ctx: Context,
): Promise<Autoscaling> {
  const flags = parseFlags(request.flags);
  using opened = await openCluster(session, request, ctx);
  const { plane, engine, cluster } = opened;
  if (await hasBinary(session.home, cluster.metadata)) {
    if (request.image !== undefined || flags.length > 0) throw binaryRuns(request);
    await prepare(session, opened, request, ctx);
    return await groupsNow(opened, ctx);
  }
  const objects = await explainingPlane(listObjects(plane.client, ctx));
  // A wrong call should not have to wait for a pull.
  planBounds(objects, cluster, request);
  const { version } = clusterView(objects, cluster);
  const image = await ensureAutoscalerImage(session, engine, { image: request.image, version }, ctx);
  const { management, workload } = await prepare(session, opened, request, ctx);
  const access = {
    management: withToken(planeAccess(opened, true), management.token ?? ""),
    workload: withToken(await internalAccess(plane, cluster, ctx), workload.token ?? ""),
  };
  session.progress.phase("Starting the autoscaler");
  const container = await ensureAutoscaler(partsOf(opened), cluster, { image, access, flags }, ctx);
  return { ...(await groupsNow(opened, ctx)), container, image };
}

/** Makes all ready for an autoscaler that the user starts on this host. The container gives way to it. */
export async function autoscaleOnHost(
  session: Session,
  request: AutoscaleRequest,
  ctx: Context,
): Promise<Autoscaling & { cluster: ClusterName; flags: string[] }> {
  const flags = parseFlags(request.flags);
  using opened = await openCluster(session, request, ctx);
  const { name, namespace } = opened.cluster.metadata;
  const cluster = { name, namespace };
  if (await hasBinary(session.home, cluster)) throw binaryRuns(cluster);
  const kubeconfigs = await writeKubeconfigs(
    session.home,
    cluster,
    await prepare(session, opened, request, ctx),
  );
  await tendAutoscaler(partsOf(opened), cluster, "remove", ctx);
  const args = autoscalerFlags(opened.cluster, kubeconfigs, flags);
  return { cluster, ...(await groupsNow(opened, ctx)), kubeconfigs, flags: args };
}

/** The same with the user's build. It resolves to a function that runs that until its context ends. */
export async function autoscaleWithBinary(
  session: Session,
  request: AutoscaleRequest & { binary: string },
  ctx: Context,
): Promise<(terminal: Pick<Supervised, "output" | "announce">, ctx: Context) => Promise<void>> {
  const path = await checkBinary(request.binary);
  const { cluster, flags: args } = await autoscaleOnHost(session, request, ctx);
  return (terminal, within) =>
    asBinary(
      session.home,
      cluster,
      (held) => superviseBinary({ ...terminal, path, args, env: session.env }, held),
      within,
    );
}

/** See `releaseGroups`. The autoscaler and its credentials go with its last group. */
export async function release(
  session: Session,
  request: ClusterName & { groups: readonly string[]; karpenter?: boolean },
  ctx: Context,
): Promise<Autoscaling> {
  using opened = await openCluster(session, request, ctx);
  const { plane, engine, cluster } = opened;
  if (!(await explainingPlane(releaseGroups(plane.client, cluster, request, ctx)))) {
    await removeAutoscaler(session.home, opened, cluster.metadata, ctx);
    const access = await hostAccess(plane, engine.runtime, cluster, ctx).catch(ignoring("NotFound"));
    using workload = access && new KubeClient(connectionTo(access));
    if (workload) await revokeWorkload(workload, ctx).catch(explainingWorkload(cluster));
  }
  return await groupsNow(opened, ctx);
}

/** Resolves to the autoscaler's ways in from this host. */
async function prepare(
  session: Session,
  opened: Opened,
  request: BoundsRequest,
  ctx: Context,
): Promise<Sides<Access>> {
  const { plane, engine, cluster } = opened;
  session.progress.phase("Preparing the groups and the credentials");
  const access = await explainingPlane(hostAccess(plane, engine.runtime, cluster, ctx));
  using workload = new KubeClient(connectionTo(access));
  await workload.transport.text({ method: "GET", path: "/version" }, ctx).catch(explainingWorkload(cluster));
  const tokens = await explainingPlane(
    prepareAutoscaler({ management: plane.client, workload }, cluster, request, ctx),
  );
  return {
    management: withToken(planeAccess(opened, false), tokens.management),
    workload: withToken(access, tokens.workload),
  };
}

function explainingWorkload({ metadata: { name } }: Cluster): (error: unknown) => never {
  return (error) => {
    if (!hasCode(error, "ApiUnavailable")) throw error;
    throw new CapdError("ClusterFailed", `the cluster ${name} does not answer: ${error.message}`, {
      remedy: `\`capd status ${name}\` shows what it waits for. Run the command again once it is up.`,
    });
  };
}

function planeAccess({ plane }: Held, internal: boolean): Access {
  const access = adminAccess(plane.state, { internal });
  if (!access) throw planeDown("the management plane has not been started");
  return access;
}

async function groupsNow({ plane, cluster }: Opened, ctx: Context): Promise<{ groups: GroupView[] }> {
  const objects = await explainingPlane(listObjects(plane.client, ctx));
  const { groups = [] } = clusterView(objects, requireCluster(ofKind(objects, CLUSTERS), cluster.metadata));
  return { groups };
}
