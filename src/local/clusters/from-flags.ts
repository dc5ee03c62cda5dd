import { CLUSTERS, type Cluster } from "../../api/core.js";
import { CapdError } from "../../base/errors.js";
import type { Context } from "../../base/context.js";
import { nodeImage } from "../../node/spec.js";
import { hostingVariables, MANAGEMENT_CLASS, updateHosting, type Hosting } from "../management/class.js";
import { applyChecked } from "../manifests/apply.js";
import { applyClass, CLASS_NAME } from "../plane/classes.js";
import type { Plane } from "../plane/connect.js";
import { withLocalDefaults } from "./pod-network.js";
import { alreadyExists, checkExisting, type Recipe, type Wishes } from "./recipe.js";
import { DEFAULT_NAME, DEFAULT_VERSION, POD_RANGE, SERVICE_RANGE } from "./request.js";
import { resize } from "./resize.js";
import { findCluster, listClusters, takeSnapshot } from "./snapshot.js";
import { clusterView } from "./view.js";

/** A cluster of our own class. If it exists, only the numbers that are given change. */
export function recipeFromFlags(wishes: Wishes): Recipe {
  const { name = DEFAULT_NAME, namespace, version = DEFAULT_VERSION } = wishes;
  return {
    clusters: [{ name, namespace }],
    images: (clusters) => (findCluster(clusters, { name, namespace }) ? [] : [nodeImage(version)]),
    async apply(plane, ctx, hosting) {
      const existing = findCluster(await listClusters(plane, ctx), { name, namespace });
      if (existing) return [await converge(plane, existing, wishes, hosting, ctx)];
      if (hosting) await applyClass(plane.client, MANAGEMENT_CLASS, ctx);
      const topology = {
        // The class lives in `default` alone.
        classRef: {
          name: hosting ? MANAGEMENT_CLASS : CLASS_NAME,
          ...(namespace && namespace !== "default" && { namespace: "default" }),
        },
        version,
        ...(hosting && { variables: hostingVariables(hosting) }),
        controlPlane: { replicas: wishes.controlPlanes ?? 1 },
        workers: { machineDeployments: [{ class: "worker", name: "worker", replicas: wishes.workers ?? 0 }] },
      };
      const clusterNetwork = { pods: { cidrBlocks: [POD_RANGE] }, services: { cidrBlocks: [SERVICE_RANGE] } };
      const { apiVersion, kind } = CLUSTERS;
      const object = withLocalDefaults(
        { apiVersion, kind, metadata: { name }, spec: { clusterNetwork, topology } },
        wishes.cni,
      );
      return applyChecked(plane.client, [{ object, where: "capd up" }], namespace ?? "default", ctx);
    },
  };
}

async function converge(
  plane: Plane,
  cluster: Cluster,
  wishes: Wishes,
  hosting: Hosting | undefined,
  ctx: Context,
): Promise<Cluster> {
  checkExisting(cluster, wishes);
  const { version } = clusterView(await takeSnapshot(plane.client, ctx), cluster);
  if (wishes.version && wishes.version !== version) throw otherVersion(cluster, version, wishes.version);
  if (hosting) await updateHosting(plane.client, cluster, hosting, ctx);
  if (wishes.workers !== undefined || wishes.controlPlanes !== undefined)
    await resize(plane.client, cluster, wishes, ctx);
  return cluster;
}

function otherVersion(cluster: Cluster, has: string | undefined, wanted: string): CapdError {
  const { code, message, remedy } = alreadyExists(cluster, `exists, with Kubernetes ${has}`);
  const upgrade = `capd upgrade ${cluster.metadata.name} --version ${wanted}`;
  return new CapdError(code, message, { remedy: `${remedy} To keep it, run \`${upgrade}\`.` });
}
