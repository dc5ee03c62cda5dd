import { belongsTo, isParked, isStopped } from "../../api/cluster-facts.js";
import type { Cluster } from "../../api/core.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { isNode, LABEL } from "../../base/labels.js";
import { refuseOverlap } from "../../network/ranges.js";
import { nodeImage } from "../../node/spec.js";
import { loadImages } from "../features/application/images.js";
import { gatewayCrds, gatewayObjects } from "../features/application/ingress.js";
import { fetchNodeImages } from "../features/application/node-images.js";
import { awaitPorts } from "../features/application/ports.js";
import { prepareManagement } from "../features/management/prepare.js";
import { checkRootless, connectEngine, ensureImages, hostRanges, type Engine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import type { Merged } from "../kubeconfig/contexts.js";
import { ownerIn } from "../kubeconfig/entries.js";
import { checkPlacement, placeContext } from "../kubeconfig/placement.js";
import { applyAll } from "../plane/apply.js";
import type { Plane, PlaneApi } from "../plane/connect.js";
import { ensurePlane } from "../plane/ensure.js";
import { withPlane } from "../plane/open.js";
import { podImages } from "../providers/sources.js";
import { checkEngine } from "../spec/conflicts.js";
import { DEFAULT_NAME, DEFAULT_VERSION, REGISTRY_IMAGE } from "../spec/defaults.js";
import { cniObjects } from "../spec/pod-network.js";
import { clustersOf, nodeImagesOf } from "../spec/render.js";
import type { ClusterSpec } from "../spec/types.js";
import type { ClusterView } from "../view/cluster.js";
import { requireCluster } from "../view/find-cluster.js";
import { groupNameOf } from "../view/groups.js";
import { listClusters } from "../view/objects.js";
import { waitForGroup } from "../wait/group.js";
import { retryMissingImages } from "../wait/images.js";
import { settle } from "../wait/settle.js";
import { warnOfHost, warnOfUnshared } from "./doctor.js";
import { hasFirstState, saveFirstState, unpark } from "./park.js";
import { withRoots } from "./roots.js";
import { resumeCluster } from "./start.js";
import { storeClusters, storeGroups } from "./store.js";

const ONLY_NEW = "to be parked, a cluster has to be made by one `up --park` that waits until it is Ready";

export interface UpResult {
  cluster: ClusterView;
  /** Where its context went. Absent if we did not wait for the cluster, or if the user wants none. */
  kubeconfig?: Merged;
}

/** Starts the plane if need be, then the clusters. After any failure or abort, calling it again goes on from there. */
export async function up(given: Session, spec: ClusterSpec, ctx: Context): Promise<UpResult[]> {
  const session = withRoots(given, spec);
  for (const warning of spec.values.warnings ?? []) ctx.log.warn({}, warning);
  if (session.roots && spec.manifests)
    ctx.log.warn(
      {},
      "with -f, --ca-cert serves only downloads: for nodes, set caCertificates in the DockerCluster",
    );

  // Whatever can be refused or may be missing comes before anything is made.
  await checkPlacement(session, clustersOf(spec), spec);
  const engine = await connectEngine(session, ctx);
  checkRootless(engine.info);
  checkEngine(spec, engine);
  const { pods, services } = spec.values.network;
  const ranges = { pods: pods?.cidrBlocks, services: services?.cidrBlocks };
  refuseOverlap([...(ranges.pods ?? []), ...(ranges.services ?? [])], await hostRanges(engine, ctx));
  await warnOfHost(session, engine, spec, spec.name ?? DEFAULT_NAME, ctx, { ranges });
  await fetchImages(session, engine, spec, ctx);
  await warnOfUnshared(engine, spec.values.mounted, ctx);
  const crds = spec.values.ingress?.gatewayAPI ? await gatewayCrds(session, ctx) : undefined;

  const wanted = { ...spec, engine, providers: spec.management ? [] : spec.providers };
  return withPlane(session, wanted, ctx, (plane, within) => bringUp(plane, spec, crds, within));
}

export async function upPlane(given: Session, spec: ClusterSpec, ctx: Context): Promise<void> {
  const session = withRoots(given, spec);
  await ensurePlane(session, await connectEngine(session, ctx), spec, ctx);
}

async function fetchImages(session: Session, engine: Engine, spec: ClusterSpec, ctx: Context): Promise<void> {
  const { values, management, providers } = spec;
  const list = async (plane?: PlaneApi): Promise<Cluster[] | undefined> =>
    plane?.state.used ? listClusters(plane, ctx).catch(ignoring("ApiUnavailable", "NotFound")) : [];
  // As it is: the repair comes later, with what the spec asks of it.
  const existing = (await withPlane(session, "as-is", ctx, list)) ?? [];
  const staying = existing.filter((cluster) => !isParked(cluster));
  // A cluster keeps its version whatever the default is now. Its nodes tell of it also while the plane is stopped.
  const nodes = await allSettled(
    clustersOf(spec).map(({ name }) => engine.runtime.list({ [LABEL.cluster]: name }, ctx)),
  );
  const needless = !spec.version && nodes.flat().some(isNode) ? nodeImage(DEFAULT_VERSION) : undefined;
  await fetchNodeImages(
    session,
    engine,
    nodeImagesOf(spec, staying).filter((image) => image !== needless),
    ctx,
  );
  const others = [
    values.images,
    values.registry ? REGISTRY_IMAGE : [],
    management ? providers.flatMap(podImages) : [],
  ];
  await ensureImages(session, engine, others.flat(), ctx);
}

/** `crds` are Gateway API's, if they are asked for. */
async function bringUp(
  plane: Plane,
  spec: ClusterSpec,
  crds: string | undefined,
  ctx: Context,
): Promise<UpResult[]> {
  const { session, client, state } = plane;
  const { cni, waitMs } = spec;
  const namesOf = (some: readonly Cluster[]): string => some.map(({ metadata }) => metadata.name).join(", ");
  const management = spec.management ? await prepareManagement(plane, spec.providers, ctx) : undefined;
  const before = await unpark(plane, spec, ctx);
  const clusters = await storeClusters(plane, spec, ctx, management?.hosting);
  // At once, so that the choice holds for a later `up` even if this one does not get to its end.
  for (const { metadata } of clusters)
    await placeContext(session, ownerIn(state, metadata), spec, undefined, ctx);
  const stopped = clusters.filter(isStopped);
  if (stopped.length > 0) session.progress.phase(`Starting ${namesOf(stopped)}`);
  await allSettled(stopped.map((cluster) => resumeCluster(plane, cluster, waitMs, ctx)));
  const sets = clusters.flatMap((cluster) => [
    ...(typeof cni === "object" ? cniObjects(cluster, cni.manifests) : []),
    ...(crds ? gatewayObjects(cluster, crds) : []),
  ]);
  await applyAll(client, sets, ctx);
  await retryMissingImages(plane, clusters, ctx);

  session.progress.phase(`Waiting for ${namesOf(clusters)}`);
  const deadline = ctx.clock.now() + waitMs;
  const groups = await storeGroups(plane, clusters, spec, ctx);
  const settled = await (management?.settle(clusters, waitMs, groups) ??
    settle(plane, clusters, waitMs, ctx, groups));
  const results: UpResult[] = [];
  for (const { view, access } of settled) {
    const cluster = requireCluster(clusters, view);
    const kubeconfig = access && (await placeContext(session, ownerIn(state, view), spec, access, ctx));
    let latest = access ? await finish(plane, view, spec, ctx) : view;
    // Each by itself, since some may be meant to fail.
    for (const group of groups.filter((each) => access && belongsTo(each, cluster))) {
      session.progress.phase(`Waiting for the group ${groupNameOf(cluster, group)}`);
      const goal = {
        cluster,
        group,
        until: "settled",
        timeoutMs: Math.max(1, deadline - ctx.clock.now()),
      } as const;
      latest = await waitForGroup(client, goal, session.progress, ctx);
    }
    if (spec.park && !hasFirstState(cluster)) {
      const unused = access && !before.has(cluster.metadata.uid) && latest.state === "Ready";
      if (unused) await saveFirstState(plane, cluster, spec, ctx);
      else ctx.log.warn({}, `\`capd down\` will delete ${view.name}: ${ONLY_NEW}`);
    }
    results.push({ cluster: latest, kubeconfig });
  }
  return results;
}

/** For what `up` may have added to a cluster that was Ready before. */
async function finish(
  plane: Plane,
  view: ClusterView,
  { values }: ClusterSpec,
  ctx: Context,
): Promise<ClusterView> {
  const cluster = requireCluster(await listClusters(plane, ctx), view);
  const ports = (await awaitPorts(plane.client, cluster, ctx)) ?? view.ports;
  if (values.images.length > 0) await loadImages(plane, cluster, values.images, ctx);
  return { ...view, ports };
}
