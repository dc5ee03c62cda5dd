import { STUCK_REASON } from "../../api/names.js";
import { sleep, type Context } from "../../base/context.js";
import { keyOf } from "../../base/objects.js";
import { redactorFor } from "../../bootstrap/redact.js";
import type { Verdict } from "../../kube/conditions.js";
import { kubeletFailure } from "../../node/kubelet.js";
import { bootOf } from "../containers.js";
import type { Environment } from "../environment.js";
import { failureVerdict } from "../objects.js";
import type { Report, Task } from "../operations.js";
import { nodeOf } from "../workload/connections.js";
import { readPlan } from "./bootstrap.js";
import type { Complete } from "./subject.js";
import type { Tools } from "./tools.js";

/** A kubelet may get far enough for `kubeadm join` to succeed, and still end at every start. */

export const KUBELET_OPERATION = "kubelet";
/** Most Nodes are Ready before the first look. */
const EVERY_MS = 10_000;
const LOOKS = 4;

/** Looks a few times in each boot, and for as long as the kubelet fails. */
export function kubeletTask(env: Environment, subject: Complete): Task {
  const { container, infraMachine } = subject;
  const watch = async (ctx: Context, report: Report): Promise<void> => {
    await sleep(EVERY_MS, ctx);
    const facts = {
      hostname: container.name,
      providerID: infraMachine.spec?.providerID ?? "",
      rootless: false,
    };
    const redact = redactorFor(
      await readPlan(env, subject, { ...facts, ipv4: container.addresses.ipv4 }, ctx),
      env.settings.env,
    );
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
export function lacksReadyNode({ workloads }: Tools, { cluster, infraMachine }: Complete): boolean {
  const workload = workloads.get(cluster);
  if (!workload?.nodes.synced) return false;
  const { conditions = [] } = nodeOf(workload, infraMachine)?.status ?? {};
  return !conditions.some(({ type, status }) => type === "Ready" && status === "True");
}

/** The verdict for `Ready` while the kubelet of a bootstrapped machine fails at every start. */
export function kubeletVerdict(
  { env, operations }: Tools,
  subject: Complete,
  ctx: Context,
): Verdict | undefined {
  const [key, task] = [keyOf(subject.infraMachine.metadata), kubeletTask(env, subject)];
  const error = operations.result(key, task) ? undefined : operations.run(key, task, ctx).error;
  return error && failureVerdict("Ready", error, STUCK_REASON.keepsFailing);
}
