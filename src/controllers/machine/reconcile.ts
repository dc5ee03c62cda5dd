import type { InfraMachine } from "../../api/kinds.js";
import { FINALIZER, MACHINE_CONDITION, OURS, providerIdOf } from "../../api/names.js";
import { machineSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { LABEL } from "../../base/labels.js";
import { keyOf, resourceOf } from "../../base/objects.js";
import { readyFrom, unmet, type Verdict } from "../../kube/conditions.js";
import type { BootstrapResult } from "../../node/bootstrap.js";
import { beforeBootstrap, beforeCreation, beforeRemoval } from "../faults/declared.js";
import { interruption, INTERRUPTION_OPERATIONS } from "../faults/interruption.js";
import { containerFault, FAULT_OPERATION } from "../faults/live.js";
import type { Task } from "../operations.js";
import { bootstrapTask } from "./bootstrap.js";
import { claimMachine } from "./claim.js";
import { createTask } from "./create.js";
import { decide, type Step } from "./decide.js";
import { KUBELET_OPERATION, kubeletVerdict, lacksReadyNode } from "./kubelet.js";
import { hasBuiltinNetwork, NODE_OPERATIONS, serveNode } from "./node.js";
import {
  addressesOf,
  dataSecretOf,
  failureDomainOf,
  isComplete,
  subjectOf,
  type Subject,
} from "./subject.js";
import { bootTask, preloadTask, removeTask } from "./tasks.js";
import type { Tools } from "./tools.js";
import { ladderVerdicts, recordedBootstrap } from "./verdicts.js";
import * as objects from "../objects.js";

/** In these the node is up, and may have registered. */
const SERVING: readonly Step[] = ["bootstrap", "rest"];
/** In these a live fault is put on or taken off, or found to have no container to act on. */
const FAULTABLE: readonly Step[] = [
  "create",
  "missing",
  "stopped",
  "boot",
  "preload",
  "awaitData",
  "bootstrap",
  "failed",
  "rest",
];

export async function reconcile(tools: Tools, infraMachine: InfraMachine, ctx: Context): Promise<void> {
  const { env, operations } = tools;
  const key = keyOf(infraMachine.metadata);
  const subject = subjectOf(env, infraMachine);
  const { machine, cluster } = subject;
  const standing = objects.standingOf(infraMachine, cluster, FINALIZER.machine, Boolean(machine && cluster));
  const interrupted = objects.heldBy(standing) ? undefined : interruption(tools, subject, ctx);
  const takenAway = interrupted?.over;
  const { step, task, bootstrap } = observe(tools, subject, { ...standing, takenAway });
  const held = takenAway ? undefined : heldByFault(tools, subject, step, ctx);
  const faultable = !interrupted && FAULTABLE.includes(step);
  const unready = step === "rest" && isComplete(subject) && lacksReadyNode(tools, subject);
  operations.stopAllBut(key, [
    ...(unready ? [KUBELET_OPERATION] : []),
    ...(held ? [] : [step]),
    ...(SERVING.includes(step) ? NODE_OPERATIONS : []),
    ...(interrupted ? INTERRUPTION_OPERATIONS : []),
    ...(faultable ? [FAULT_OPERATION] : []),
  ]);

  switch (step) {
    case "ignore":
    case "pause":
      return objects.hold(env, infraMachine, step, ctx);
    case "release":
      return objects.release(env, infraMachine, FINALIZER.machine, ctx);
    case "claim":
      return claimMachine(tools, subject, ctx);
    case "publish": {
      const spec = { providerID: providerIdOf(subject.container?.name ?? "") };
      await env.client.patch(resourceOf(infraMachine), infraMachine, { spec }, ctx);
      return;
    }
    default: {
      const progress = task && !held ? operations.run(key, task, ctx) : undefined;
      const ladder = ladderVerdicts({
        step,
        subject,
        progress,
        bootstrap,
        held,
        engineError: env.inventory.error,
      });
      const parts = ladder && [...ladder, ...networkVerdicts(tools, subject, step, ctx)];
      const fault = faultable ? containerFault(tools, subject, ctx) : interrupted?.verdict;
      const kubelet = unready ? kubeletVerdict(tools, subject, ctx) : undefined;
      const verdicts = [
        ...(parts ? [...parts, kubelet ?? readyFrom(parts)] : []),
        objects.pausedVerdict(false),
        ...(fault ? [fault] : []),
      ];
      return objects.writeStatus(env, infraMachine, { verdicts, ...statusFields(subject) }, ctx);
    }
  }
}

function heldByFault(tools: Tools, subject: Subject, step: Step, ctx: Context): Verdict | undefined {
  if (step === "create") return beforeCreation(tools, subject, ctx);
  if (step === "bootstrap") return beforeBootstrap(subject);
  return step === "remove" ? beforeRemoval(tools, subject, ctx) : undefined;
}

function observe(
  { env, operations }: Tools,
  subject: Subject,
  standing: objects.Standing & { takenAway?: boolean },
): { step: Step; task?: Task; bootstrap?: BootstrapResult } {
  const { infraMachine, machine, container } = subject;
  const result = <T>(task: Task<T> | undefined): { value: T } | undefined =>
    task && operations.result(keyOf(infraMachine.metadata), task);
  const tasks = {
    remove: removeTask(env, subject),
    takeAway: { ...removeTask(env, subject), name: "takeAway" },
    create: createTask(env, subject),
    ...(isComplete(subject) && {
      boot: bootTask(env, subject),
      preload: preloadTask(env, subject),
      bootstrap: bootstrapTask(env, subject),
    }),
  };
  const joinedBeforeUs = container && !(LABEL.id in container.labels) && machine?.status?.nodeRef;
  const bootstrap: BootstrapResult | undefined = joinedBeforeUs
    ? { state: "succeeded" }
    : (recordedBootstrap(infraMachine) ?? result(tasks.bootstrap)?.value);
  const step = decide({
    ...standing,
    hasId: OURS.id in (infraMachine.metadata.annotations ?? {}),
    clusterHasId: subject.identity !== undefined,
    engineDown: env.inventory.error !== undefined,
    removed: result(tasks.remove) !== undefined,
    container: container?.state,
    creating: operations.isUnderWay(keyOf(infraMachine.metadata), "create"),
    hasProviderId: infraMachine.spec?.providerID !== undefined,
    booted: result(tasks.boot) !== undefined,
    preloaded: !tasks.preload || result(tasks.preload) !== undefined,
    hasBootstrapData: dataSecretOf(subject) !== undefined,
    bootstrap: bootstrap && (bootstrap.state === "succeeded" ? "succeeded" : "failed"),
  });
  return { step, task: (tasks as Partial<Record<Step, Task>>)[step], bootstrap };
}

function networkVerdicts(tools: Tools, subject: Subject, step: Step, ctx: Context): Verdict[] {
  const verdict =
    SERVING.includes(step) && isComplete(subject)
      ? serveNode(tools, subject, step === "rest", ctx)
      : unmet(MACHINE_CONDITION.podNetwork, "WaitingForNode");
  return subject.cluster && hasBuiltinNetwork(tools.env, subject.cluster) ? [verdict] : [];
}

function statusFields(subject: Subject): InfraMachine["status"] {
  if (!isComplete(subject) || subject.container.state !== "running") return {};
  const { infraMachine, container } = subject;
  const addresses = addressesOf(subject).flatMap((address) => [
    { type: "InternalIP" as const, address },
    { type: "ExternalIP" as const, address },
  ]);
  return {
    addresses: [{ type: "Hostname", address: container.name }, ...addresses],
    failureDomain: failureDomainOf(subject),
    interruptible: machineSettings(infraMachine.spec).interruptible,
    initialization: infraMachine.spec?.providerID ? { provisioned: true } : undefined,
  };
}
