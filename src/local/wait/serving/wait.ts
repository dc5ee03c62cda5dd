import type { Cluster } from "../../../api/core.js";
import { FAULT_CONDITION } from "../../../api/names.js";
import { scope, type Context } from "../../../base/context.js";
import { formatDuration } from "../../../base/duration.js";
import { CapdError, hasCode } from "../../../base/errors.js";
import { LABEL } from "../../../base/labels.js";
import type { ObjectName } from "../../../base/objects.js";
import { hostPort } from "../../../base/text.js";
import { polling } from "../../../base/watch.js";
import { KubeClient } from "../../../kube/client.js";
import { connectionTo } from "../../../kube/kubeconfig.js";
import { waitForRecentBoots } from "../../../node/boot.js";
import { hostNamed, THIS_HOST, type EngineHost } from "../../../runtime/remote/host.js";
import type { Container, ContainerRuntime } from "../../../runtime/types.js";
import { hostAccess } from "../../plane/access.js";
import type { Plane } from "../../plane/connect.js";
import { clusterView, podNetworkOf, type ClusterView } from "../../view/cluster.js";
import type { MachineView } from "../../view/machine.js";
import { listObjects } from "../../view/objects.js";
import { hostPortsOf, leadsOn } from "./published.js";
import type { Route } from "./services.js";
import { awaitStep, type Deadline, type Problem } from "./steps.js";
import { Survey } from "./survey.js";

export interface ServingGoal {
  timeoutMs: number;
  /** Only so far that kubelets and controllers are at work. */
  nodesOnly?: boolean;
  /** For a cluster in which a test may have broken other nodes: those that are not Ready are then left out. */
  about?: { machine: string } | { service: ObjectName };
}

/** HAProxy checks a backend that is down twice a second, and the manager gives it new ones within a reconcile. */
const BALANCER_MS = 10_000;
/** However short the wait, there is this long to read in a log that a node has booted. */
const BOOT_LOG_MS = 5000;

/**
 * Waits until the cluster serves: its Nodes are Ready, Pods are admitted, what ran before a restart runs again, and
 * from each node Services route and CoreDNS answers. It holds the API's statuses against the nodes themselves, so it
 * needs to know of no stop or restore. Machines with a deliberate fault are left out.
 */
export async function awaitServing(
  plane: Plane,
  cluster: Cluster,
  goal: ServingGoal,
  ctx: Context,
): Promise<void> {
  const { engine } = plane;
  const deadline = { cluster: cluster.metadata.name, began: ctx.clock.now(), timeoutMs: goal.timeoutMs };
  const [objects, containers, access] = await Promise.all([
    listObjects(plane.client, ctx),
    engine.runtime.list({ [LABEL.cluster]: true }, ctx),
    hostAccess(plane, cluster, ctx),
  ]);
  const view = clusterView(objects, cluster);
  const isAway = ({ container, waitingFor }: MachineView): boolean =>
    waitingFor?.condition === FAULT_CONDITION ||
    containers.some(({ name, state }) => name === container && state !== "running");
  const controlPlanes = view.machines.filter(({ role }) => role === "control-plane");
  const away = controlPlanes.filter(isAway).length;
  // etcd has no quorum then, and no one to ask.
  if (goal.about && away > 0 && 2 * away >= controlPlanes.length) return;

  const { machine, service }: { machine?: string; service?: ObjectName } = goal.about ?? {};
  const healed = view.machines.find(({ name }) => name === machine)?.node;
  const absent = new Set(view.machines.filter(isAway).map(({ node }) => node));
  const names = new Set(containers.map(({ name }) => name));
  const present = view.machines.flatMap(({ node, container, state }): [string, string][] =>
    node && container && names.has(container) && state !== "Deleting" && !absent.has(node)
      ? [[node, container]]
      : [],
  );
  const nodes = containers.filter(({ name }) => present.some(([, container]) => container === name));
  await awaitBoots(engine.runtime, nodes, deadline, ctx);
  using client = new KubeClient(connectionTo(access));
  const survey = new Survey(client, engine.runtime, {
    containers: new Map(present),
    awaits: (node) => (goal.about ? node === healed : !absent.has(node)),
    hasPodNetwork: podNetworkOf(cluster) !== "none",
    service,
  });
  await awaitStep(() => survey.nodes(ctx), deadline, ctx);
  if (goal.nodesOnly) return;
  await awaitStep(() => survey.account(ctx), deadline, ctx);
  if (!survey.seesPods) return;
  for (const look of ["pods", "addOns", "endpoints"] as const)
    await awaitStep(() => survey[look](ctx), deadline, ctx);
  // A slow probe has waited, and not worked, so it needs no longer rest.
  await awaitStep(() => survey.routing(ctx), deadline, ctx, polling(ctx, 200, 0));
  await awaitHostPorts(view, [...survey.routes.values()], engine.host, deadline, ctx);
}

async function awaitBoots(
  runtime: ContainerRuntime,
  nodes: readonly Container[],
  { cluster, timeoutMs }: Deadline,
  outer: Context,
): Promise<void> {
  const error = (): Error =>
    new CapdError("Timeout", `the nodes of ${cluster} have not booted after ${formatDuration(timeoutMs)}`, {
      remedy: `\`capd wait ${cluster}\` waits again.`,
    });
  using ctx = scope(outer, { ms: Math.max(timeoutMs, BOOT_LOG_MS), error });
  await waitForRecentBoots(runtime, nodes, ctx);
}

/** It only warns at the end, since an application that hangs up at once looks the same. */
async function awaitHostPorts(
  view: ClusterView,
  routes: readonly Route[],
  host: EngineHost,
  { cluster }: Deadline,
  ctx: Context,
): Promise<void> {
  // Another host's loopback is out of reach.
  const ports = routes
    .flatMap((route) => hostPortsOf(view, route))
    .filter(({ hostIP }) => host === THIS_HOST || hostNamed(hostIP) !== THIS_HOST);
  const look = async (): Promise<Problem[]> => {
    const leading = await Promise.all(ports.map((port) => leadsOn(port, host.name, ctx)));
    return ports
      .filter((_, index) => !leading[index])
      .map((port) => ({
        subject: hostPort(port.hostIP, port.hostPort),
        state: "closes each connection at once",
      }));
  };
  await awaitStep(look, { cluster, began: ctx.clock.now(), timeoutMs: BALANCER_MS }, ctx).catch(
    (error: unknown) => {
      if (ctx.signal.aborted || !hasCode(error, "Timeout")) throw error;
      ctx.log.warn({}, error.message);
    },
  );
}
