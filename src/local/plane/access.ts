import type { Cluster } from "../../api/core.js";
import { DEFAULT_API_PORT, kindIn } from "../../api/kinds.js";
import { isLoadBalancerOf } from "../../api/ownership.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { LABEL } from "../../base/labels.js";
import { SECRETS } from "../../kube/builtins.js";
import { KubeClient } from "../../kube/client.js";
import { accessFromSecret, kubeconfigSecretName } from "../../kube/cluster-access.js";
import { connectionTo, throughPort, type Access } from "../../kube/kubeconfig.js";
import { hostPortOf } from "../../network/launch.js";
import type { Container } from "../../runtime/types.js";
import { hostOf } from "../host/state.js";
import { claimedContainers } from "../view/containers.js";
import { listObjects } from "../view/objects.js";
import type { Plane, PlaneApi } from "./connect.js";

/** The cluster's admin access as Cluster API keeps it, which holds on the engine's network. */
export async function internalAccess(
  { client }: PlaneApi,
  { metadata }: Cluster,
  ctx: Context,
): Promise<Access> {
  const secret = await client.get(
    SECRETS,
    { name: kubeconfigSecretName(metadata.name), namespace: metadata.namespace },
    ctx,
  );
  if (secret) return accessFromSecret(secret);
  throw new CapdError("NotFound", `the cluster ${metadata.name} has no kubeconfig yet`, {
    remedy: `\`capd status ${metadata.name}\` shows what it waits for.`,
  });
}

/** The same through the load balancer's published port: a host often has no route to containers. */
export async function hostAccess(
  plane: PlaneApi & Pick<Plane, "engine">,
  cluster: Cluster,
  ctx: Context,
): Promise<Access> {
  const access = await internalAccess(plane, cluster, ctx);
  const { infrastructureRef, controlPlaneEndpoint } = cluster.spec ?? {};
  const kind = kindIn("clusters", infrastructureRef);
  if (!infrastructureRef || !kind) return access;
  const infraCluster = await plane.client.get(
    kind,
    { ...cluster.metadata, name: infrastructureRef.name },
    ctx,
  );
  const balancers = await plane.engine.runtime.list({ [LABEL.role]: "external-load-balancer" }, ctx);
  const balancer = balancers.find((container) => infraCluster && isLoadBalancerOf(infraCluster, container));
  const port = hostPortOf(balancer, controlPlaneEndpoint?.port ?? DEFAULT_API_PORT);
  // With no load balancer of ours, the endpoint is someone else's to make reachable.
  return port === undefined ? access : throughPort(access, hostOf(plane.state), port);
}

/** In any state. */
export async function containersOf(
  { client, engine }: Plane,
  cluster: Cluster,
  ctx: Context,
): Promise<Container[]> {
  const containers = await engine.runtime.list({ [LABEL.cluster]: true }, ctx);
  return claimedContainers(await listObjects(client, ctx), containers, cluster);
}

/** A client with all rights in the cluster. */
export async function workloadClient(
  plane: Parameters<typeof hostAccess>[0],
  cluster: Cluster,
  ctx: Context,
): Promise<KubeClient> {
  return new KubeClient(connectionTo(await hostAccess(plane, cluster, ctx)));
}
