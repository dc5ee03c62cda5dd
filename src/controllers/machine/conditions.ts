import { isControlPlane, isInitialized } from "../../api/cluster-facts.js";
import type { InfraMachine } from "../../api/kinds.js";
import { MACHINE_CONDITION as TYPE, STUCK_REASON } from "../../api/names.js";
import { conditionOf, faulted, met, unmet, type ConditionUpdate } from "../../kube/conditions.js";
import type { BootstrapResult } from "../../node/bootstrap.js";
import type { Container } from "../../runtime/types.js";
import type { MachineScope } from "./scope.js";

/** A machine's conditions in order: the reason of each when it is done, and what later ones say while it is not. */
const STAGES = [
  { type: TYPE.container, done: "Provisioned", blocking: "WaitingForContainer" },
  { type: TYPE.boot, done: "Ready", blocking: "WaitingForCGroups" },
  { type: TYPE.preload, done: "Ready", blocking: "WaitingForPreloadedImages", lasting: true },
  { type: TYPE.bootstrap, done: "Completed", blocking: "", lasting: true },
];

export const AWAITING_CLUSTER = unmet(
  TYPE.container,
  "WaitingForClusterInfrastructureReady",
  "Waiting for the Cluster's infrastructure",
);
export const TERMINATED = faulted(
  TYPE.container,
  STUCK_REASON.missing,
  "It was taken away at the deadline of its interruption.",
);

const REPLACE = "delete this Machine to have it replaced";

export function missingCondition(container: Container | undefined): ConditionUpdate {
  const message = container?.lost
    ? `The container is lost, since ${container.lost}: ${REPLACE}, or let a MachineHealthCheck do that.`
    : `The container was removed and is not made again: ${REPLACE}.`;
  return faulted(TYPE.container, STUCK_REASON.missing, message);
}

export function stoppedCondition({ name, state }: Container): ConditionUpdate {
  // The engine is about to start it, so there is nothing for the user to do yet.
  if (state === "restarting")
    return unmet(TYPE.container, "NotProvisioned", `The container ${name} is restarting`);
  const what = state === "paused" ? "is paused. Unpause it" : "is stopped. Start it";
  return faulted(TYPE.container, STUCK_REASON.stopped, `The container ${name} ${what}, or ${REPLACE}.`);
}

export function bootstrapCondition(result: BootstrapResult): ConditionUpdate {
  return result.state === "succeeded"
    ? met(TYPE.bootstrap, "Completed")
    : faulted(TYPE.bootstrap, STUCK_REASON[result.state], result.message);
}

/** Whether the object's own status says how a boot ended. */
export function hasRecordedBoot(infraMachine: InfraMachine): boolean {
  const boot = conditionOf(infraMachine, TYPE.boot);
  return boot?.status === "True" || boot?.reason === STUCK_REASON.bootFailed;
}

/** How the bootstrap ended according to the object's own status, which saves asking the node again. */
export function recordedBootstrap(infraMachine: InfraMachine): BootstrapResult | undefined {
  const { status, reason, message = "" } = conditionOf(infraMachine, TYPE.bootstrap) ?? {};
  if (status === "True") return { state: "succeeded" };
  if (reason === STUCK_REASON.failed) return { state: "failed", message };
  return reason === STUCK_REASON.timedOut ? { state: "timedOut", message } : undefined;
}

/** All stages' conditions, from that of the stage that the machine has reached. */
export function stageConditions(infraMachine: InfraMachine, current: ConditionUpdate): ConditionUpdate[] {
  const at = STAGES.findIndex(({ type }) => type === current.type);
  return STAGES.map(({ type, done, lasting }, index) => {
    if (index < at) return met(type, done);
    if (index === at) return current;
    // What was done in the node stays done while the node is down.
    const stored = conditionOf(infraMachine, type);
    const ended = stored?.status === "True" || (type === TYPE.bootstrap && recordedBootstrap(infraMachine));
    return lasting && stored && ended ? stored : unmet(type, STAGES[at]?.blocking ?? "");
  });
}

export function awaitingData({ machine, cluster }: MachineScope): ConditionUpdate {
  if (!cluster?.status?.initialization?.infrastructureProvisioned) {
    return unmet(TYPE.bootstrap, "WaitingForClusterInfrastructureReady", "Waiting for the load balancer");
  }
  if (!isInitialized(cluster) && machine && !isControlPlane(machine)) {
    return unmet(TYPE.bootstrap, "WaitingForControlPlaneInitialized", "Waiting for the control plane");
  }
  return unmet(TYPE.bootstrap, "WaitingForBootstrapData", "Waiting for bootstrap data");
}
