import { familiesOf } from "../api/cluster-facts.js";
import type { Context } from "../base/context.js";
import { CapdError, hasCode } from "../base/errors.js";
import { hostPort } from "../base/text.js";
import { pollUntil } from "../base/watch.js";
import { applyInTurn } from "../kube/apply.js";
import type { KubeClient } from "../kube/client.js";
import { addPorts } from "../local/features/application/ports.js";
import type { Session } from "../local/host/session.js";
import { viewOf } from "../local/operations/status.js";
import { openCluster } from "../local/plane/change.js";
import { keepingPlane } from "../local/plane/keep.js";
import { parsePort } from "../local/spec/parse.js";
import type { ClusterView } from "../local/view/cluster.js";
import type { ClusterName } from "../local/view/objects.js";
import { dialable } from "../local/wait/serving/published.js";
import { awaitServing } from "../local/wait/serving/wait.js";
import { REMEDY } from "./objects.js";
import type { Endpoint } from "./types.js";

/** The ways from a test into its cluster, and from the cluster to the test's containers. */

function endpoint({ hostIP, hostPort: port }: { hostIP: string; hostPort: number }): Endpoint {
  const host = dialable(hostIP);
  return { host, port, url: `http://${hostPort(host, port)}` };
}

export async function nodePort(
  session: Session,
  name: ClusterName,
  wanted: number,
  ctx: Context,
): Promise<Endpoint> {
  const find = async (): Promise<NonNullable<ClusterView["ports"]>[number] | undefined> =>
    (await viewOf(session, name, ctx)).ports?.find((port) => port.nodePort === wanted);
  const known = await find();
  if (known) return endpoint(known);
  using opened = await openCluster(session, name, ctx);
  await keepingPlane(
    session,
    opened,
    (within) => addPorts(opened, opened.cluster, [parsePort(wanted)], within),
    ctx,
  );
  const added = await find();
  if (added) return endpoint(added);
  throw new CapdError("ClusterFailed", `the cluster ${name.name} does not publish ${wanted}`, {
    remedy: "Check that it is not paused.",
  });
}

export async function servicePort(
  session: Session,
  cluster: ClusterName,
  { name, namespace = "default", port }: { name: string; namespace?: string; port?: number },
  ctx: Context,
  timeoutMs: number,
): Promise<Endpoint> {
  const deadline = ctx.clock.now() + timeoutMs;
  let found!: Endpoint;
  const look = async (): Promise<string[]> => {
    const service = (await viewOf(session, cluster, ctx)).services?.find(
      (each) => each.name === name && each.namespace === namespace,
    );
    const published = service?.ports?.find((each) => each.port === (port ?? each.port));
    if (!service)
      return ["there is no such Service of type LoadBalancer, or the cluster lacks loadBalancer.services"];
    if (!published)
      return [
        service.problem ?? (service.ports ? `it has no port ${port}` : "its load balancer is starting"),
      ];
    found = endpoint(published);
    return [];
  };
  const wait = {
    goal: `the Service ${namespace}/${name} has no address`,
    timeoutMs,
    remedy: REMEDY,
  };
  await pollUntil(look, wait, ctx);
  using opened = await openCluster(session, cluster, ctx);
  const goal = { timeoutMs: deadline - ctx.clock.now(), about: { service: { name, namespace } } };
  await awaitServing(opened, opened.cluster, goal, ctx);
  return found;
}

/** A Service with no address of its own, so its name leads straight to the container, on every port. */
export async function attach(
  session: Session,
  { cluster: clusterName, client, network }: { cluster: ClusterName; client: KubeClient; network: string },
  { container, name, namespace = "default" }: { container: string; name: string; namespace?: string },
  ctx: Context,
  timeoutMs: number,
): Promise<{ host: string; address: string }> {
  if (!/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name)) {
    throw new CapdError("Usage", `${JSON.stringify(name)} cannot be a Service's name`, {
      remedy: "Use at most 63 lower-case letters, digits and hyphens, and begin with a letter.",
    });
  }
  using opened = await openCluster(session, clusterName, ctx);
  const {
    engine: { runtime },
    cluster,
  } = opened;
  const [family] = familiesOf(cluster);
  const remedy = "Start it first, on the engine that the cluster is on.";
  const join = async (): Promise<string | undefined> => {
    if (runtime.capabilities.createNetwork) await runtime.joinNetwork(container, network, ctx);
    return (await runtime.addressesOn(container, network, ctx))?.[family];
  };
  const address = await join().catch((error: unknown) => {
    throw hasCode(error, "NotFound")
      ? new CapdError("NotFound", `there is no container ${container}`, { remedy })
      : error;
  });
  if (!address) throw new CapdError("NotRunning", `the container ${container} has no address`, { remedy });

  const addressType = family === "ipv6" ? "IPv6" : "IPv4";
  const labels = { "kubernetes.io/service-name": name, "endpointslice.kubernetes.io/managed-by": "capd" };
  const objects = [
    { apiVersion: "v1", kind: "Service", metadata: { name }, spec: { clusterIP: "None" } },
    {
      apiVersion: "discovery.k8s.io/v1",
      kind: "EndpointSlice",
      metadata: { name, labels },
      addressType,
      endpoints: [{ addresses: [address], conditions: { ready: true } }],
    },
  ];
  await applyInTurn(
    client,
    objects.map((object) => ({ object, where: "attach" })),
    { namespace, timeoutMs },
    ctx,
  );
  return { host: `${name}.${namespace}.svc`, address };
}
