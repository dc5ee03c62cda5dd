import { isInitialized } from "../../api/cluster-facts.js";
import { isStopped } from "../../api/cluster-facts.js";
import { CLUSTERS, type Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { allSettled, eventually } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError, ignoring } from "../../base/errors.js";
import { isNode } from "../../base/labels.js";
import { isDeleting } from "../../base/objects.js";
import { LEASES } from "../../kube/builtins.js";
import { KubeClient } from "../../kube/client.js";
import { connectionTo } from "../../kube/kubeconfig.js";
import { waitForBoot } from "../../node/boot.js";
import { runTask } from "../../runtime/run.js";
import { startAutoscaler } from "../autoscaler/hooks.js";
import { ownerIn } from "../contexts/entries.js";
import { refreshContexts } from "../contexts/placement.js";
import { resumeRegistry } from "../outfit/registry.js";
import { explainingPlane } from "../plane/connect.js";
import { readState } from "../plane/state.js";
import type { Session } from "../session.js";
import { hostAccess } from "./access.js";
import { changeCluster, openClusters, type Choice, type Held } from "./change.js";
import { containersOf } from "./containers.js";
import { settle } from "./settle.js";
import type { ClusterView } from "./view.js";

/** After this the controllers are let loose all the same: they say what is wrong, and may mend it. */
const RETURN_MS = 120_000;

/** Starts whatever is stopped of the plane and of these clusters, whoever stopped it. */
export async function start(
  session: Session,
  choice: Choice,
  waitMs: number,
  ctx: Context,
): Promise<ClusterView[]> {
  if (choice === "all" && !(await readState(session.home))?.used) return [];
  using opened = await openClusters(session, choice, ctx);
  const clusters = opened.clusters.filter((cluster) => !isDeleting(cluster));
  if (clusters.length === 0) return [];
  session.progress.phase(`Starting ${clusters.map(({ metadata }) => metadata.name).join(", ")}`);
  for (const cluster of clusters) await resumeRegistry(session, opened, cluster, ctx);
  await explainingPlane(allSettled(clusters.map((cluster) => startCluster(opened, cluster, waitMs, ctx))));
  // One that the user had paused stays so, and no waiting would make it Ready.
  const settling = clusters.map((cluster) =>
    settle(session, opened.plane, opened.engine, [cluster], staysPaused(cluster) ? 0 : waitMs, ctx),
  );
  const settled = (await allSettled(settling)).flat();
  for (const { view, access } of settled)
    if (access) await refreshContexts(session, ownerIn(opened.plane.state, view), access, ctx);
  return settled.map(({ view }) => view);
}

export async function startCluster(
  held: Held,
  cluster: Cluster,
  waitMs: number,
  ctx: Context,
): Promise<void> {
  const { runtime } = held.engine;
  const containers = await containersOf(held, cluster, ctx);
  const stopped = containers.filter(({ state }) => state === "exited");
  await allSettled(stopped.map(({ name }) => runtime.start(name, ctx)));
  const nodes = containers.filter((container) => isNode(container) && container.state !== "created");
  if (waitMs > 0 && isInitialized(cluster)) {
    const names = nodes.map(({ name }) => name);
    await awaitKubelets(held, cluster, names, Math.min(waitMs, RETURN_MS), ctx).catch(
      ignoring("ApiUnavailable", "ApiError", "Forbidden", "NotFound", "Timeout", "BootFailed", "NotRunning"),
    );
  }
  await endStop(held, cluster, ctx);
  await startAutoscaler(held, cluster, ctx);
}

/** Whether the user has paused it, apart from any stop. */
export function staysPaused(cluster: Cluster): boolean {
  return isStopped(cluster)
    ? cluster.metadata.annotations?.[OURS.stopped] === "paused"
    : cluster.spec?.paused === true;
}

/** Gives a stopped cluster back to its controllers. It starts no node. */
export function endStop({ plane: { client } }: Held, cluster: Cluster, ctx: Context): Promise<void> {
  const change = async (latest: Cluster): Promise<unknown> => {
    if (!(OURS.stopped in (latest.metadata.annotations ?? {}))) return undefined;
    const patch = {
      metadata: { annotations: { [OURS.stopped]: null } },
      spec: { paused: staysPaused(latest) || null },
    };
    return client.patch(CLUSTERS, latest, patch, ctx);
  };
  return changeCluster(client, cluster, change, ctx);
}

/** A Node is still Ready from before, so only its Lease shows that it is back. By its own clock, which may not be ours. */
async function awaitKubelets(
  { plane, engine: { runtime } }: Held,
  cluster: Cluster,
  nodes: readonly string[],
  timeoutMs: number,
  ctx: Context,
): Promise<void> {
  const bootTime = async (name: string): Promise<[string, number]> => {
    await waitForBoot(runtime, name, ctx);
    const argv = ["stat", "--format", "%Y", "/run/containerd/containerd.sock"];
    return [
      name,
      1000 * Number(await runTask(runtime, name, { purpose: "read the time of the boot", argv }, ctx)),
    ];
  };
  const booted = new Map(await allSettled(nodes.map(bootTime)));
  using client = new KubeClient(connectionTo(await hostAccess(plane, runtime, cluster, ctx)));
  const attempt = async (): Promise<void> => {
    const { items } = await client.list(LEASES, { namespace: "kube-node-lease" }, ctx);
    if (
      items.some(({ metadata, spec }) => Date.parse(spec?.renewTime ?? "") < (booted.get(metadata.name) ?? 0))
    )
      throw new CapdError("Timeout", "a kubelet has not reported yet");
  };
  await eventually(
    attempt,
    { codes: ["ApiUnavailable", "ApiError", "Forbidden", "Timeout"], timeoutMs },
    ctx,
  );
}
