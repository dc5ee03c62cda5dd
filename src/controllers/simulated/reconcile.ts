import { isControlPlane, isInitialized } from "../../api/cluster-facts.js";
import {
  FINALIZER,
  MACHINE_CONDITION as TYPE,
  REFUSED,
  simulatedIdOf,
  STUCK_REASON,
} from "../../api/names.js";
import { machineSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { hasCode, toCapdError } from "../../base/errors.js";
import { faulted, isTrue, met, unmet, type ConditionUpdate } from "../../kube/conditions.js";
import { nodeName } from "../../runtime/names.js";
import { beforeBootstrap, beforeCreation, beforeRemoval } from "../faults/declared.js";
import { interrupt, INTERRUPTION_OPERATIONS } from "../faults/interruption.js";
import { simulatedFault } from "../faults/live.js";
import { claimMachine, observeMachine, setProviderId, statusFields } from "../machine/common.js";
import { AWAITING_CLUSTER, awaitingData, TERMINATED } from "../machine/conditions.js";
import { DEVICE_OPERATIONS, serveDevices } from "../machine/devices.js";
import type { MachineScope } from "../machine/scope.js";
import * as objects from "../objects.js";
import type { Progress } from "../operations.js";
import { decide } from "./decide.js";
import { describeNode, nodeNameOf, registrationTask } from "./node.js";

const MADE = met(TYPE.container, "Simulated");
const REGISTERING = "Registering the Node";
const JOINED = met(TYPE.bootstrap, "Completed");

/** A machine with no container. It does nothing on the engine, and goes on while that is down. */
export async function reconcileSimulated(scope: MachineScope, ctx: Context): Promise<void> {
  const { env, operations, workloadClusters, key, infraMachine, machine, cluster, identity } = scope;
  const seen = observeMachine(scope, ctx);
  const joined = isTrue(infraMachine, TYPE.bootstrap);
  // Data that no bootstrap provider has made is there before the control plane is.
  const early = cluster?.spec?.controlPlaneRef && !isInitialized(cluster);
  const step = decide({
    ...seen,
    hasBootstrapData: seen.hasBootstrapData && !early,
    joined,
    controlPlane: machine !== undefined && isControlPlane(machine),
  });

  const interruption = interrupt(scope, seen.interruptAt, ctx);
  operations.stopAllBut(key, [step, ...DEVICE_OPERATIONS, ...(interruption ? INTERRUPTION_OPERATIONS : [])]);
  const report = (container: ConditionUpdate, bootstrap?: ConditionUpdate): Promise<void> => {
    const parts = [container, bootstrap ?? (joined ? JOINED : unmet(TYPE.bootstrap, "WaitingForContainer"))];
    const fault = interruption ?? simulatedFault(infraMachine);
    const conditions = objects
      .withReady(parts)
      .concat(fault ?? [], (step === "idle" && serveDevices(scope, ctx)) || []);
    const fields = infraMachine.spec?.providerID ? statusFields(scope, nodeNameOf(scope)) : {};
    return objects.writeStatus(env, infraMachine, { conditions, ...fields }, ctx, { quiet: true });
  };
  const providerID = identity && machine && simulatedIdOf(nodeName(identity, machine.metadata.name));

  switch (step) {
    case "ignore":
    case "pause":
      // A pause stops controllers, not kubelets.
      if (step === "pause" && joined) serve(scope, ctx);
      return objects.skip(env, infraMachine, step, ctx);
    case "release": {
      const held = seen.terminated ? undefined : beforeRemoval(scope, ctx);
      if (held && joined) serve(scope, ctx);
      if (held) return report(held);
      workloadClusters.forget(key);
      return objects.release(env, infraMachine, FINALIZER.machine, ctx);
    }
    case "refuse": {
      const message = "A control-plane machine cannot be simulated. Take `simulated` out of its template.";
      return report(faulted(TYPE.container, STUCK_REASON.invalid, message));
    }
    case "awaitCluster":
      return report(AWAITING_CLUSTER);
    case "claim":
      // Each write wakes Cluster API, so two become one where no fault comes between them.
      return claimMachine(
        scope,
        ctx,
        machineSettings(infraMachine.spec).faults || seen.hasProviderId ? undefined : providerID,
      );
    case "terminated":
      workloadClusters.forget(key);
      return report(TERMINATED);
    case "publish": {
      const held = beforeCreation(scope, ctx);
      return held || !providerID ? report(held ?? AWAITING_CLUSTER) : setProviderId(scope, providerID, ctx);
    }
    case "awaitData":
      return report(MADE, awaitingData(scope));
    case "bootstrap": {
      const bootstrap = beforeBootstrap(scope) ?? join(scope, ctx);
      // Likewise, a registration is reported when it has ended.
      const silent = bootstrap.message === REGISTERING && !infraMachine.status?.conditions;
      return silent ? undefined : report(MADE, bootstrap);
    }
    case "idle":
      serve(scope, ctx);
      return report(MADE);
  }
}

function join(scope: MachineScope, ctx: Context): ConditionUpdate {
  const { operations, workloadClusters, key, cluster } = scope;
  const task = registrationTask(scope);
  const registering = (progress?: Progress): ConditionUpdate =>
    objects.progressCondition(TYPE.bootstrap, progress, "NotReady", REGISTERING);
  const failed = (error: unknown): ConditionUpdate => {
    const reason = hasCode(error, "ApiError", "Forbidden") ? REFUSED : "NotReady";
    return objects.failureCondition(TYPE.bootstrap, toCapdError(error), reason);
  };
  const registration = operations.result(key, task)?.value;
  if (!registration) return registering(operations.run(key, task, ctx));
  try {
    const workload = cluster && workloadClusters.open(cluster, ctx);
    if (!workload) return unmet(TYPE.bootstrap, "NotReady", "Waiting for the cluster's kubeconfig");
    const node = describeNode(scope, { registration, node: workload.nodes.get(nodeNameOf(scope)) }, ctx);
    const { registered, error = workload.nodes.error } = workloadClusters.simulate(workload, key, node);
    if (registered) return JOINED;
    return error ? failed(error) : registering();
  } catch (error) {
    return failed(error);
  }
}

/** Keeps up the Node of a machine that has joined. One that was deleted stays so, as it does under a kubelet. */
function serve(scope: MachineScope, ctx: Context): void {
  const { workloadClusters, key, cluster } = scope;
  const workload = cluster && workloadClusters.tryOpen(cluster, ctx);
  const node = workload?.nodes.get(nodeNameOf(scope));
  if (workload && node) workloadClusters.simulate(workload, key, describeNode(scope, { node }, ctx));
}
