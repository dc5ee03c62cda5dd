import { scope as within, untilAborted, type Context } from "../../base/context.js";
import type { Condition } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import type { KubeClient } from "../../kube/client.js";
import { met, type ConditionUpdate } from "../../kube/conditions.js";
import { Informer } from "../../kube/informer.js";
import { isReady, PODS } from "../../kube/pods.js";
import type { MachineScope } from "./scope.js";

/**
 * A KubeadmControlPlane watches no Pods. It looks at them again after 15 or 20 seconds, or when a Machine changes,
 * and adds no member until then. Core copies our `Ready` to the Machine, so a message there makes it look at once.
 */

export const STATIC_PODS_OPERATION = "static-pods";

/** The conditions that it gives a Machine, and the static Pod that each is about. */
const COMPONENTS: Record<string, string> = {
  APIServerPodHealthy: "kube-apiserver",
  ControllerManagerPodHealthy: "kube-controller-manager",
  SchedulerPodHealthy: "kube-scheduler",
  EtcdPodHealthy: "etcd",
};

export function unhealthyStaticPods({ machine }: MachineScope): Condition[] {
  return (machine?.status?.conditions ?? []).filter(
    ({ type, status }) => type in COMPONENTS && status !== "True",
  );
}

async function awaitReady(client: KubeClient, names: readonly string[], ctx: Context): Promise<void> {
  using watch = within(ctx);
  const pods = new Informer(client, PODS, { namespace: "kube-system", labelSelector: "tier=control-plane" });
  pods.onChange(() => names.every((name) => isReady(pods.get(`kube-system/${name}`))) && watch.abort());
  void pods.start(watch);
  await untilAborted(watch);
  ctx.signal.throwIfAborted();
}

/** The condition `Ready` from when those Pods are ready until the Machine says so too. */
export function staticPodsCondition(scope: MachineScope, ctx: Context): ConditionUpdate | undefined {
  const { operations, workloadClusters, key, cluster, machine } = scope;
  const [workload, node] = [cluster && workloadClusters.get(cluster), machine?.status?.nodeRef?.name];
  if (!workload || !node) return undefined;
  const unhealthy = unhealthyStaticPods(scope);
  const names = unhealthy.map(({ type }) => `${COMPONENTS[type]}-${node}`);
  const task = {
    name: STATIC_PODS_OPERATION,
    input: digest([workload.revision, names, unhealthy.map((each) => each.lastTransitionTime)]),
    work: (life: Context) => awaitReady(workload.client, names, life),
  };
  if (operations.ensure(key, task, ctx)) return undefined;
  return { ...met("Ready", "Ready"), message: "The control plane's static Pods are ready" };
}
