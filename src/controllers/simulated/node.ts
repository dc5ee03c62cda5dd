import { OURS, simulatedNameOf } from "../../api/names.js";
import { machineSettings } from "../../api/settings.js";
import { capacityOf, SIMULATED_SIZE, sizeLabels, sizeOf } from "../../api/size.js";
import type { Context } from "../../base/context.js";
import { isLabelValue } from "../../base/objects.js";
import { registrationOf, type Registration } from "../../bootstrap/registration.js";
import type { Node } from "../../kube/builtins.js";
import type { NodeDescription } from "../../simulated/fleet.js";
import { SIMULATED_ARCHITECTURE } from "../capacity.js";
import { advertised } from "../faults/declared.js";
import { liveFaultOf } from "../faults/live.js";
import { readPlan } from "../machine/bootstrap.js";
import { dataSecretOf, failureDomainOf, type MachineScope } from "../machine/scope.js";
import type { Task } from "../operations.js";
import { ZONE } from "../workload/node-changes.js";

export function nodeNameOf({ infraMachine }: MachineScope): string {
  return simulatedNameOf(infraMachine.spec?.providerID) ?? "";
}

export function registrationTask(scope: MachineScope): Task<Registration> {
  const facts = {
    hostname: nodeNameOf(scope),
    providerID: scope.infraMachine.spec?.providerID ?? "",
    rootless: false,
  };
  return {
    name: "bootstrap",
    input: dataSecretOf(scope),
    work: async (ctx) => registrationOf(await readPlan(scope, facts, ctx)),
  };
}

/** Once the Node is there, `registration` counts for nothing, and what it said is read from the Node. */
export function describeNode(
  scope: MachineScope,
  { registration, node }: { registration?: Registration; node?: Node },
  ctx: Context,
): NodeDescription {
  const { infraMachine, machine, machinePool } = scope;
  const settings = machineSettings(infraMachine.spec);
  const size = sizeOf(settings);
  const zone = failureDomainOf(scope);
  const extended = advertised(scope, size.extended, node, ctx);
  const pods = node?.status?.capacity?.pods ?? registration?.maxPods;
  const taint = { key: OURS.simulated, value: "true", effect: "NoSchedule" };
  return {
    name: nodeNameOf(scope),
    providerID: infraMachine.spec?.providerID ?? "",
    // A pool's version may move on, and its members stay what they were.
    version:
      node?.status?.nodeInfo?.kubeletVersion ??
      machine?.spec.version ??
      machinePool?.spec.template?.spec?.version ??
      "",
    architecture: SIMULATED_ARCHITECTURE,
    labels: {
      ...(zone && isLabelValue(zone) && { [ZONE]: zone }),
      ...sizeLabels(size),
      ...registration?.labels,
      [OURS.simulated]: "true",
    },
    taints: [
      ...(registration?.taints ?? []).filter(({ key }) => key !== taint.key),
      ...(settings.simulatedTaint === false ? [] : [taint]),
    ],
    capacity: { ...capacityOf({ ...size, extended }, SIMULATED_SIZE), ...(pods && { pods }) },
    silent: liveFaultOf(infraMachine) !== undefined,
  };
}
