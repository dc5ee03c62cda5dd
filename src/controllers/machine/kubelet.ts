import { STUCK_REASON } from "../../api/names.js";
import { sleep, type Context } from "../../base/context.js";
import { redactorFor } from "../../bootstrap/redact.js";
import type { ConditionUpdate } from "../../kube/conditions.js";
import { kubeletFailure } from "../../node/kubelet.js";
import { bootOf } from "../containers.js";
import { failureCondition } from "../objects.js";
import type { Report, Task } from "../operations.js";
import { nodeOf, readinessOf } from "../workload/nodes.js";
import { readPlan } from "./bootstrap.js";
import type { ContainerScope } from "./scope.js";

/** A kubelet may get far enough for `kubeadm join` to succeed, and still end at every start. */

export const KUBELET_OPERATION = "kubelet";
/** Most Nodes are Ready before the first look. */
const EVERY_MS = 10_000;
const LOOKS = 4;

/** Looks a few times in each boot, and for as long as the kubelet fails. */
function kubeletTask(scope: ContainerScope): Task {
  const { env, container, infraMachine } = scope;
  const watch = async (ctx: Context, report: Report): Promise<void> => {
    await sleep(EVERY_MS, ctx);
    const providerID = infraMachine.spec?.providerID ?? "";
    const facts = { hostname: container.name, providerID, rootless: false, ipv4: container.addresses.ipv4 };
    const redact = redactorFor(await readPlan(scope, facts, ctx), env.settings.env);
    for (let looks = 1; ; looks++) {
      const keepsFailing = await kubeletFailure(env.runtime, container.name, redact, ctx);
      report(undefined, { keepsFailing });
      if (!keepsFailing && looks >= LOOKS) return;
      await sleep(EVERY_MS, ctx);
    }
  };
  return {
    name: KUBELET_OPERATION,
    input: bootOf(container),
    work: (ctx, report) =>
      watch(ctx, report).catch((error: unknown) => {
        ctx.signal.throwIfAborted();
        // That says nothing of the machine.
        ctx.log.debug({ err: error }, "cannot look at the kubelet");
      }),
  };
}

/** Whether the cluster answers, and this machine's Node is absent or not Ready. */
export function lacksReadyNode({ workloadClusters, cluster, infraMachine }: ContainerScope): boolean {
  const workload = workloadClusters.get(cluster);
  return workload?.nodes.synced === true && !readinessOf(nodeOf(workload, infraMachine));
}

/** The condition `Ready` while the kubelet of a bootstrapped machine fails at every start. */
export function kubeletCondition(scope: ContainerScope, ctx: Context): ConditionUpdate | undefined {
  const { operations, key } = scope;
  const task = kubeletTask(scope);
  const error = operations.result(key, task) ? undefined : operations.run(key, task, ctx).error;
  return error && failureCondition("Ready", error, STUCK_REASON.keepsFailing);
}
