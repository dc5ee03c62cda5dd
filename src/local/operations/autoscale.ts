import type { Cluster } from "../../api/core.js";
import type { Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { KubeClient } from "../../kube/client.js";
import { connectionTo, type Access } from "../../kube/kubeconfig.js";
import { checkBinary, superviseBinary, type Supervised } from "../features/autoscaler/binary.js";
import { ensureAutoscaler, removeAutoscaler, tendAutoscaler } from "../features/autoscaler/container.js";
import { revokeWorkload, withToken } from "../features/autoscaler/credentials.js";
import { hasDevices, warnOfDevices, withDevices } from "../features/autoscaler/devices.js";
import { asBinary, binaryRuns, hasBinary, writeKubeconfigs } from "../features/autoscaler/files.js";
import { autoscalerFlags, parseFlags, type Sides } from "../features/autoscaler/flags.js";
import { ensureAutoscalerImage } from "../features/autoscaler/image.js";
import { planBounds, type BoundsRequest } from "../features/autoscaler/plan.js";
import { prepareAutoscaler, releaseGroups } from "../features/autoscaler/prepare.js";
import type { Session } from "../host/session.js";
import { adminAccess, planeDown } from "../host/state.js";
import { hostAccess, internalAccess, workloadClient } from "../plane/access.js";
import type { Plane } from "../plane/connect.js";
import { withRunningCluster } from "../plane/open.js";
import { clusterView, readView } from "../view/cluster.js";
import type { ClusterName } from "../view/find-cluster.js";
import type { GroupView } from "../view/group.js";
import { listObjects } from "../view/objects.js";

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

/** Runs the published autoscaler, or `image`. Beside a running `--binary` it only changes the groups. */
export async function autoscale(
  session: Session,
  request: AutoscaleRequest & { image?: string },
  outer: Context,
): Promise<Autoscaling> {
  const flags = parseFlags(request.flags);
  return withRunningCluster(session, request, outer, async (plane, cluster, ctx) => {
    if (await hasBinary(session.home, cluster.metadata)) {
      if (request.image !== undefined || flags.length > 0) throw binaryRuns(request);
      await prepare(plane, cluster, request, ctx);
      return await groupsNow(plane, cluster, ctx);
    }
    const objects = await listObjects(plane.client, ctx);
    // A wrong call should not have to wait for a pull.
    planBounds(objects, cluster, request);
    const { version } = clusterView(objects, cluster);
    const image = await ensureAutoscalerImage(session, plane.engine, { image: request.image, version }, ctx);
    const devices = hasDevices(objects, cluster);
    if (devices) warnOfDevices(image, ctx);
    const { management, workload } = await prepare(plane, cluster, request, ctx);
    const access = {
      management: withToken(planeAccess(plane, true), management.token ?? ""),
      workload: withToken(await internalAccess(plane, cluster, ctx), workload.token ?? ""),
    };
    session.progress.phase("Starting the autoscaler");
    const container = await ensureAutoscaler(
      plane.parts,
      cluster,
      { image, access, flags: withDevices(flags, devices) },
      ctx,
    );
    return { ...(await groupsNow(plane, cluster, ctx)), container, image };
  });
}

/** Makes all ready for an autoscaler that the user starts on this host. The container gives way to it. */
export async function autoscaleOnHost(
  session: Session,
  request: AutoscaleRequest,
  outer: Context,
): Promise<Autoscaling & { cluster: ClusterName; flags: string[] }> {
  const flags = parseFlags(request.flags);
  return withRunningCluster(session, request, outer, async (plane, cluster, ctx) => {
    const { name, namespace } = cluster.metadata;
    const named = { name, namespace };
    if (await hasBinary(session.home, named)) throw binaryRuns(named);
    const kubeconfigs = await writeKubeconfigs(
      session.home,
      named,
      await prepare(plane, cluster, request, ctx),
    );
    await tendAutoscaler(plane.parts, named, "remove", ctx);
    const devices = hasDevices(await listObjects(plane.client, ctx), cluster);
    const args = autoscalerFlags(cluster, kubeconfigs, withDevices(flags, devices));
    return { cluster: named, ...(await groupsNow(plane, cluster, ctx)), kubeconfigs, flags: args };
  });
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
  outer: Context,
): Promise<Autoscaling> {
  return withRunningCluster(session, request, outer, async (plane, cluster, ctx) => {
    if (!(await releaseGroups(plane.client, cluster, request, ctx))) {
      await removeAutoscaler(plane, cluster.metadata, ctx);
      using workload = await workloadClient(plane, cluster, ctx).catch(ignoring("NotFound"));
      if (workload) await revokeWorkload(workload, ctx).catch(explainingWorkload(cluster));
    }
    return await groupsNow(plane, cluster, ctx);
  });
}

/** Resolves to the autoscaler's ways in from this host. */
async function prepare(
  plane: Plane,
  cluster: Cluster,
  request: BoundsRequest,
  ctx: Context,
): Promise<Sides<Access>> {
  plane.session.progress.phase("Preparing the groups and the credentials");
  const access = await hostAccess(plane, cluster, ctx);
  using workload = new KubeClient(connectionTo(access));
  await workload.transport.text({ method: "GET", path: "/version" }, ctx).catch(explainingWorkload(cluster));
  const tokens = await prepareAutoscaler({ management: plane.client, workload }, cluster, request, ctx);
  return {
    management: withToken(planeAccess(plane, false), tokens.management),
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

function planeAccess(plane: Plane, internal: boolean): Access {
  const access = adminAccess(plane.state, { internal });
  if (!access) throw planeDown("the management plane has not been started");
  return access;
}

async function groupsNow(plane: Plane, cluster: Cluster, ctx: Context): Promise<{ groups: GroupView[] }> {
  const { groups = [] } = await readView(plane.client, cluster.metadata, ctx);
  return { groups };
}
