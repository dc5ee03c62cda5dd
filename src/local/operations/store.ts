import { CLUSTERS, type Cluster, type WorkerGroup } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { uninterruptible, type Context } from "../../base/context.js";
import { ofKind } from "../../base/objects.js";
import type { Located } from "../../kube/manifests.js";
import { changeIngress } from "../features/application/ingress.js";
import { addPorts, checkFree } from "../features/application/ports.js";
import { ensureRegistry, resumeRegistry } from "../features/application/registry.js";
import { ensureCache, resumeCache } from "../features/cache/container.js";
import { changeGroup, changeOf } from "../features/groups/change.js";
import { resize } from "../features/groups/resize.js";
import { updateHosting } from "../features/management/class.js";
import { hostRanges } from "../host/engine.js";
import { bindOf } from "../host/state.js";
import { applyChecked, applyClass } from "../plane/apply.js";
import { annotateCluster } from "../plane/change.js";
import type { Plane } from "../plane/connect.js";
import { awaitNames } from "../plane/reuse-name.js";
import { DEFAULT_NAME, MANAGEMENT_CLASS } from "../spec/defaults.js";
import { alreadyExists, checkExisting, differences, otherVersion } from "../spec/existing.js";
import { hostSidesOf } from "../spec/listeners.js";
import { policyAnnotation } from "../spec/pod-network.js";
import { clustersOf, renderCluster, renderManifests } from "../spec/render.js";
import type { Hosting } from "../spec/topology.js";
import type { ClusterSpec } from "../spec/types.js";
import { readView } from "../view/cluster.js";
import { findCluster } from "../view/find-cluster.js";
import { desiredVersionOf } from "../view/groups.js";
import { listClusters, listObjects } from "../view/objects.js";
import { waitForClusters } from "../wait/clusters.js";

/** Stores the spec's objects, and resolves to its Clusters. `hosting` is given for a management cluster. */
export async function storeClusters(
  plane: Plane,
  given: ClusterSpec,
  ctx: Context,
  hosting?: Hosting,
): Promise<Cluster[]> {
  const { name = DEFAULT_NAME, namespace, manifests, values } = given;
  const { client } = plane;
  await awaitNames(client, clustersOf(given), ctx);
  const all = await listClusters(plane, ctx);
  const present = clustersOf(given).flatMap((each) => findCluster(all, each) ?? []);
  for (const cluster of present) checkExisting(cluster, given);
  const spec = withPublishAddress(plane, await withCache(plane, given, present, ctx), present);
  const apply = async (objects: readonly Located[]): Promise<Cluster[]> =>
    ofKind(await applyChecked(client, objects, namespace ?? "default", ctx), CLUSTERS);
  if (manifests) {
    const kept =
      present[0] && spec.manifestsAt?.(desiredVersionOf(await listObjects(client, ctx), present[0]));
    return apply(renderManifests({ ...spec, manifests: kept ?? manifests }, all));
  }
  const existing = findCluster(all, { name, namespace });
  if (existing) return converge(plane, existing, spec, hosting, ctx).then(() => [existing]);

  await checkFree(plane.engine, hostSidesOf(values));
  const taken = await hostRanges(plane.engine, ctx);
  if (hosting) await applyClass(client, MANAGEMENT_CLASS, ctx);
  const registry = values.registry ? await ensureRegistry(plane, { port: values.registry }, ctx) : undefined;
  try {
    return await apply([
      { object: renderCluster(spec, { mirror: registry?.mirror, hosting, taken }), where: "capd up" },
    ]);
  } catch (error) {
    await registry?.undo(uninterruptible(ctx));
    throw error;
  }
}

/** Starts the image cache if it is asked for, or if a cluster has it already. The spec then names it. */
async function withCache(
  plane: Plane,
  spec: ClusterSpec,
  present: readonly Cluster[],
  ctx: Context,
): Promise<ClusterSpec> {
  const { imageCache } = spec.values;
  const [cached] = present.flatMap(({ metadata }) => metadata.annotations?.[OURS.imageCache] ?? []);
  for (const cluster of present) await resumeCache(plane, cluster, ctx, imageCache?.limitBytes);
  const url = cached ?? (imageCache && (await ensureCache(plane, imageCache, ctx)));
  return url ? { ...spec, annotations: { ...spec.annotations, [OURS.imageCache]: url } } : spec;
}

/**
 * The loopback of another host is of no use to us. Whoever has SSH can tunnel to it, and may not want more. A cluster that
 * exists keeps its ports where they are.
 */
function withPublishAddress(
  { engine, state }: Plane,
  spec: ClusterSpec,
  [cluster]: readonly Cluster[],
): ClusterSpec {
  const usual = engine.location.socket.startsWith("ssh:") ? undefined : bindOf(state);
  const address = cluster ? cluster.metadata.annotations?.[OURS.publishAddress] : usual;
  return address ? { ...spec, annotations: { ...spec.annotations, [OURS.publishAddress]: address } } : spec;
}

/** Only its numbers, its ports, its ingress and whether it enforces policies change, as far as they are given. */
async function converge(
  plane: Plane,
  cluster: Cluster,
  spec: ClusterSpec,
  hosting: Hosting | undefined,
  ctx: Context,
): Promise<void> {
  const { client } = plane;
  const { version } = await readView(client, cluster.metadata, ctx);
  if (spec.version && spec.version !== version) throw otherVersion(cluster, version, spec.version);
  const other = differences(cluster, spec.values);
  if (other.length > 0)
    throw alreadyExists(cluster, `exists, and was not made with what is asked for: ${other.join(", ")}`);
  await addPorts(plane, cluster, spec.values.ports, ctx);
  await changeIngress(plane, cluster, spec.values.ingress, ctx);
  if (spec.values.networkPolicy !== undefined)
    await annotateCluster(client, cluster, () => policyAnnotation(spec.values.networkPolicy), ctx);
  if (hosting) await updateHosting(client, cluster, hosting, ctx);
  if (spec.workers !== undefined || spec.controlPlanes !== undefined)
    await resize(client, cluster, spec, ctx);
  await resumeRegistry(plane, cluster, ctx);
}

/** Long enough for Cluster API to make a topology's objects, even if the user wants no wait. */
const RECONCILE_MS = 30_000;

/** Stores the spec's groups for each cluster. Their machines come when Cluster API can make them, whoever waits. */
export async function storeGroups(
  plane: Plane,
  clusters: readonly Cluster[],
  { groups, waitMs }: ClusterSpec,
  ctx: Context,
): Promise<WorkerGroup[]> {
  if (groups.length === 0) return [];
  // A group takes its version and image from the control plane.
  const goal = { clusters, until: "reconciled", timeoutMs: Math.max(waitMs, RECONCILE_MS) } as const;
  await waitForClusters(plane, goal, plane.session.progress, ctx);
  const stored = [];
  for (const cluster of clusters)
    for (const flags of groups)
      stored.push(await changeGroup(plane.client, cluster, changeOf(flags), plane.engine.info, ctx));
  return stored;
}
