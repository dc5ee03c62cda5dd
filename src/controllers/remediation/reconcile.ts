import { MACHINES, type Machine } from "../../api/core.js";
import type { Remediation } from "../../api/kinds.js";
import { FINALIZER, REMEDIATION_CONDITION as TYPE } from "../../api/names.js";
import { timestamp } from "../../base/clock.js";
import type { Context } from "../../base/context.js";
import { isDeleting, keyOf } from "../../base/objects.js";
import { plural } from "../../base/text.js";
import {
  conditionOf,
  faulted,
  isTrue,
  unmet,
  withConditions,
  type ConditionUpdate,
} from "../../kube/conditions.js";
import { recordEvent } from "../../kube/events.js";
import { bootOf } from "../containers.js";
import type { Deadlines } from "../deadlines.js";
import type { Environment } from "../environment.js";
import * as objects from "../objects.js";
import type { Operations, Progress } from "../operations.js";
import { clusterNamedBy, containerOf, infraMachineOf } from "../relations.js";
import { decide } from "./decide.js";
import { cancelTask, rebootTask } from "./tasks.js";

const DEFAULTS = { retryLimit: 3, timeoutSeconds: 120 };

export async function reconcile(
  { env, operations, deadlines }: { env: Environment; operations: Operations; deadlines: Deadlines },
  remediation: Remediation,
  ctx: Context,
): Promise<void> {
  const key = keyOf(remediation.metadata);
  // A health check names its request after the Machine.
  const machine = env.machines.get(key);
  const cluster = machine && clusterNamedBy(env, machine);
  const infraMachine = machine && infraMachineOf(env, machine);
  const container = infraMachine && containerOf(env, infraMachine);
  const node = machine?.status?.nodeRef?.name;
  const target = cluster &&
    container && { env, remediation, cluster, container: container.name, node: node ?? container.name };

  const { retryLimit, timeoutSeconds } = { ...DEFAULTS, ...remediation.spec };
  const { reboots = 0, lastRebootTime, rebootingFrom } = remediation.status ?? {};
  const due = lastRebootTime ? Date.parse(lastRebootTime) + timeoutSeconds * 1000 : 0;
  const reboot = target && rebootTask(target);
  const cancel = target && cancelTask(target);
  const ending = isDeleting(remediation) ? cancel : reboot;
  const step = decide({
    ...objects.lifecycleOf(remediation, cluster, FINALIZER.remediation, Boolean(cluster && infraMachine)),
    engineDown: env.inventory.error !== undefined,
    machineLeaving: isDeleting(machine),
    hasContainer: container !== undefined,
    rebooting: rebootingFrom !== undefined,
    rebootOver: ending ? operations.result(key, ending) !== undefined : !env.inventory.error,
    timeIsUp: deadlines.passed(key, due, ctx),
    rebootsLeft: reboots < retryLimit,
  });
  operations.stopAllBut(key, [step]);

  const report = (condition: ConditionUpdate, fields = {}): Promise<void> =>
    objects.writeStatus(env, remediation, { conditions: [condition, objects.NOT_PAUSED], ...fields }, ctx);
  const rebooting = (progress?: Progress): ConditionUpdate =>
    objects.progressCondition(TYPE, progress, "Rebooting", "Asking for the Node's Lease");
  switch (step) {
    case "ignore":
    case "pause":
      return objects.skip(env, remediation, step, ctx);
    case "claim":
      return objects.claim(env, remediation, { finalizer: FINALIZER.remediation }, ctx);
    case "release":
      return objects.release(env, remediation, FINALIZER.remediation, ctx);
    case "awaitEngine":
      return env.inventory.error && report(objects.engineCondition(TYPE, env.inventory.error));
    case "begin":
      return container && report(rebooting(), { rebootingFrom: bootOf(container) });
    case "reboot":
      return report(rebooting(reboot && operations.run(key, reboot, ctx)));
    case "record": {
      const failure = operations.result(key, reboot)?.value;
      const which = `Reboot ${reboots + 1} of ${retryLimit}`;
      const condition = failure
        ? faulted(TYPE, "RebootFailed", `${which} failed: ${failure}`)
        : unmet(TYPE, "WaitingForHealth", `${which} is done. Waiting for the health check to pass`);
      await report(condition, {
        rebootingFrom: null,
        reboots: reboots + 1,
        lastRebootTime: timestamp(ctx.clock),
      });
      if (!failure)
        recordEvent(env.client, remediation, { type: "Normal", reason: "Rebooted", message: which }, ctx);
      return;
    }
    case "giveUp": {
      const why = container
        ? `It is still unhealthy after ${plural(reboots, "reboot")}`
        : "It has no container to reboot";
      if (machine) await handToOwner(env, machine, why, ctx);
      return report(faulted(TYPE, "GaveUp", `${why}. The Machine's owner is to replace it.`));
    }
    case "cancel":
      if (cancel) operations.run(key, cancel, ctx);
      return;
    case "awaitHealth":
      return;
  }
}

/** From then on the condition is the owner's. */
async function handToOwner(env: Environment, machine: Machine, why: string, ctx: Context): Promise<void> {
  if (isTrue(machine, "HealthCheckSucceeded") || conditionOf(machine, "OwnerRemediated")?.status === "False")
    return;
  const condition = unmet("OwnerRemediated", "WaitingForRemediation", why);
  const conditions = withConditions(machine, [condition], timestamp(ctx.clock));
  await env.client.patchStatus(MACHINES, machine, { conditions }, ctx);
}
