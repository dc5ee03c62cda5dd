import { isStopped } from "../../api/cluster-facts.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import type { Bytes } from "../../base/streams.js";
import { checkCoreVersion } from "../providers/core-version.js";
import { readProvider } from "../providers/sources.js";
import { ownerIn } from "../kubeconfig/entries.js";
import { checkPlacement, placeContext } from "../kubeconfig/placement.js";
import type { ContextWishes } from "../kubeconfig/record.js";
import { warnOfHost } from "./doctor.js";
import { scaleGroup } from "./scale-group.js";
import { checkManagement, podImages, prepareManagement } from "../features/management/prepare.js";
import { applyAll } from "../plane/apply.js";
import { readTextFiles } from "../../base/text-files.js";
import { checkCompany, checkEngine } from "../spec/conflicts.js";
import { finishOutfit } from "../features/application/finish.js";
import { NO_OUTFIT } from "../spec/class-settings.js";
import { REGISTRY_IMAGE } from "../features/application/registry.js";
import type { GroupWish } from "../spec/types.js";
import { checkRootless, connectEngine, ensureImages } from "../host/engine.js";
import { ensurePlane, type PlaneWishes } from "../plane/ensure.js";
import { keepingPlane } from "../plane/keep.js";
import type { Session } from "../host/session.js";
import type { Merged } from "../kubeconfig/contexts.js";
import { recipeFromFiles } from "./from-files.js";
import { recipeFromFlags } from "./from-flags.js";
import { fetchImages, retryMissingImages } from "../wait/images.js";
import { cniObjects, readCni } from "../spec/pod-network.js";
import type { Wishes } from "./recipe.js";
import { checkName, checkSize, checkVersion, DEFAULT_NAME } from "../spec/defaults.js";
import { settle } from "../wait/settle.js";
import type { ClusterName } from "../view/objects.js";
import { resumeCluster } from "./start.js";
import type { ClusterView } from "../view/cluster.js";

export interface PlaneRequest {
  /** Paths of further providers' components files. */
  providers: readonly string[];
  coreVersion?: string;
  /** For the test library: a plane that this makes goes with its last user. */
  temporary?: boolean;
}

export interface UpRequest extends Omit<Wishes, "cni">, PlaneRequest, ContextWishes {
  /** `builtin`, `none` or a path. */
  cni?: string;
  /** Paths of manifests, in place of our own class. `-` reads `stdin`. */
  files: readonly string[];
  stdin?: Bytes;
  /** The providers are to run in the new cluster too, and the further ones there alone. */
  management?: boolean;
  /** Added once the cluster is Ready. */
  groups?: readonly GroupWish[];
  /** Is told which Clusters there are to be, before anything is made. It may refuse them. */
  onClusters?(clusters: readonly ClusterName[]): Promise<void>;
  /** Zero returns once the objects are stored. */
  waitMs: number;
}

export interface UpResult {
  cluster: ClusterView;
  /** Where its context went. Absent if we did not wait for the cluster, or if the user wants none. */
  kubeconfig?: Merged;
}

