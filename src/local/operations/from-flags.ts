import { CLUSTERS, type Cluster } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { uninterruptible, type Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { nodeImage } from "../../node/spec.js";
import {
  hostingVariables,
  MANAGEMENT_CLASS,
  updateHosting,
  type Hosting,
} from "../features/management/class.js";
import { applyChecked } from "../plane/apply.js";
import { NO_OUTFIT } from "../spec/class-settings.js";
import { addPorts, checkFree, withPorts } from "../features/application/ports.js";
import { ensureRegistry, resumeRegistry } from "../features/application/registry.js";
import { differences, overridesOf, withClusterSettings, workerGroups } from "../spec/topology.js";
import { applyClass, CLASS_NAME } from "../plane/classes.js";
import type { Session } from "../host/session.js";
import type { Held } from "../plane/change.js";
import { withLocalDefaults } from "../spec/pod-network.js";
import { alreadyExists, checkExisting, type Recipe, type Wishes } from "./recipe.js";
import { DEFAULT_NAME, DEFAULT_VERSION, POD_RANGE, SERVICE_RANGE } from "../spec/defaults.js";
import { resize } from "../features/groups/resize.js";
import { findCluster, listClusters, listObjects } from "../view/objects.js";
import { clusterView } from "../view/cluster.js";

/** A cluster of our own class. If it exists, only its numbers and ports change, as far as they are given. */
export function recipeFromFlags(wishes: Wishes): Recipe {
  const { name = DEFAULT_NAME, namespace, version = DEFAULT_VERSION, outfit } = wishes;
  const image = outfit?.controlPlane.machine?.customImage ?? nodeImage(version);
  return {
    clusters: [{ name, namespace }],
    images: (clusters) => (findCluster(clusters, { name, namespace }) ? [] : [image]),
    async apply(session, held, ctx, hosting) {
      const existing = findCluster(await listClusters(held.plane, ctx), { name, namespace });
      if (!existing) return create(session, held, wishes, hosting, ctx);
      await converge(held, existing, wishes, hosting, ctx);
      await resumeRegistry(session, held, existing, ctx);
      return [existing];
    },
  };
}

async function create(
  session: Session,
  held: Held,
  wishes: Wishes,
  hosting: Hosting | undefined,
  ctx: Context,
): Promise<Cluster[]> {
  const {
    name = DEFAULT_NAME,
    namespace = "default",
    version = DEFAULT_VERSION,
    outfit = NO_OUTFIT,
  } = wishes;
  const { client } = held.plane;
  await checkFree(held.engine, outfit.ports);
  if (hosting) await applyClass(client, MANAGEMENT_CLASS, ctx);
  const registry = outfit.registry
    ? await ensureRegistry(session, held, { port: outfit.registry }, ctx)
    : undefined;

  const { apiVersion, kind } = CLUSTERS;
  const annotations = {
    ...wishes.annotations,
    ...(outfit.storage !== false && { [OURS.storage]: "pending" }),
    ...(outfit.registry && { [OURS.registry]: String(outfit.registry) }),
  };
  const bare = { apiVersion, kind, metadata: { name, annotations } };
  const variables = withClusterSettings(bare, {
    ...outfit.settings,
    loadBalancer: { services: true, ...(outfit.ports.length > 0 && { ports: withPorts([], outfit.ports) }) },
    ...(registry && { registryMirrors: [...(outfit.settings.registryMirrors ?? []), registry.mirror] }),
    ...(outfit.images.length > 0 && { preLoadImages: outfit.images }),
  });
  const topology = {
    // The class lives in `default` alone.
    classRef: {
      name: hosting ? MANAGEMENT_CLASS : CLASS_NAME,
      ...(namespace !== "default" && { namespace: "default" }),
    },
    version,
    variables: hosting ? hostingVariables(hosting, variables) : variables,
    controlPlane: { replicas: wishes.controlPlanes ?? 1, ...overridesOf(outfit.controlPlane) },
    workers: { machineDeployments: workerGroups(outfit, wishes.workers) },
  };
  const {
    pods = { cidrBlocks: [POD_RANGE] },
    services = { cidrBlocks: [SERVICE_RANGE] },
    serviceDomain,
  } = outfit.network;
  const object = withLocalDefaults(
    { ...bare, spec: { clusterNetwork: { pods, services, serviceDomain }, topology } },
    wishes.cni,
  );
  try {
    return await applyChecked(client, [{ object, where: "capd up" }], namespace, ctx);
  } catch (error) {
    await registry?.undo(uninterruptible(ctx));
    throw error;
  }
}

async function converge(
  held: Held,
  cluster: Cluster,
  wishes: Wishes,
  hosting: Hosting | undefined,
  ctx: Context,
): Promise<void> {
  const { client } = held.plane;
  const { outfit = NO_OUTFIT } = wishes;
  checkExisting(cluster, wishes);
  const { version } = clusterView(await listObjects(client, ctx), cluster);
  if (wishes.version && wishes.version !== version) throw otherVersion(cluster, version, wishes.version);
  const other = differences(cluster, outfit);
  if (other.length > 0)
    throw alreadyExists(cluster, `exists, and was not made with what is asked for: ${other.join(", ")}`);
  await addPorts(held, cluster, outfit.ports, ctx);
  if (hosting) await updateHosting(client, cluster, hosting, ctx);
  if (wishes.workers !== undefined || wishes.controlPlanes !== undefined)
    await resize(client, cluster, wishes, ctx);
}

function otherVersion(cluster: Cluster, has: string | undefined, wanted: string): CapdError {
  const { code, message, remedy } = alreadyExists(cluster, `exists, with Kubernetes ${has}`);
  const upgrade = `capd upgrade ${cluster.metadata.name} --version ${wanted}`;
  return new CapdError(code, message, { remedy: `${remedy} To keep it, run \`${upgrade}\`.` });
}
