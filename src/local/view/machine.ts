import { isControlPlane, isUpdating } from "../../api/cluster-facts.js";
import type { Machine } from "../../api/core.js";
import { roleOf, type InfraMachine } from "../../api/kinds.js";
import {
  containerNameOf,
  FAULT_CONDITION,
  isStuck,
  MACHINE_CONDITION,
  STUCK_REASON,
  UPDATE_CONDITION,
} from "../../api/names.js";
import { isSimulated } from "../../api/settings.js";
import { isDeleting } from "../../base/objects.js";
import { conditionOf, isTrue, type WithConditions } from "../../kube/conditions.js";
import { infraMachineOf } from "./groups.js";
import type { PlaneObjects } from "./objects.js";

/** The condition that something waits on. Like the views, it is part of the JSON output. */
export interface Wait {
  /** `KIND/NAME`. */
  object: string;
  condition: string;
  reason: string;
  /** Unless it is stuck, the first line will do for a progress display. */
  message: string;
  /** Waiting does not cure it. */
  stuck: boolean;
}

export interface MachineView {
  name: string;
  role: "control-plane" | "worker";
  state: "Provisioning" | "Ready" | "Failed" | "Stopped" | "Deleting";
  /** It has no container, and no address. */
  simulated?: true;
  container?: string;
  address?: string;
  node?: string;
  waitingFor?: Wait;
}

const SIMULATED_STEPS = [MACHINE_CONDITION.container, MACHINE_CONDITION.bootstrap];

/** The object's condition as a wait. `otherwise` is the message while it has none. */
export function waitOn(object: WithConditions, type: string, otherwise: string): Wait {
  const { reason = "Pending", message } = conditionOf(object, type) ?? {};

  return {
    object: `${object.kind}/${object.metadata.name}`,
    condition: type,
    reason,
    message: message?.replace(/^\* /, "") || otherwise,
    stuck: roleOf(object) !== undefined && isStuck(reason),
  };
}

/** What went wrong before a deletion does not hold it up. */
export function removalWait(object: WithConditions, type: string, otherwise: string): Wait {
  const wait = waitOn(object, type, otherwise);
  // A deletion gives an object a new generation.
  const current = conditionOf(object, type)?.observedGeneration === object.metadata.generation;
  return { ...wait, stuck: current && wait.reason === STUCK_REASON.keepsFailing };
}

/** Core's messages are lists of details that lag behind, so they go beneath a heading of ours. */
export function headedWait(object: WithConditions, type: string, heading: string): Wait {
  const wait = waitOn(object, type, "");
  return { ...wait, message: wait.message ? `${heading}\n${wait.message}` : heading };
}

/** `needsReadyNode` is false in a cluster that was asked to have no pod network, where Nodes cannot turn Ready. */
export function machineView(objects: PlaneObjects, machine: Machine, needsReadyNode: boolean): MachineView {
  const infraMachine = infraMachineOf(objects, machine);
  const waitingFor = isDeleting(machine)
    ? deletionWait(machine, infraMachine)
    : creationWait(machine, infraMachine, needsReadyNode);
  return {
    name: machine.metadata.name,
    role: isControlPlane(machine) ? "control-plane" : "worker",
    state: isDeleting(machine)
      ? "Deleting"
      : !waitingFor
        ? "Ready"
        : waitingFor.stuck
          ? "Failed"
          : "Provisioning",
    simulated: isSimulated(infraMachine) || undefined,
    container: containerNameOf(infraMachine?.spec?.providerID),
    address: infraMachine?.status?.addresses?.find(({ type }) => type === "InternalIP")?.address,
    node: machine.status?.nodeRef?.name,
    waitingFor,
  };
}

function deletionWait(machine: Machine, infraMachine: InfraMachine | undefined): Wait {
  if (infraMachine && isDeleting(infraMachine)) {
    const removal = `Removing the ${isSimulated(infraMachine) ? "Node" : "container"}`;
    return removalWait(infraMachine, MACHINE_CONDITION.container, removal);
  }
  const heading = {
    DrainingNode: "Draining the Node",
    WaitingForVolumeDetach: "Waiting for volumes to detach",
    WaitingForPreDrainHook: "Waiting for a pre-drain hook",
    WaitingForPreTerminateHook: "Waiting for a pre-terminate hook",
  }[conditionOf(machine, "Deleting")?.reason ?? ""];
  return headedWait(machine, "Deleting", heading ?? "Deleting");
}

function creationWait(
  machine: Machine,
  infraMachine: InfraMachine | undefined,
  needsReadyNode: boolean,
): Wait | undefined {
  if (!infraMachine) {
    if (!isTrue(machine, "InfrastructureReady"))
      return waitOn(machine, "InfrastructureReady", "Waiting for its infrastructure");
  } else if (isTrue(infraMachine, FAULT_CONDITION)) {
    const wait = waitOn(infraMachine, FAULT_CONDITION, "");
    return { ...wait, stuck: wait.reason !== "Interrupted" };
  } else if (isUpdating(machine)) {
    const starting = { ...waitOn(machine, "Updating", ""), message: "Starting its update in place" };
    const underWay = conditionOf(infraMachine, UPDATE_CONDITION)?.status === "False";
    return underWay ? waitOn(infraMachine, UPDATE_CONDITION, "") : starting;
  } else if (!isTrue(infraMachine, "Ready")) {
    const steps = isSimulated(infraMachine) ? SIMULATED_STEPS : Object.values(MACHINE_CONDITION);
    // `Ready` has a reason of its own if the kubelet fails after the bootstrap.
    const own = isStuck(conditionOf(infraMachine, "Ready")?.reason ?? "");
    const type = (own ? undefined : steps.find((step) => !isTrue(infraMachine, step))) ?? "Ready";
    const wait = waitOn(infraMachine, type, "Waiting for the provider");
    // The bootstrap provider says why there is no data yet.
    const reason =
      wait.reason === "WaitingForBootstrapData" && conditionOf(machine, "BootstrapConfigReady")?.message;
    return reason ? { ...wait, message: `${wait.message}\n${reason}` } : wait;
  }
  if (!machine.status?.nodeRef)
    return { ...waitOn(machine, "NodeReady", ""), message: "Waiting for Cluster API to find the Node" };
  if (!needsReadyNode || isTrue(machine, "NodeReady")) return undefined;
  return headedWait(machine, "NodeReady", "Waiting for the Node to be Ready");
}
