import { FINALIZER, MACHINE_CONDITION as TYPE, providerIdOf } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { readyFrom, unmet, type ConditionUpdate } from "../../kube/conditions.js";
import { beforeBootstrap, beforeCreation, beforeRemoval } from "../faults/declared.js";
import { interrupt, INTERRUPTION_OPERATIONS } from "../faults/interruption.js";
import { containerFault, FAULT_OPERATION } from "../faults/live.js";
import * as objects from "../objects.js";
import type { Progress, Task } from "../operations.js";
import { serveUpdate, UPDATE_OPERATION } from "../update/task.js";
import { claimMachine, setProviderId, statusFields } from "./common.js";
import * as conditions from "./conditions.js";
import { decide, servesNode, takesLiveFault, type Step } from "./decide.js";
import { DEVICE_OPERATIONS, serveDevices } from "./devices.js";
import { KUBELET_OPERATION, kubeletCondition, lacksReadyNode } from "./kubelet.js";
import { hasBuiltinNetwork, NODE_OPERATIONS, serveNode } from "./node.js";
import { observe } from "./observe.js";
import { addressesOf, hasContainer, type MachineScope } from "./scope.js";
import { STATIC_PODS_OPERATION, staticPodsCondition, unhealthyStaticPods } from "./static-pods.js";
import { tasksOf } from "./tasks.js";

export async function reconcile(scope: MachineScope, ctx: Context): Promise<void> {
  const { env, operations, key, infraMachine, container } = scope;
  const tasks = tasksOf(scope);
  const seen = observe(scope, tasks, ctx);
  const step = decide(seen);

  const interruption = interrupt(scope, seen.interruptAt, ctx);
  const held = seen.terminated ? undefined : heldByFault(scope, step, ctx);
  const faultable = takesLiveFault(step, seen);
  const unready = step === "idle" && hasContainer(scope) && lacksReadyNode(scope);
  const starting = step === "idle" && unhealthyStaticPods(scope).length > 0;
  operations.stopAllBut(key, [
    ...(held ? [] : [step]),
    ...(servesNode(step) ? NODE_OPERATIONS : []),
    ...(step === "idle" ? [...DEVICE_OPERATIONS, UPDATE_OPERATION] : []),
    ...(interruption ? INTERRUPTION_OPERATIONS : []),
    ...(faultable ? [FAULT_OPERATION] : []),
    ...(unready ? [KUBELET_OPERATION] : []),
    ...(starting ? [STATIC_PODS_OPERATION] : []),
  ]);

  /** With no `current`, the stored conditions of the stages stand. */
  const report = (current: ConditionUpdate | undefined): Promise<void> => {
    const parts = current && [
      ...conditions.stageConditions(infraMachine, current),
      ...networkConditions(scope, step, ctx),
    ];
    const fault = faultable ? containerFault(scope, ctx) : interruption;
    const kubelet = unready ? kubeletCondition(scope, ctx) : undefined;
    const joined = step === "idle" && hasContainer(scope);
    const update = joined ? serveUpdate(scope, tasks.preload, ctx) : undefined;
    const devices = joined ? serveDevices(scope, ctx) : undefined;
    // An update that is under way takes nothing from the machine. One that has failed shows on the Machine this way.
    const failure = update?.fault ? readyFrom([update]) : kubelet;
    const news = starting ? staticPodsCondition(scope, ctx) : undefined;
    const ready = failure ?? (parts?.every(({ status }) => status === "True") ? news : undefined);
    const own = parts ? objects.withReady(parts, ready) : [objects.NOT_PAUSED];
    const running = hasContainer(scope) && scope.container.state === "running";
    const fields = running && statusFields(scope, scope.container.name, addressesOf(scope));
    return objects.writeStatus(
      env,
      infraMachine,
      { conditions: own.concat(fault ?? [], update ?? [], devices ?? []), ...fields },
      ctx,
    );
  };
  const start = (task: Task | undefined): Progress | undefined => task && operations.run(key, task, ctx);
  const run = (task: Task | undefined, type: string, reason: string, message: string): Promise<void> =>
    report(held ?? objects.progressCondition(type, start(task), reason, message));

  switch (step) {
    case "ignore":
    case "pause":
      return objects.skip(env, infraMachine, step, ctx);
    case "release":
      return objects.release(env, infraMachine, FINALIZER.machine, ctx);
    case "awaitEngine":
      return env.inventory.error && report(objects.engineCondition(TYPE.container, env.inventory.error));
    case "remove":
      return run(tasks.remove, TYPE.container, "Deleting", "Removing the container");
    case "awaitCluster":
      return report(conditions.AWAITING_CLUSTER);
    case "claim":
      return claimMachine(scope, ctx);
    case "terminate": {
      const message = "Removing the container of an interrupted machine";
      return run(tasks.terminate, TYPE.container, "Deleting", message);
    }
    case "terminated":
      return report(conditions.TERMINATED);
    case "create":
      return run(tasks.create, TYPE.container, "NotProvisioned", "Creating the container");
    case "missing":
      return report(conditions.missingCondition(container));
    case "stopped":
      return container && report(conditions.stoppedCondition(container));
    case "boot": {
      const progress = start(tasks.boot);
      // A manager that starts checks each boot again, and a node in a crash loop boots again and again.
      if (!progress?.error && conditions.hasRecordedBoot(infraMachine)) return report(undefined);
      return report(objects.progressCondition(TYPE.boot, progress, "NotReady", "Booting"));
    }
    case "preload":
      return run(tasks.preload, TYPE.preload, "NotReady", "Importing images");
    case "publish":
      return container && setProviderId(scope, providerIdOf(container.name), ctx);
    case "awaitData":
      return report(conditions.awaitingData(scope));
    case "bootstrap":
      return run(tasks.bootstrap, TYPE.bootstrap, "NotReady", "Starting the bootstrap");
    case "failed":
    case "idle":
      return seen.bootstrap && report(conditions.bootstrapCondition(seen.bootstrap));
  }
}

/** The declared fault that holds this step back. */
function heldByFault(scope: MachineScope, step: Step, ctx: Context): ConditionUpdate | undefined {
  if (step === "create") return beforeCreation(scope, ctx);
  if (step === "bootstrap") return beforeBootstrap(scope);
  return step === "remove" ? beforeRemoval(scope, ctx) : undefined;
}

function networkConditions(scope: MachineScope, step: Step, ctx: Context): ConditionUpdate[] {
  const condition =
    servesNode(step) && hasContainer(scope)
      ? serveNode(scope, step === "idle", ctx)
      : unmet(TYPE.podNetwork, "WaitingForNode");
  return scope.cluster && hasBuiltinNetwork(scope.env, scope.cluster) ? [condition] : [];
}
