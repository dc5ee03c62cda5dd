import { isControlPlane } from "../../api/cluster-facts.js";
import type { InfraMachine } from "../../api/kinds.js";
import {
  FINALIZER,
  MACHINE_CONDITION as TYPE,
  OURS,
  REFUSED,
  simulatedIdOf,
  STUCK_REASON,
} from "../../api/names.js";
import { machineSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { hasCode, toCapdError } from "../../base/errors.js";
import { keyOf, resourceOf } from "../../base/objects.js";
import { faulted, isTrue, met, readyFrom, unmet, type Verdict } from "../../kube/conditions.js";
import { nodeName } from "../../runtime/names.js";
import { beforeBootstrap, beforeCreation, beforeRemoval } from "../faults/declared.js";
import { interruption, INTERRUPTION_OPERATIONS } from "../faults/interruption.js";
import { simulatedFault } from "../faults/live.js";
import { claimMachine } from "../machine/claim.js";
import { dataSecretOf, failureDomainOf, subjectOf, type Subject } from "../machine/subject.js";
import type { Tools } from "../machine/tools.js";
import { AWAITING_CLUSTER, awaitedForData, TAKEN_AWAY } from "../machine/verdicts.js";
import * as objects from "../objects.js";
import { decide } from "./decide.js";
import { describeNode, nodeNameOf, registrationTask } from "./node.js";

const MADE = met(TYPE.container, "Simulated");
const JOINED = met(TYPE.bootstrap, "Completed");

/** A machine with no container. It does nothing on the engine, and goes on while that is down. */
export async function reconcileSimulated(
  tools: Tools,
  infraMachine: InfraMachine,
  ctx: Context,
): Promise<void> {
  const { env, operations } = tools;
  const subject = subjectOf(env, infraMachine);
  const { machine, cluster, identity } = subject;
  const standing = objects.standingOf(infraMachine, cluster, FINALIZER.machine, Boolean(machine && cluster));
  const interrupted = objects.heldBy(standing) ? undefined : interruption(tools, subject, ctx);
  const joined = isTrue(infraMachine, TYPE.bootstrap);
  const step = decide({
    ...standing,
    hasId: OURS.id in (infraMachine.metadata.annotations ?? {}),
    clusterHasId: identity !== undefined,
    controlPlane: machine !== undefined && isControlPlane(machine),
    hasProviderId: infraMachine.spec?.providerID !== undefined,
    hasBootstrapData: dataSecretOf(subject) !== undefined,
    joined,
    takenAway: interrupted?.over ?? false,
  });
  operations.stopAllBut(keyOf(infraMachine.metadata), [
    step,
    ...(interrupted ? INTERRUPTION_OPERATIONS : []),
  ]);
  const report = (container: Verdict, bootstrap?: Verdict): Promise<void> => {
    const parts = [container, bootstrap ?? (joined ? JOINED : unmet(TYPE.bootstrap, "WaitingForContainer"))];
    const fault = interrupted?.verdict ?? simulatedFault(infraMachine);
    const verdicts = [...parts, readyFrom(parts), objects.pausedVerdict(false), ...(fault ? [fault] : [])];
    return objects.writeStatus(env, infraMachine, { verdicts, ...statusFields(subject) }, ctx);
  };

  switch (step) {
    case "ignore":
    case "pause":
      // A pause stops controllers, not kubelets.
      if (step === "pause" && joined) serve(tools, subject, ctx);
      return objects.hold(env, infraMachine, step, ctx);
    case "release": {
      const held = interrupted?.over ? undefined : beforeRemoval(tools, subject, ctx);
      if (held && joined) serve(tools, subject, ctx);
      if (held) return report(held);
      tools.workloads.dismiss(infraMachine);
      return objects.release(env, infraMachine, FINALIZER.machine, ctx);
    }
    case "refuse": {
      const message = "A control-plane machine cannot be simulated. Take `simulated` out of its template.";
      return report(faulted(TYPE.container, STUCK_REASON.invalid, message));
    }
    case "awaitCluster":
      return report(AWAITING_CLUSTER);
    case "claim":
      return claimMachine(tools, subject, ctx);
    case "missing":
      tools.workloads.dismiss(infraMachine);
      return report(TAKEN_AWAY);
    case "publish": {
      const held = beforeCreation(tools, subject, ctx);
      if (held || !identity || !machine) return report(held ?? AWAITING_CLUSTER);
      const spec = { providerID: simulatedIdOf(nodeName(identity, machine.metadata.name)) };
      await env.client.patch(resourceOf(infraMachine), infraMachine, { spec }, ctx);
      return;
    }
    case "awaitData":
      return report(MADE, awaitedForData(subject));
    case "bootstrap":
      return report(MADE, beforeBootstrap(subject) ?? join(tools, subject, ctx));
    case "rest":
      serve(tools, subject, ctx);
      return report(MADE);
  }
}

function join(tools: Tools, subject: Subject, ctx: Context): Verdict {
  const { env, operations, workloads } = tools;
  const { infraMachine, cluster } = subject;
  const [key, task] = [keyOf(infraMachine.metadata), registrationTask(env, subject)];
  const waiting = (error?: unknown): Verdict =>
    error
      ? objects.failureVerdict(
          TYPE.bootstrap,
          toCapdError(error),
          hasCode(error, "ApiError", "Forbidden") ? REFUSED : "NotReady",
        )
      : unmet(TYPE.bootstrap, "NotReady", "Registering the Node");
  const registration = operations.result(key, task)?.value;
  if (!registration)
    return objects.progressVerdict(
      TYPE.bootstrap,
      operations.run(key, task, ctx),
      "NotReady",
      "Registering the Node",
    );
  try {
    const workload = cluster && workloads.open(cluster, ctx);
    if (!workload) return unmet(TYPE.bootstrap, "NotReady", "Waiting for the cluster's kubeconfig");
    const name = nodeNameOf(subject);
    const node = workload.nodes.get(name);
    const { registered, error } = workloads.simulate(
      workload,
      infraMachine,
      describeNode(tools, subject, { registration, node }, ctx),
    );
    return registered ? JOINED : waiting(error ?? workload.nodes.error);
  } catch (error) {
    return waiting(error);
  }
}

/** Keeps up the Node of a machine that has joined. One that was deleted stays so, as it does under a kubelet. */
function serve(tools: Tools, subject: Subject, ctx: Context): void {
  const workload = subject.cluster && tools.workloads.open(subject.cluster, ctx);
  const node = workload?.nodes.get(nodeNameOf(subject));
  if (workload && node)
    tools.workloads.simulate(workload, subject.infraMachine, describeNode(tools, subject, { node }, ctx));
}

function statusFields(subject: Subject): InfraMachine["status"] {
  const { spec } = subject.infraMachine;
  if (!spec?.providerID) return {};
  return {
    addresses: [{ type: "Hostname", address: nodeNameOf(subject) }],
    failureDomain: failureDomainOf(subject),
    initialization: { provisioned: true },
    interruptible: machineSettings(spec).interruptible,
  };
}
