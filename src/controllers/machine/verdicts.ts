import { isControlPlane, isInitialized } from "../../api/cluster-facts.js";
import type { InfraMachine } from "../../api/kinds.js";
import { MACHINE_CONDITION as TYPE, STUCK_REASON } from "../../api/names.js";
import type { CapdError } from "../../base/errors.js";
import { conditionOf, faulted, met, unmet, type Verdict } from "../../kube/conditions.js";
import type { BootstrapResult } from "../../node/bootstrap.js";
import { engineVerdict, progressVerdict } from "../objects.js";
import type { Progress } from "../operations.js";
import type { Step } from "./decide.js";
import type { Subject } from "./subject.js";

/** A machine's steps in order: the reason of each when it is done, and what later ones say while it is not. */
const LADDER = [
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
export const TAKEN_AWAY = faulted(
  TYPE.container,
  STUCK_REASON.missing,
  "It was taken away at the deadline of its interruption.",
);

export interface Situation {
  step: Step;
  subject: Subject;
  progress?: Progress;
  bootstrap?: BootstrapResult;
  engineError?: CapdError;
  /** A declared fault that holds the step back. */
  held?: Verdict;
}

/** How the bootstrap ended according to the object's own status, which saves asking the node again. */
export function recordedBootstrap(infraMachine: InfraMachine): BootstrapResult | undefined {
  const { status, reason, message = "" } = conditionOf(infraMachine, TYPE.bootstrap) ?? {};
  if (status === "True") return { state: "succeeded" };
  if (reason === STUCK_REASON.failed) return { state: "failed", message };
  return reason === STUCK_REASON.timedOut ? { state: "timedOut", message } : undefined;
}

/** One verdict for each step of the ladder, or undefined where the stored conditions are to stand. */
export function ladderVerdicts(situation: Situation): Verdict[] | undefined {
  const { step, subject, progress } = situation;
  // A manager that starts checks each boot again, and a node in a crash loop boots again and again.
  const boot = conditionOf(subject.infraMachine, TYPE.boot);
  if (
    step === "boot" &&
    !progress?.error &&
    (boot?.status === "True" || boot?.reason === STUCK_REASON.bootFailed)
  ) {
    return undefined;
  }
  const current = situation.held ?? currentVerdict(situation);
  const at = current ? LADDER.findIndex(({ type }) => type === current.type) : LADDER.length;
  return LADDER.map(({ type, done, lasting }, index) => {
    if (index < at) return met(type, done);
    if (current && index === at) return current;
    // What was done in the node stays done while the node is down.
    const stored = conditionOf(subject.infraMachine, type);
    const ended =
      stored?.status === "True" || (type === TYPE.bootstrap && recordedBootstrap(subject.infraMachine));
    return lasting && stored && ended ? stored : unmet(type, LADDER[at]?.blocking ?? "");
  });
}

/** The verdict of the first step that is not done. */
function currentVerdict({ step, subject, progress, bootstrap, engineError }: Situation): Verdict | undefined {
  const underWay = (type: string, reason: string, message: string): Verdict =>
    progressVerdict(type, progress, reason, message);
  const replace = "delete this Machine to have it replaced";
  switch (step) {
    case "awaitEngine":
      return engineError && engineVerdict(TYPE.container, engineError);
    case "remove":
      return underWay(TYPE.container, "Deleting", "Removing the container");
    case "awaitCluster":
      return AWAITING_CLUSTER;
    case "takeAway":
      return underWay(TYPE.container, "Deleting", "Removing the container of an interrupted machine");
    case "takenAway":
      return TAKEN_AWAY;
    case "create":
      return underWay(TYPE.container, "NotProvisioned", "Creating the container");
    case "missing":
      return faulted(
        TYPE.container,
        STUCK_REASON.missing,
        `The container was removed and is not made again: ${replace}.`,
      );
    case "stopped": {
      const { name = "", state } = subject.container ?? {};
      const what = state === "paused" ? "is paused. Unpause it" : "is stopped. Start it";
      // The engine is about to start it, so there is nothing for the user to do yet.
      if (state === "restarting")
        return unmet(TYPE.container, "NotProvisioned", `The container ${name} is restarting`);
      return faulted(TYPE.container, STUCK_REASON.stopped, `The container ${name} ${what}, or ${replace}.`);
    }
    case "boot":
      return underWay(TYPE.boot, "NotReady", "Booting");
    case "preload":
      return underWay(TYPE.preload, "NotReady", "Importing images");
    case "awaitData":
      return awaitedForData(subject);
    case "bootstrap":
      return underWay(TYPE.bootstrap, "NotReady", "Starting the bootstrap");
    case "failed":
      if (!bootstrap || bootstrap.state === "succeeded") return undefined;
      return faulted(TYPE.bootstrap, STUCK_REASON[bootstrap.state], bootstrap.message);
    default:
      return undefined;
  }
}

export function awaitedForData({ machine, cluster }: Subject): Verdict {
  if (!cluster?.status?.initialization?.infrastructureProvisioned) {
    return unmet(TYPE.bootstrap, "WaitingForClusterInfrastructureReady", "Waiting for the load balancer");
  }
  if (!isInitialized(cluster) && machine && !isControlPlane(machine)) {
    return unmet(TYPE.bootstrap, "WaitingForControlPlaneInitialized", "Waiting for the control plane");
  }
  return unmet(TYPE.bootstrap, "WaitingForBootstrapData", "Waiting for bootstrap data");
}
