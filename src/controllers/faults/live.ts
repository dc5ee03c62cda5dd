import type { InfraMachine } from "../../api/kinds.js";
import { FAULT_CONDITION as TYPE, LIVE_FAULTS, OURS, type LiveFault } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { CapdError, explain } from "../../base/errors.js";
import { digest } from "../../base/text.js";
import { conditionOf, faulted, unmet, type ConditionUpdate } from "../../kube/conditions.js";
import { waitForSystemd } from "../../node/boot.js";
import { setCutOff } from "../../node/cut.js";
import type { Container } from "../../runtime/types.js";
import { bootOf } from "../containers.js";
import type { Environment } from "../environment.js";
import type { MachineScope } from "../machine/scope.js";

/** The annotation `fault`, which holds for as long as it is there. */

export const FAULT_OPERATION = "fault";
const REASON = { stop: "Stopped", freeze: "Frozen", cut: "CutOff" };
const HEALED = unmet(TYPE, "Healed");

export function liveFaultOf({ metadata }: InfraMachine): LiveFault | undefined {
  return LIVE_FAULTS.find((fault) => fault === metadata.annotations?.[OURS.fault]);
}

function inForce(fault: LiveFault): ConditionUpdate {
  const message = `Deliberately, until the annotation ${OURS.fault} is removed, as \`capd fault heal\` does`;
  return { type: TYPE, status: "True", reason: REASON[fault], message };
}

/** To a simulated machine all three mean silence, which is in force at once. Undefined if it has never had one. */
export function simulatedFault(infraMachine: InfraMachine): ConditionUpdate | undefined {
  const fault = liveFaultOf(infraMachine);
  return fault ? inForce(fault) : conditionOf(infraMachine, TYPE) && HEALED;
}

/** Brings the container to what the annotation asks. Undefined if there is nothing to say. */
export function containerFault(
  { env, operations, key, infraMachine, container }: MachineScope,
  ctx: Context,
): ConditionUpdate | undefined {
  const [fault, stored] = [liveFaultOf(infraMachine), conditionOf(infraMachine, TYPE)];
  const untouched = !stored || stored.reason === HEALED.reason;
  if (!fault && untouched) return undefined;
  if (!container) return fault ? faulted(TYPE, "Failed", "The machine has no container") : HEALED;
  const pending = unmet(TYPE, "Pending", fault ? `Applying the fault ${fault}` : "Healing");
  // Noted before it is done, or a crash in between could leave a fault that nobody heals.
  if (untouched) return pending;

  const task = {
    name: FAULT_OPERATION,
    input: digest([fault ?? "", bootOf(container), container.state]),
    work: (within: Context) => impose(env, container, fault, within),
  };
  const done = fault ? inForce(fault) : HEALED;
  if (operations.result(key, task)) return done;
  const { error } = operations.run(key, task, ctx);
  if (error) return faulted(TYPE, error.retryable ? "Pending" : "Failed", explain(error));
  return stored.reason === done.reason ? done : pending;
}

/** From any state, so it also undoes the fault before. */
async function impose(
  { runtime, inventory }: Environment,
  { name, state }: Container,
  fault: LiveFault | undefined,
  ctx: Context,
): Promise<void> {
  if (fault === "freeze" && !runtime.capabilities.pause) {
    throw new CapdError("Unsupported", "this engine cannot freeze a container", {
      remedy: "Stop the machine or cut it off instead.",
      retryable: false,
    });
  }
  if (state === "paused" && fault !== "freeze") await runtime.unpause(name, ctx);
  if (fault === "stop") {
    await runtime.stop(name, ctx);
  } else if (state !== "paused" || fault !== "freeze") {
    await runtime.start(name, ctx);
    await waitForSystemd(runtime, name, ctx);
    await setCutOff(runtime, name, fault === "cut", ctx);
    if (fault === "freeze") await runtime.pause(name, ctx);
  }
  await inventory.refresh(name, ctx);
}
