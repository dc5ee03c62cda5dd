import { allSettled } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { ignoring } from "../../../base/errors.js";
import { NODES, type Node } from "../../../kube/builtins.js";
import type { KubeClient } from "../../../kube/client.js";
import { builtinCondition } from "../../../kube/pods.js";
import { waitForSystemd } from "../../../node/boot.js";
import { runTask } from "../../../runtime/run.js";
import type { Container, ContainerRuntime } from "../../../runtime/types.js";

// These restarts only save time, so a failure is left to the wait that follows.

/** It leaves a kubelet that someone has stopped as it is. */
const RESTART = {
  argv: ["systemctl", "--no-block", "try-restart", "kubelet"],
  purpose: "restart the kubelet",
};

export const RESTART_IF_FAILED = `[ "$(systemctl show --value --property SubState kubelet)" != auto-restart ] ||
  exec systemctl --no-block restart kubelet`;

/** The node image starts the kubelet beside containerd. Mostly it finds no socket, fails, and would rest for a second. */
export async function restartFailedKubelet(
  runtime: ContainerRuntime,
  node: string,
  ctx: Context,
): Promise<void> {
  const argv = ["sh", "-c", RESTART_IF_FAILED, "capd-restart-failed-kubelet"];
  await waitForSystemd(runtime, node, ctx)
    .then(() => runTask(runtime, node, { ...RESTART, argv }, ctx))
    .catch(ignoring("BootFailed", "CommandFailed", "NotRunning"));
}

/** Whether the container's Node was last reported on before its start. Both times are by the clock of the engine's host. */
export function hasNotReported({ name, startedAt = "" }: Container, nodes: readonly Node[]): boolean {
  const node = nodes.find(({ metadata }) => metadata.name === name);
  return Date.parse(builtinCondition(node, "Ready")?.lastHeartbeatTime ?? "") < Date.parse(startedAt);
}

/**
 * Call it once the API server answers. A kubelet that started before that has backed off, and would try to register
 * again up to 7 seconds later.
 */
export async function restartWaitingKubelets(
  client: KubeClient,
  runtime: ContainerRuntime,
  started: readonly Container[],
  ctx: Context,
): Promise<void> {
  const listing = await client
    .list(NODES, {}, ctx)
    .catch(ignoring("ApiUnavailable", "ApiError", "Forbidden"));
  const waiting = started.filter((each) => hasNotReported(each, listing?.items ?? []));
  await allSettled(
    waiting.map(({ name }) =>
      runTask(runtime, name, RESTART, ctx).catch(ignoring("CommandFailed", "NotRunning")),
    ),
  );
}
