import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { hostPort } from "../../base/text.js";
import { pollUntil } from "../../base/watch.js";
import { THIS_HOST } from "../../runtime/remote/host.js";
import { addPorts } from "../features/application/ports.js";
import type { Session } from "../host/session.js";
import { hostOf, readState } from "../host/state.js";
import { withRunningCluster } from "../plane/open.js";
import { parsePort } from "../spec/parse.js";
import type { ClusterView } from "../view/cluster.js";
import type { Endpoint } from "../view/endpoint.js";
import type { ClusterName } from "../view/find-cluster.js";
import { ingressOf } from "../view/ingress.js";
import { dialable } from "../wait/serving/published.js";
import { awaitServing } from "../wait/serving/wait.js";
import { viewOf } from "./status.js";

async function endpoint(
  { home }: Session,
  { hostIP, hostPort: port }: { hostIP: string; hostPort: number },
  scheme = "http",
): Promise<Endpoint> {
  const state = await readState(home);
  const host = dialable(hostIP, state ? hostOf(state) : THIS_HOST.name);
  return { host, port, url: `${scheme}://${hostPort(host, port)}` };
}

export async function nodePort(
  session: Session,
  name: ClusterName,
  wanted: number,
  ctx: Context,
): Promise<Endpoint> {
  const find = async (): Promise<NonNullable<ClusterView["ports"]>[number] | undefined> =>
    (await viewOf(session, name, ctx)).ports?.find((port) => port.nodePort === wanted && !port.protocol);
  const known = await find();
  if (known) return endpoint(session, known);
  await withRunningCluster(session, name, ctx, (plane, cluster, within) =>
    addPorts(plane, cluster, [parsePort(wanted)], within),
  );

  const added = await find();
  if (added) return endpoint(session, added);
  throw new CapdError("ClusterFailed", `the cluster ${name.name} does not publish ${wanted}`, {
    remedy: "Check that it is not paused.",
  });
}

export async function ingressPort(
  session: Session,
  name: ClusterName,
  tls: boolean,
  ctx: Context,
): Promise<Endpoint> {
  const published = ingressOf(await viewOf(session, name, ctx))[tls ? "https" : "http"];
  if (published) return endpoint(session, published, tls ? "https" : "http");
  throw new CapdError("InvalidInput", `the cluster ${name.name} has no ingress`, {
    remedy: "Start it with the option `ingress: true`.",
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
    const matching = service?.ports?.filter((each) => each.port === (port ?? each.port));
    const published = matching?.find(({ protocol }) => !protocol) ?? matching?.[0];
    if (!service)
      return ["there is no such Service of type LoadBalancer, or the cluster lacks loadBalancer.services"];
    if (!published)
      return [
        service.problem ?? (service.ports ? `it has no port ${port}` : "its load balancer is starting"),
      ];
    found = await endpoint(session, published);
    return [];
  };
  const wait = {
    goal: `the Service ${namespace}/${name} has no address`,
    timeoutMs,
    remedy: "Mend what it names, or give the call a longer timeoutMs.",
  };
  await pollUntil(look, wait, ctx);

  const goal = { timeoutMs: deadline - ctx.clock.now(), about: { service: { name, namespace } } };
  await withRunningCluster(session, cluster, ctx, (plane, latest, within) =>
    awaitServing(plane, latest, goal, within),
  );
  return found;
}
