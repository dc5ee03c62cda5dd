import { CLUSTERS, CONTROL_PLANES, MACHINE_DEPLOYMENTS, type Cluster } from "../../api/core.js";
import { eventually } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { ofKind } from "../../base/objects.js";
import type { KubeClient } from "../../kube/client.js";
import type { Size } from "./request.js";
import { referred, requireCluster, takeSnapshot, type Snapshot } from "./snapshot.js";
import { deploymentsOf } from "./view.js";

function ambiguous({ metadata }: Cluster, what: string): CapdError {
  return new CapdError("InvalidInput", `the cluster ${metadata.name} ${what}`, {
    remedy: "Change its manifests and run `capd up -f` again.",
  });
}

function onlyGroup<T>(cluster: Cluster, groups: readonly T[]): T {
  const [group] = groups;
  if (group === undefined || groups.length > 1)
    throw ambiguous(cluster, `has ${groups.length} groups of workers, and --workers needs exactly one`);
  return group;
}

/** Sets the numbers that are given, wherever this cluster keeps them. It does not wait for the machines. */
export function resize(client: KubeClient, cluster: Cluster, size: Size, ctx: Context): Promise<void> {
  const attempt = async (): Promise<void> => {
    const snapshot = await takeSnapshot(client, ctx);
    const latest = requireCluster(ofKind(snapshot, CLUSTERS), cluster.metadata);
    await (latest.spec?.topology
      ? resizeTopology(client, latest, size, ctx)
      : resizeObjects(client, snapshot, latest, size, ctx));
  };
  // Controllers write to these objects all the time, and after a restart their webhooks take a moment.
  return eventually(attempt, { codes: ["Conflict", "ApiUnavailable"], timeoutMs: 30_000 }, ctx);
}

async function resizeTopology(
  client: KubeClient,
  cluster: Cluster,
  { controlPlanes, workers }: Size,
  ctx: Context,
): Promise<void> {
  const groups = cluster.spec?.topology?.workers?.machineDeployments ?? [];
  const topology = {
    ...(controlPlanes !== undefined && { controlPlane: { replicas: controlPlanes } }),
    ...(workers !== undefined && {
      workers: { machineDeployments: [{ ...onlyGroup(cluster, groups), replicas: workers }] },
    }),
  };
  await client.patch(CLUSTERS, cluster, { spec: { topology } }, ctx);
}

async function resizeObjects(
  client: KubeClient,
  snapshot: Snapshot,
  cluster: Cluster,
  size: Size,
  ctx: Context,
): Promise<void> {
  const deployment =
    size.workers === undefined ? undefined : onlyGroup(cluster, deploymentsOf(snapshot, cluster));
  if (size.controlPlanes !== undefined) {
    const controlPlane = referred(snapshot, CONTROL_PLANES, cluster, cluster.spec?.controlPlaneRef);
    if (!controlPlane) throw ambiguous(cluster, "has no KubeadmControlPlane");
    await client.patch(CONTROL_PLANES, controlPlane, { spec: { replicas: size.controlPlanes } }, ctx);
  }
  if (deployment)
    await client.patch(MACHINE_DEPLOYMENTS, deployment, { spec: { replicas: size.workers } }, ctx);
}