/** Starts the plane if need be, then the clusters. After any failure or abort, calling it again goes on from there. */
export async function up(given: Session, request: UpRequest, ctx: Context): Promise<UpResult[]> {
  const { outfit = NO_OUTFIT, groups = [], temporary } = request;
  const session = { ...given, roots: outfit.settings.caCertificates };
  // All input is checked, and all node images are fetched, before anything is made.
  if (request.management) checkManagement(request);
  checkCompany(outfit, request);
  for (const warning of outfit.warnings ?? []) ctx.log.warn({}, warning);
  if (session.roots && request.files.length > 0)
    ctx.log.warn(
      {},
      "with -f, --ca-cert serves only downloads: for nodes, set caCertificates in the DockerCluster",
    );
  const wishes = await checkWishes(request);
  const recipe =
    request.files.length > 0
      ? recipeFromFiles(await readTextFiles(request.files, request.stdin), wishes, session.env)
      : recipeFromFlags(wishes);
  const { providers, coreVersion } = await checkPlaneWishes(session, request);
  await checkPlacement(session, recipe.clusters, request);
  await request.onClusters?.(recipe.clusters);
  const engine = await connectEngine(session, ctx);
  checkRootless(engine.info);
  checkEngine(outfit, engine);
  if (request.management && !engine.runtime.capabilities.exportImage) {
    throw new CapdError(
      "Unsupported",
      `--management gives nodes the engine's images, and ${engine.info.description} cannot export them`,
      {
        remedy: "Use Docker or Podman for a management cluster.",
      },
    );
  }
  await warnOfHost(session, engine, request, wishes.name ?? DEFAULT_NAME, ctx);
  await fetchImages(session, engine, recipe, ctx);
  await ensureImages(session, engine, [...outfit.images, ...(outfit.registry ? [REGISTRY_IMAGE] : [])], ctx);
  if (request.management) await ensureImages(session, engine, providers.flatMap(podImages), ctx);

  using plane = await ensurePlane(
    session,
    engine,
    { providers: request.management ? [] : providers, coreVersion, temporary },
    ctx,
  );
  const management = request.management
    ? await prepareManagement(session, engine, plane, providers, ctx)
    : undefined;
  const held = { plane, engine };
  const clusters = await keepingPlane(
    session,
    held,
    (within) => recipe.apply(session, held, within, management?.hosting),
    ctx,
  );
  // At once, so that the wishes hold for a later `up` even if this one does not get to its end.
  for (const { metadata } of clusters)
    await placeContext(session, ownerIn(plane.state, metadata), request, undefined, ctx);
  const stopped = clusters.filter(isStopped);
  if (stopped.length > 0)
    session.progress.phase(`Starting ${stopped.map(({ metadata }) => metadata.name).join(", ")}`);
  await allSettled(stopped.map((cluster) => resumeCluster(held, cluster, request.waitMs, ctx)));
  const { cni } = wishes;
  if (typeof cni === "object")
    await applyAll(
      plane.client,
      clusters.flatMap((cluster) => cniObjects(cluster, cni.manifests)),
      ctx,
    );
  await retryMissingImages(plane, clusters, ctx);

  session.progress.phase(`Waiting for ${clusters.map(({ metadata }) => metadata.name).join(", ")}`);
  const deadline = ctx.clock.now() + request.waitMs;
  const results: UpResult[] = [];
  const settled = await (management?.settle(clusters, request.waitMs) ??
    settle(session, held, clusters, request.waitMs, ctx));
  for (const { view, access } of settled) {
    const kubeconfig =
      access && (await placeContext(session, ownerIn(plane.state, view), request, access, ctx));
    let cluster = await finishOutfit(session, held, { view, access }, outfit.images, ctx);
    for (const group of groups) {
      const waitMs = Math.max(1, deadline - ctx.clock.now());
      cluster = await scaleGroup(
        session,
        { ...group, name: view.name, namespace: view.namespace, waitMs },
        ctx,
      );
    }
    results.push({ cluster, kubeconfig });
  }
  return results;
}

export async function upPlane(
  given: Session,
  request: PlaneRequest & Pick<Wishes, "outfit">,
  ctx: Context,
): Promise<void> {
  const session = { ...given, roots: request.outfit?.settings.caCertificates };
  const wishes = await checkPlaneWishes(session, request);
  using _ = await ensurePlane(
    session,
    await connectEngine(session, ctx),
    { ...wishes, temporary: request.temporary },
    ctx,
  );
}

async function checkPlaneWishes(
  { env }: Session,
  { providers, coreVersion }: PlaneRequest,
): Promise<PlaneWishes> {
  return {
    coreVersion: coreVersion === undefined ? undefined : checkCoreVersion(coreVersion),
    providers: await Promise.all(providers.map((path) => readProvider(path, env))),
  };
}

async function checkWishes(request: UpRequest): Promise<Wishes> {
  const { name, namespace, version, cni, controlPlanes, workers, outfit, annotations } = request;
  checkSize(request);
  return {
    name: name === undefined ? undefined : checkName(name, "cluster name"),
    namespace: namespace === undefined ? undefined : checkName(namespace, "namespace"),
    version: version === undefined ? undefined : checkVersion(version),
    cni: cni === undefined ? undefined : await readCni(cni),
    controlPlanes,
    workers,
    outfit,
    annotations,
  };
}
