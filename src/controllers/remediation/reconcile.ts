import { MACHINES, type Machine } from "../../api/core.js";
import type { Remediation } from "../../api/kinds.js";
import { FINALIZER, REMEDIATION_CONDITION as TYPE } from "../../api/names.js";
import { timestamp } from "../../base/clock.js";
import { sleep, type Context } from "../../base/context.js";
import { isDeleting, keyOf, siblingKey } from "../../base/objects.js";
import { plural } from "../../base/text.js";
import { conditionOf, faulted, isTrue, unmet, withVerdicts, type Verdict } from "../../kube/conditions.js";
import { recordEvent } from "../../kube/events.js";
import { bootOf } from "../containers.js";
import type { Environment } from "../environment.js";
import * as objects from "../objects.js";
import type { Operations, Task } from "../operations.js";
import { containerOf, infraMachineOf } from "../relations.js";
import { decide, type Step } from "./decide.js";
import { callOffTask, rebootTask } from "./tasks.js";

const DEFAULTS = { retryLimit: 3, timeoutSeconds: 120 };

export async function reconcile(
  env: Environment,
  operations: Operations,
  remediation: Remediation,
  ctx: Context,
): Promise<void> {
  const key = keyOf(remediation.metadata);
  // A health check names its request after the Machine.
  const machine = env.machines.get(key);
  const cluster = machine && env.clusters.get(siblingKey(machine, machine.spec.clusterName));
  const infraMachine = machine && infraMachineOf(env, machine);
  const container = infraMachine && containerOf(env, infraMachine);
  const target = cluster &&
    container && {
      remediation,
      cluster,
      container: container.name,
      node: machine.status?.nodeRef?.name ?? container.name,
    };

  const { retryLimit, timeoutSeconds } = { ...DEFAULTS, ...remediation.spec };
  const { reboots = 0, lastRebootTime, rebootingFrom } = remediation.status ?? {};
  const due = lastRebootTime ? Date.parse(lastRebootTime) + timeoutSeconds * 1000 : 0;
  const reboot = target && rebootTask(env, target);
  const callOff = target && callOffTask(env, target);
  const ending = isDeleting(remediation) ? callOff : reboot;
  const step = decide({
    ...objects.standingOf(remediation, cluster, FINALIZER.remediation, Boolean(cluster && infraMachine)),
    engineDown: env.inventory.error !== undefined,
    machineLeaving: isDeleting(machine),
    hasContainer: container !== undefined,
    rebooting: rebootingFrom !== undefined,
    rebootOver: ending ? operations.result(key, ending) !== undefined : !env.inventory.error,
    timeIsUp: ctx.clock.now() >= due,
    rebootsLeft: reboots < retryLimit,
  });
  const awaitHealth: Task = {
    name: "awaitHealth",
    input: String(due),
    work: (within) => sleep(due - within.clock.now(), within),
  };
  const task = ({ reboot, callOff, awaitHealth } as Partial<Record<Step, Task>>)[step];
  operations.stopAllBut(key, [step]);
  const progress = task && operations.run(key, task, ctx);

  const report = (verdict: Verdict, fields = {}): Promise<void> =>
    objects.writeStatus(
      env,
      remediation,
      { verdicts: [verdict, objects.pausedVerdict(false)], ...fields },
      ctx,
    );
  const rebooting = objects.progressVerdict(TYPE, progress, "Rebooting", "Asking for the Node's Lease");
  switch (step) {
    case "ignore":
    case "pause":
      return objects.hold(env, remediation, step, ctx);
    case "claim":
      return objects.claim(env, remediation, { finalizer: FINALIZER.remediation }, ctx);
    case "release":
      return objects.release(env, remediation, FINALIZER.remediation, ctx);
    case "awaitEngine":
      return env.inventory.error && report(objects.engineVerdict(TYPE, env.inventory.error));
    case "begin":
      return container && report(rebooting, { rebootingFrom: bootOf(container) });
    case "reboot":
      return report(rebooting);
    case "record": {
      const failure = reboot && operations.result(key, reboot)?.value;
      const which = `Reboot ${reboots + 1} of ${retryLimit}`;
      const verdict = failure
        ? faulted(TYPE, "RebootFailed", `${which} failed: ${failure}`)
        : unmet(TYPE, "WaitingForHealth", `${which} is done. Waiting for the health check to pass`);
      await report(verdict, {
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
    case "callOff":
    case "awaitHealth":
  }
}

/** From then on the condition is the owner's. */
async function handToOwner(env: Environment, machine: Machine, why: string, ctx: Context): Promise<void> {
  if (isTrue(machine, "HealthCheckSucceeded") || conditionOf(machine, "OwnerRemediated")?.status === "False")
    return;
  const verdict = unmet("OwnerRemediated", "WaitingForRemediation", why);
  const conditions = withVerdicts(machine, [verdict], timestamp(ctx.clock));
  await env.client.patchStatus(MACHINES, machine, { conditions }, ctx);
}
