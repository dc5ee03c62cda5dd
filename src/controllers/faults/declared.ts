import type { InfraMachine, NodeSettings } from "../../api/kinds.js";
import { MACHINE_CONDITION as TYPE, STUCK_REASON } from "../../api/names.js";
import { machineSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { parseDuration } from "../../base/duration.js";
import { keyOf } from "../../base/objects.js";
import { pick, plural } from "../../base/text.js";
import type { Node } from "../../kube/builtins.js";
import { faulted, unmet, type Verdict } from "../../kube/conditions.js";
import type { Subject } from "../machine/subject.js";
import type { Tools } from "../machine/tools.js";
import { ordinalOf } from "./ordinals.js";

/** The field `faults`. Each function says what holds a machine at one point of its life, if anything does. */

type Faults = Required<Omit<NonNullable<NodeSettings["faults"]>, "seed">>;

/** The fault, if it is declared and this machine has drawn it. */
export function struck<Name extends keyof Faults>(
  infraMachine: InfraMachine,
  name: Name,
): Faults[Name] | undefined {
  const { seed = "", ...faults } = machineSettings(infraMachine.spec).faults ?? {};
  const fault = (faults as Partial<Faults>)[name];
  return fault && pick([seed, ordinalOf(infraMachine) ?? 0, name], 100) < (fault.percent ?? 100)
    ? fault
    : undefined;
}

function delays(
  { alarms }: Tools,
  infraMachine: InfraMachine,
  name: "slowProvisioning" | "slowDeletion" | "lateGPU",
  since: string | undefined,
  ctx: Context,
): string | undefined {
  const delay = struck(infraMachine, name)?.delay;
  if (delay === undefined) return undefined;
  const end = Date.parse(since ?? "") + (parseDuration(delay) ?? 0);
  return since && alarms.passed(keyOf(infraMachine.metadata), end, ctx) ? undefined : delay;
}

export function beforeCreation(
  tools: Tools,
  { infraMachine, machine }: Subject,
  ctx: Context,
): Verdict | undefined {
  const above = struck(infraMachine, "outOfCapacity")?.above;
  if (above !== undefined && machine && tools.ordinals.ahead(infraMachine, machine) >= above) {
    const message = `Deliberately out of capacity: faults.outOfCapacity leaves its group room for ${plural(above, "machine")}. It is made when there is room.`;
    return faulted(TYPE.container, STUCK_REASON.outOfCapacity, message);
  }
  const delay = delays(tools, infraMachine, "slowProvisioning", infraMachine.metadata.creationTimestamp, ctx);
  return delay === undefined
    ? undefined
    : unmet(
        TYPE.container,
        "DeliberateDelay",
        `Deliberately slow: faults.slowProvisioning holds it for ${delay}`,
      );
}

export function beforeBootstrap({ infraMachine }: Subject): Verdict | undefined {
  const remedy = "Delete this Machine, or take the fault out of its template.";
  if (struck(infraMachine, "failedBootstrap")) {
    const message = `The bootstrap failed deliberately, by faults.failedBootstrap. ${remedy}`;
    return faulted(TYPE.bootstrap, STUCK_REASON.deliberateFailure, message);
  }
  const message = `It deliberately never joins, by faults.neverJoins. ${remedy}`;
  return struck(infraMachine, "neverJoins") && faulted(TYPE.bootstrap, STUCK_REASON.neverJoins, message);
}

/** What was never made takes no time to go. */
export function beforeRemoval(tools: Tools, { infraMachine }: Subject, ctx: Context): Verdict | undefined {
  if (!infraMachine.spec?.providerID) return undefined;
  const delay = delays(tools, infraMachine, "slowDeletion", infraMachine.metadata.deletionTimestamp, ctx);
  return delay === undefined
    ? undefined
    : unmet(
        TYPE.container,
        "DeliberateDelay",
        `Deliberately slow: faults.slowDeletion keeps it for ${delay}`,
      );
}

/** Those of `extended` that the Node is to advertise by now. Once it has them, it keeps them. */
export function advertised(
  tools: Tools,
  infraMachine: InfraMachine,
  extended: Record<string, string>,
  node: Node | undefined,
  ctx: Context,
): Record<string, string> {
  if (Object.keys(extended).some((name) => name in (node?.status?.capacity ?? {}))) return extended;
  const ready = node?.status?.conditions?.find(({ type, status }) => type === "Ready" && status === "True");
  return delays(tools, infraMachine, "lateGPU", ready?.lastTransitionTime, ctx) === undefined ? extended : {};
}
