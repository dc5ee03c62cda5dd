import { allSettled } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { isDeleting, keyOf } from "../../../base/objects.js";
import { LEASES } from "../../../kube/builtins.js";
import type { KubeClient } from "../../../kube/client.js";
import { isMirror, PODS } from "../../../kube/pods.js";
import type { ContainerRuntime } from "../../../runtime/types.js";
import { LEADERS } from "../../wait/serving/nodes.js";
import { runningPods } from "./nodes.js";

/** The version of each Lease. Those of kubelets and leaders change when they are back. */
export async function heartbeats(client: KubeClient, ctx: Context): Promise<Map<string, string | undefined>> {
  const { items } = await client.list(LEASES, {}, ctx);
  return new Map(items.map(({ metadata }) => [keyOf(metadata), metadata.resourceVersion]));
}

/**
 * What is still out of step with the API after a restore. A restored Pod's status is that of the past, so each
 * node's runtime is asked.
 */
export async function disagreements(
  { client, runtime }: { client: KubeClient; runtime: ContainerRuntime },
  nodes: readonly string[],
  before: ReadonlyMap<string, string | undefined>,
  ctx: Context,
): Promise<string[]> {
  const now = await heartbeats(client, ctx);
  const silent = [
    ...nodes.map((node) => `kube-node-lease/${node}`),
    ...LEADERS.map((name) => `kube-system/${name}`),
  ].filter((key) => before.has(key) && (!now.has(key) || now.get(key) === before.get(key)));
  if (silent.length > 0)
    return silent.map(
      (key) =>
        `${key.replace("kube-node-lease/", "the kubelet of ").replace("kube-system/", "")} is not back`,
    );

  const pods = (await client.list(PODS, {}, ctx)).items.filter((pod) => !isMirror(pod));
  const ofNode = async (node: string): Promise<string[]> => {
    const running = await runningPods(runtime, node, ctx);
    const own = pods.filter(({ spec }) => spec?.nodeName === node);
    return [
      ...own
        .filter(
          (pod) =>
            pod.status?.phase === "Running" && !isDeleting(pod) && !running.has(pod.metadata.uid ?? ""),
        )
        .map(({ metadata }) => `${node} has yet to start the Pod ${keyOf(metadata)}`),
      ...[...running]
        .filter(([uid]) => !own.some(({ metadata }) => metadata.uid === uid))
        .map(([, name]) => `${node} has yet to stop the Pod ${name}`),
    ];
  };
  return (await allSettled(nodes.map(ofNode))).flat();
}
