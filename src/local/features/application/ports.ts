import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer, isIPv6 } from "node:net";
import { CLUSTERS, type Cluster } from "../../../api/core.js";
import { isStuck, LOAD_BALANCER_CONDITION } from "../../../api/names.js";
import { clusterSettings } from "../../../api/settings.js";
import { uninterruptible, type Context } from "../../../base/context.js";
import { CapdError, hasCode, systemCode } from "../../../base/errors.js";
import { sameContent, type Condition } from "../../../base/objects.js";
import { hostPort as join } from "../../../base/text.js";
import { watchUntil } from "../../../base/watch.js";
import type { KubeClient } from "../../../kube/client.js";
import { conditionOf } from "../../../kube/conditions.js";
import { THIS_HOST } from "../../../runtime/remote/host.js";
import type { Engine } from "../../host/engine.js";
import { changeCluster, needsManifests } from "../../plane/change.js";
import type { Plane } from "../../plane/connect.js";
import { LOOPBACK, withPorts, type HostSide } from "../../spec/listeners.js";
import { clusterVariable, isOfOurClass, withClusterSettings } from "../../spec/topology.js";
import type { Listener, PortMapping } from "../../spec/types.js";
import { clusterView, type ClusterView } from "../../view/cluster.js";
import { infraClusterOf } from "../../view/groups.js";
import { waitOn } from "../../view/machine.js";
import { clusterChanges, type ClusterObjects } from "../../wait/changes.js";
import {
  describeWaits,
  objectsOfGroups,
  STUCK_REMEDY,
  trackPending,
  type PendingWait,
} from "../../wait/stuck.js";

const PUBLISH_MS = 60_000;

/** The engine would say so too, but only once the cluster exists. */
export async function checkFree({ host }: Engine, ports: readonly HostSide[]): Promise<void> {
  for (const { hostIP = LOOPBACK, hostPort, protocol } of host === THIS_HOST ? ports : []) {
    if (!hostPort) continue;
    const server =
      protocol === "UDP"
        ? createSocket(isIPv6(hostIP) ? "udp6" : "udp4").bind(hostPort, hostIP)
        : createServer().listen({ host: hostIP, port: hostPort });
    const code = await once(server, "listening").then(() => once(server.close(), "close"), systemCode);
    if (typeof code === "string") server.close();
    if (code !== "EADDRINUSE" && code !== "EADDRNOTAVAIL") continue;
    const problem = code === "EADDRINUSE" ? "it is in use" : "this host has no such address";
    throw new CapdError("PortInUse", `cannot publish ${join(hostIP, hostPort)}: ${problem}`, {
      remedy: "Stop what holds it, or choose another.",
    });
  }
}

const listenersOf = (cluster: Cluster): Listener[] => clusterVariable(cluster).loadBalancer?.ports ?? [];

function setListeners(
  client: KubeClient,
  cluster: Cluster,
  ports: Listener[],
  ctx: Context,
): Promise<Cluster> {
  const loadBalancer = {
    ...clusterVariable(cluster).loadBalancer,
    ports: ports.length > 0 ? ports : undefined,
  };
  return client.patch(
    CLUSTERS,
    cluster,
    { spec: { topology: { variables: withClusterSettings(cluster, { loadBalancer }) } } },
    ctx,
  );
}

/** Adds ports to a cluster that exists. If its load balancer cannot have them, they are taken back. */
export async function addPorts(
  { client, engine }: Plane,
  cluster: Cluster,
  mappings: readonly PortMapping[],
  ctx: Context,
): Promise<void> {
  if (mappings.length === 0) return;
  if (!isOfOurClass(cluster))
    throw needsManifests(cluster, "has its ports from loadBalancer.ports in its manifests");
  const add = async (latest: Cluster): Promise<{ changed: Cluster; added: number[] }> => {
    const before = listenersOf(latest);
    const after = withPorts(before, mappings);
    const added = after.slice(before.length);
    await checkFree(engine, added);
    const changed = sameContent(before, after) ? latest : await setListeners(client, latest, after, ctx);
    return { changed, added: added.map(({ port }) => port) };
  };
  const { changed, added } = await changeCluster(client, cluster, add, ctx);
  if (changed.spec?.paused || !changed.status?.initialization?.infrastructureProvisioned) return;
  await awaitPorts(client, changed, ctx).catch(async (error: unknown) => {
    if (!hasCode(error, "PortInUse", "Unsupported", "ClusterFailed")) throw error;
    const whole = uninterruptible(ctx);
    const takeBack = (latest: Cluster): Promise<Cluster> =>
      setListeners(
        client,
        latest,
        listenersOf(latest).filter(({ port }) => !added.includes(port)),
        whole,
      );
    await changeCluster(client, cluster, takeBack, whole);
    throw error;
  });
}

/** Resolves once the load balancer publishes what the Cluster's variable asks for, to those ports as a view has them. */
export async function awaitPorts(
  client: KubeClient,
  cluster: Cluster,
  ctx: Context,
): Promise<ClusterView["ports"]> {
  const [wanted, { name }] = [listenersOf(cluster), cluster.metadata];
  if (wanted.length === 0) return undefined;
  const pendingOf = trackPending(client, ctx);
  const check = async ({ objects, cluster: latest }: ClusterObjects): Promise<PendingWait[]> => {
    const infraCluster = infraClusterOf(objects, cluster);
    const asked = clusterSettings(infraCluster?.spec).loadBalancer?.ports ?? [];
    const condition = conditionOf(infraCluster, LOAD_BALANCER_CONDITION);
    const seen = condition?.observedGeneration === infraCluster?.metadata.generation;
    if (condition && seen && wanted.every((listener) => asked.some((each) => sameContent(each, listener)))) {
      const published = infraCluster?.status?.ports ?? [];
      if (
        condition.status === "True" &&
        wanted.every(({ port }) => published.some((each) => each.port === port))
      )
        return [];
      const refusal = portRefusal(condition);
      if (refusal) throw refusal;
    }
    const involved = [latest, ...objectsOfGroups(objects, latest, [], [])];
    const wait = waitOn(infraCluster ?? latest, LOAD_BALANCER_CONDITION, "");
    return pendingOf(latest, { waits: [wait], stuck: seen && wait.stuck ? [wait] : [], involved });
  };
  const error = (pending: readonly PendingWait[], stuck: boolean): Error =>
    stuck
      ? new CapdError(
          "ClusterFailed",
          describeWaits(`the load balancer of ${name} cannot publish its ports:`, pending),
          { remedy: STUCK_REMEDY },
        )
      : new CapdError("Timeout", `the load balancer of ${name} does not publish its ports yet`, {
          remedy: `\`capd status ${name}\` shows what it waits for.`,
        });
  const last = await watchUntil(
    clusterChanges(client, cluster, ctx, PUBLISH_MS),
    { timeoutMs: PUBLISH_MS, check, error },
    ctx,
  );
  return clusterView(last.objects, last.cluster).ports;
}

/** The error for a load balancer's condition that blames its ports. Any other failure is none of theirs. */
export function portRefusal({ reason, message }: Condition): CapdError | undefined {
  if (!isStuck(reason)) return undefined;
  const [problem = ""] = message.replace("loadBalancer.ports", "the port").split(/\.\s/);
  if (/\bhost port \S.* is in use/.test(problem))
    return new CapdError("PortInUse", problem, { remedy: "Stop what holds it, or choose another port." });
  if (!message.startsWith("loadBalancer.ports needs")) return undefined;
  return new CapdError("Unsupported", problem, { remedy: "Create the cluster again with this port." });
}
