import type { Context } from "../base/context.js";
import { runTask } from "../runtime/run.js";
import type { ContainerRuntime } from "../runtime/types.js";

/** What a node itself says now, as opposed to what its kubelet last told the API. Times are by the node's clock. */
export interface NodeState {
  now: number;
  /** In whole seconds, as the API's times are. Absent while the kubelet does not run. */
  kubeletSince?: number;
  /** That of the names which its Pods look up. */
  clusterDomain: string;
  /** The ids of the containers that run. */
  running: ReadonlySet<string>;
}

const INSPECT = `set -e
config=/var/lib/kubelet/config.yaml
[ -e $config ] || exit 0
date +%s%3N
if systemctl is-active --quiet kubelet
then date --date "$(systemctl show --value --property ExecMainStartTimestamp kubelet)" +%s
else echo
fi
echo "$(sed -n 's/^clusterDomain: *//p' $config)"
exec crictl ps --quiet`;

/** Undefined for a node that kubeadm did not make, such as one of k3s, whose programs are elsewhere. */
export async function inspectNode(
  runtime: ContainerRuntime,
  name: string,
  ctx: Context,
): Promise<NodeState | undefined> {
  const argv = ["sh", "-c", INSPECT, "capd-inspect"];
  const output = await runTask(runtime, name, { purpose: "see what runs", argv }, ctx);
  const [now, since, clusterDomain = "", ...running] = output.split("\n");
  if (!now) return undefined;
  const kubeletSince = since ? 1000 * Number(since) : undefined;
  return { now: Number(now), kubeletSince, clusterDomain, running: new Set(running.filter(Boolean)) };
}
