import type { Context } from "../../base/context.js";
import { LABEL } from "../../base/labels.js";
import { keyOf } from "../../base/objects.js";
import { udpProxyName } from "../../runtime/names.js";
import type { Container } from "../../runtime/types.js";
import type { Operations, Progress } from "../operations.js";
import { CONFIGURE, proxiesOf, proxyTask, removalTask, stepProxy } from "../proxies.js";
import { identityOf } from "../relations.js";
import { balancingOf, listenersOf, type ClusterScope } from "./observe.js";

const MARK = [LABEL.ports, "udp"] as const;

/** Keeps the container that carries the UDP ones of `loadBalancer.ports`. `operations` serve nothing else. */
export function serveUdpPorts(
  scope: ClusterScope,
  operations: Operations,
  ctx: Context,
): { container?: Container; progress?: Progress } {
  const { env, infraCluster, cluster } = scope;
  const publish = listenersOf(scope, "UDP").map(({ port, hostPort, hostIP }) => ({
    containerPort: port,
    protocol: "udp" as const,
    hostPort,
    hostIP,
  }));
  const [container, identity] = [
    proxiesOf(scope, LABEL.ports).get("udp"),
    identityOf(env, cluster, infraCluster),
  ];
  const task =
    identity && publish.length > 0
      ? proxyTask(scope, MARK, container, {
          identity,
          name: udpProxyName(identity),
          publish,
          balancing: balancingOf(scope, "UDP"),
        })
      : container && removalTask(scope, MARK, container);
  return {
    container: task?.name === CONFIGURE ? container : undefined,
    progress: stepProxy(operations, keyOf(infraCluster.metadata), task, ctx),
  };
}
