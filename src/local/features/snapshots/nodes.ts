import type { Context } from "../../../base/context.js";
import { runTask } from "../../../runtime/run.js";
import type { ContainerRuntime } from "../../../runtime/types.js";

/** What a restore does in a node. */

/** Without its kubelet, nothing starts the other two again. */
const HALT = `set -e
systemctl stop kubelet
ids=$(crictl ps --quiet --name '^kube-(controller-manager|scheduler)$' --label io.kubernetes.pod.namespace=kube-system)
[ -z "$ids" ] || crictl stop --timeout 0 $ids`;

export async function halt(runtime: ContainerRuntime, node: string, ctx: Context): Promise<void> {
  const argv = ["sh", "-c", HALT, "capd-halt-controllers"];
  await runTask(runtime, node, { purpose: "stop the kubelet and the controllers", argv }, ctx);
}

export async function resume(runtime: ContainerRuntime, node: string, ctx: Context): Promise<void> {
  // Restores in quick succession would meet systemd's limit on starts.
  const argv = [
    "sh",
    "-c",
    "systemctl reset-failed kubelet; exec systemctl start kubelet",
    "capd-start-kubelet",
  ];
  await runTask(runtime, node, { purpose: "start the kubelet", argv }, ctx);
}

/** The names of the Pods that it runs, by uid, less the static ones. */
export async function runningPods(
  runtime: ContainerRuntime,
  node: string,
  ctx: Context,
): Promise<Map<string, string>> {
  const argv = ["crictl", "pods", "--state", "ready", "--output", "json"];
  const { items = [] } = JSON.parse(
    await runTask(runtime, node, { purpose: "list the Pods", argv }, ctx),
  ) as {
    items?: {
      metadata: { uid: string; name: string; namespace: string };
      annotations?: Record<string, string>;
    }[];
  };
  return new Map(
    items
      .filter(({ annotations }) => annotations?.["kubernetes.io/config.source"] !== "file")
      .map(({ metadata: { uid, name, namespace } }) => [uid, `${namespace}/${name}`]),
  );
}
