import { clusterSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { LABEL } from "../../base/labels.js";
import { keyOf } from "../../base/objects.js";
import { udpProxyName } from "../../runtime/names.js";
import type { Container } from "../../runtime/types.js";
import type { Operations, Progress } from "../operations.js";
import { CONFIGURE, proxiesOf, proxyTask, removalTask } from "../proxies.js";
import { identityOf } from "../relations.js";
import { balancingOf, type ClusterScope } from "./observe.js";

const MARK = [LABEL.ports, "udp"] as const;

/** Keeps the container that carries the UDP ones of `loadBalancer.ports`. `operations` serve nothing else. */
export function serveUdpPorts(
  scope: ClusterScope,
  operations: Operations,
  ctx: Context,
): { container?: Container; progress?: Progress } {
  const { env, infraCluster, cluster } = scope;
  const { ports = [] } = clusterSettings(infraCluster.spec).loadBalancer ?? {};
  const publish = ports
    .filter(({ protocol }) => protocol === "UDP")
    .map(({ port, hostPort, hostIP }) => ({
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
  const key = keyOf(infraCluster.metadata);
  operations.stopAllBut(key, task ? [task.name] : []);
  if (!task) return {};
  return task.name === CONFIGURE
    ? { container, progress: operations.ensure(key, task, ctx) }
    : { progress: operations.run(key, task, ctx) };
}
