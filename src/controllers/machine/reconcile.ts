import type { InfraMachine } from "../../api/kinds.js";
import { FINALIZER, MACHINE_CONDITION, OURS, providerIdOf } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { LABEL } from "../../base/labels.js";
import { keyOf, resourceOf } from "../../base/objects.js";
import { readyFrom, unmet, type Verdict } from "../../kube/conditions.js";
import type { BootstrapResult } from "../../node/bootstrap.js";
import type { Task } from "../operations.js";
import { bootstrapTask } from "./bootstrap.js";
import { createTask } from "./create.js";
import { decide, type Step } from "./decide.js";
import { hasBuiltinNetwork, NODE_OPERATIONS, serveNode, type Tools } from "./node.js";
import {
  addressesOf,
  dataSecretOf,
  failureDomainOf,
  isComplete,
  subjectOf,
  type Subject,
} from "./subject.js";
import { bootTask, preloadTask, removeTask } from "./tasks.js";
import { ladderVerdicts, recordedBootstrap } from "./verdicts.js";
import * as objects from "../objects.js";

/** In these the node is up, and may have registered. */
const SERVING: readonly Step[] = ["bootstrap", "rest"];

export async function reconcile(tools: Tools, infraMachine: InfraMachine, ctx: Context): Promise<void> {
  const { env, operations } = tools;
  const key = keyOf(infraMachine.metadata);
  const subject = subjectOf(env, infraMachine);
  const { step, task, bootstrap } = observe(tools, subject);
  operations.stopAllBut(key, SERVING.includes(step) ? [step, ...NODE_OPERATIONS] : [step]);

  switch (step) {
    case "ignore":
    case "pause":
      return objects.hold(env, infraMachine, step, ctx);
    case "release":
      return objects.release(env, infraMachine, FINALIZER.machine, ctx);
    case "claim": {
      const id = infraMachine.metadata.annotations?.[OURS.id] ?? subject.identity?.id ?? "";
      return objects.claim(env, infraMachine, { finalizer: FINALIZER.machine, id }, ctx);
    }
    case "publish": {
      const spec = { providerID: providerIdOf(subject.container?.name ?? "") };
      await env.client.patch(resourceOf(infraMachine), infraMachine, { spec }, ctx);
      return;
    }
    default: {
      const progress = task && operations.run(key, task, ctx);
      const ladder = ladderVerdicts({ step, subject, progress, bootstrap, engineError: env.inventory.error });
      const parts = ladder && [...ladder, ...networkVerdicts(tools, subject, step, ctx)];
      const verdicts = [...(parts ? [...parts, readyFrom(parts)] : []), objects.pausedVerdict(false)];
      return objects.writeStatus(env, infraMachine, { verdicts, ...statusFields(subject) }, ctx);
    }
  }
}

function observe(
  { env, operations }: Tools,
  subject: Subject,
): { step: Step; task?: Task; bootstrap?: BootstrapResult } {
  const { infraMachine, machine, cluster, container } = subject;
  const result = <T>(task: Task<T> | undefined): { value: T } | undefined =>
    task && operations.result(keyOf(infraMachine.metadata), task);
  const tasks = {
    remove: removeTask(env, subject),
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
    ...objects.standingOf(infraMachine, cluster, FINALIZER.machine, Boolean(machine && cluster)),
    hasId: OURS.id in (infraMachine.metadata.annotations ?? {}),
    clusterHasId: subject.identity !== undefined,
    engineDown: env.inventory.error !== undefined,
    removed: result(tasks.remove) !== undefined,
    container: container?.state,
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
    initialization: infraMachine.spec?.providerID ? { provisioned: true } : undefined,
  };
}
