import { isServiceBalancerOf } from "../api/ownership.js";
import { clusterSettings } from "../api/settings.js";
import { uninterruptible, type Context } from "../base/context.js";
import { clusterLabels, type ClusterIdentity } from "../base/labels.js";
import { digest } from "../base/text.js";
import type { Balancing } from "../loadbalancer/config.js";
import { configureLoadBalancer, haproxyPlacement, loadBalancerImage } from "../loadbalancer/container.js";
import { UDP_PROXY_IMAGE, udpProxyCommand, udpProxyFile } from "../loadbalancer/udp-proxy.js";
import { launch } from "../network/launch.js";
import { isPublishedAs, type PortRequest } from "../network/ports.js";
import type { Container } from "../runtime/types.js";
import { publishAddressOf, type ClusterScope } from "./cluster/observe.js";
import { restartTask } from "./cluster/tasks.js";
import { bootOf, createContainer, nameTaken, removeContainers, stateOf } from "./containers.js";
import { loginsOf } from "./logins.js";
import type { Operations, Progress, Task } from "./operations.js";
import { networkOf } from "./relations.js";

/** A cluster's load balancers beside the API's: those of Services, of Gateways and of UDP ports. */

export interface Proxy {
  identity: ClusterIdentity;
  name: string;
  balancing: Balancing;
  publish: readonly PortRequest[];
  /** One that is made again asks for this. Its host ports follow from its name. */
  address?: string;
}

/** A label that tells it from the cluster's others, and its value. */
export type Mark = readonly [label: string, value: string];

/** By the value of that label. */
export function proxiesOf({ env, infraCluster }: ClusterScope, label: string): Map<string, Container> {
  return new Map(
    env.inventory.list().flatMap((container) => {
      const value = isServiceBalancerOf(infraCluster, container) ? container.labels[label] : undefined;
      return value === undefined ? [] : [[value, container]];
    }),
  );
}

/** A container may go again in the same way, so the result of any other of these tasks is never relied on. */
export const CONFIGURE = "configure";

/** The next thing to do for the container, so that it is as `wanted`. Once it runs, that is always to configure it. */
export function proxyTask(
  scope: ClusterScope,
  mark: Mark,
  container: Container | undefined,
  wanted: Proxy,
): Task {
  const [{ runtime }, { balancing }] = [scope.env, wanted];
  const publish = wanted.publish.map((port) => ({ ...port, hostIP: port.hostIP ?? publishAddressOf(scope) }));
  if (!container || stateOf(container) === "created") return createTask(scope, mark, { ...wanted, publish });
  const fits =
    publish.length === container.ports.length &&
    publish.every((request) => container.ports.some((port) => isPublishedAs(port, request)));
  // A container's published ports cannot change.
  if (!fits) return removalTask(scope, mark, container);
  if (container.state !== "running") return restartTask(scope.env, container);
  return {
    name: CONFIGURE,
    input: digest([bootOf(container), balancing]),
    work: (ctx) =>
      hasUdp(balancing)
        ? runtime.putFiles(container.name, [udpConfig(balancing)], uninterruptible(ctx))
        : configureLoadBalancer(runtime, container.name, balancing, uninterruptible(ctx)),
  };
}

export function removalTask(scope: ClusterScope, mark: Mark, { id }: Container): Task {
  return { name: "remove", input: id, work: (ctx) => removeContainers(scope.env, owns(scope, mark), ctx) };
}

/** Ends whatever else is under way for the key. Undefined once the container is as it should be. */
export function stepProxy(
  operations: Operations,
  key: string,
  task: Task | undefined,
  ctx: Context,
): Progress | undefined {
  operations.stopAllBut(key, task ? [task.name] : []);
  if (!task) return undefined;
  return task.name === CONFIGURE ? operations.ensure(key, task, ctx) : operations.run(key, task, ctx);
}

function owns({ infraCluster }: ClusterScope, [label, value]: Mark): (container: Container) => boolean {
  return (container) => isServiceBalancerOf(infraCluster, container) && container.labels[label] === value;
}

function hasUdp({ listeners = [] }: Balancing): boolean {
  return listeners.some(({ protocol }) => protocol === "udp");
}

function udpConfig({ ipv6, listeners = [] }: Balancing): ReturnType<typeof udpProxyFile> {
  return udpProxyFile({ ipv6, listeners });
}

function createTask(scope: ClusterScope, mark: Mark, wanted: Proxy): Task {
  const { env, infraCluster } = scope;
  const { identity, name, balancing, publish } = wanted;
  const image = hasUdp(balancing)
    ? UDP_PROXY_IMAGE
    : loadBalancerImage(clusterSettings(infraCluster.spec).loadBalancer);
  const start = async (ctx: Context): Promise<Container> => {
    const network = networkOf(env, infraCluster);
    const members = await env.runtime.networkMembers(network, ctx);
    const held = members.some(({ ipv4, ipv6 }) => [ipv4, ipv6].includes(wanted.address));
    const labels = { ...clusterLabels(identity, "service-load-balancer"), [mark[0]]: mark[1] };
    const spec = { name, image, network, labels, restart: true };
    const placement = hasUdp(balancing)
      ? { spec: { ...spec, command: udpProxyCommand() }, files: () => [udpConfig(balancing)] }
      : haproxyPlacement(env.runtime, spec, balancing);
    return launch(env.runtime, { ...placement, publish, address: held ? undefined : wanted.address }, ctx);
  };
  return {
    name: "create",
    input: digest([image, publish]),
    async work(ctx, report) {
      const logins = await loginsOf(env, infraCluster, ctx);
      const creation = { name, image, logins, isOurs: owns(scope, mark), launch: () => start(ctx) };
      if (!(await createContainer(env, creation, report, ctx))) throw nameTaken(name);
    },
  };
}
