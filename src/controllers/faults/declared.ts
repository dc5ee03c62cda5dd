import type { InfraMachine, NodeSettings } from "../../api/kinds.js";
import { MACHINE_CONDITION as TYPE, STUCK_REASON } from "../../api/names.js";
import { machineSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { parseDuration } from "../../base/duration.js";
import { pick, plural } from "../../base/text.js";
import type { Node } from "../../kube/builtins.js";
import { faulted, unmet, type ConditionUpdate } from "../../kube/conditions.js";
import type { MachineScope } from "../machine/scope.js";
import { readinessOf } from "../workload/nodes.js";
import { ordinalOf } from "./ordinals.js";

/** The field `faults`. Each function says what holds a machine at one point of its life, if anything does. */

type Faults = Required<Omit<NonNullable<NodeSettings["faults"]>, "seed">>;

/** The fault, if it is declared and this machine has drawn it. */
export function activeFault<Name extends keyof Faults>(
  infraMachine: InfraMachine,
  name: Name,
): Faults[Name] | undefined {
  const { seed = "", ...faults } = machineSettings(infraMachine.spec).faults ?? {};
  const fault = (faults as Partial<Faults>)[name];
  return fault && pick([seed, ordinalOf(infraMachine) ?? 0, name], 100) < (fault.percent ?? 100)
    ? fault
    : undefined;
}

/** The fault's delay, while it lasts. It does not begin without `since`. */
function delays(
  { deadlines, key, infraMachine }: MachineScope,
  name: "slowProvisioning" | "slowDeletion" | "lateGPU" | "lateDevices" | "vanishingDevices",
  since: string | undefined,
  ctx: Context,
): string | undefined {
  const delay = activeFault(infraMachine, name)?.delay;
  if (delay === undefined) return undefined;
  const end = Date.parse(since ?? "") + (parseDuration(delay) ?? 0);
  return since && deadlines.passed(key, end, ctx) ? undefined : delay;
}

function delayed(what: string, delay: string | undefined): ConditionUpdate | undefined {
  if (delay === undefined) return undefined;
  return unmet(TYPE.container, "DeliberateDelay", `Deliberately slow: ${what} for ${delay}`);
}

export function beforeCreation(scope: MachineScope, ctx: Context): ConditionUpdate | undefined {
  const { infraMachine, machine } = scope;
  const above = activeFault(infraMachine, "outOfCapacity")?.above;
  if (above !== undefined && machine && scope.ordinals.ahead(infraMachine, machine) >= above) {
    const message = `Deliberately out of capacity: faults.outOfCapacity leaves its group room for ${plural(above, "machine")}. It is made when there is room.`;
    return faulted(TYPE.container, STUCK_REASON.outOfCapacity, message);
  }
  const delay = delays(scope, "slowProvisioning", infraMachine.metadata.creationTimestamp, ctx);
  return delayed("faults.slowProvisioning holds it", delay);
}

export function beforeBootstrap({ infraMachine }: MachineScope): ConditionUpdate | undefined {
  const remedy = "Delete this Machine, or take the fault out of its template.";
  if (activeFault(infraMachine, "failedBootstrap")) {
    const message = `The bootstrap failed deliberately, by faults.failedBootstrap. ${remedy}`;
    return faulted(TYPE.bootstrap, STUCK_REASON.deliberateFailure, message);
  }
  const message = `It deliberately never joins, by faults.neverJoins. ${remedy}`;
  return activeFault(infraMachine, "neverJoins") && faulted(TYPE.bootstrap, STUCK_REASON.neverJoins, message);
}

/** What was never made takes no time to go. */
export function beforeRemoval(scope: MachineScope, ctx: Context): ConditionUpdate | undefined {
  const { infraMachine } = scope;
  if (!infraMachine.spec?.providerID) return undefined;
  const delay = delays(scope, "slowDeletion", infraMachine.metadata.deletionTimestamp, ctx);
  return delayed("faults.slowDeletion keeps it", delay);
}

/** Those of `extended` that the Node is to advertise by now. Once it has them, it keeps them. */
export function advertised(
  scope: MachineScope,
  extended: Record<string, string>,
  node: Node | undefined,
  ctx: Context,
): Record<string, string> {
  if (Object.keys(extended).some((name) => name in (node?.status?.capacity ?? {}))) return extended;
  const delay = delays(scope, "lateGPU", readinessOf(node)?.lastTransitionTime, ctx);
  return delay === undefined ? extended : {};
}

/** Why its devices are not to be published now, if they are not. */
export function withheldDevices(scope: MachineScope, node: Node, ctx: Context): string | undefined {
  const since = readinessOf(node)?.lastTransitionTime;
  const late = delays(scope, "lateDevices", since, ctx);
  if (late) return `faults.lateDevices holds them back for ${late}`;
  const vanish = activeFault(scope.infraMachine, "vanishingDevices");
  const gone = vanish && !delays(scope, "vanishingDevices", since, ctx);
  return gone ? `faults.vanishingDevices has taken them away after ${vanish.delay}` : undefined;
}
