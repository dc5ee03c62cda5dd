import { DOCKER_MACHINES, type DockerMachine } from "../../api/kinds.js";
import { FINALIZER, MACHINE_CONDITION, OURS, providerIdOf } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { isDeleting, keyOf } from "../../base/objects.js";
import { readyFrom, unmet, type Verdict } from "../../kube/conditions.js";
import type { BootstrapResult } from "../../node/bootstrap.js";
import { LABEL } from "../../base/labels.js";
import * as objects from "../objects.js";
import type { Task } from "../operations.js";
import { decide, type Step } from "./decide.js";
import { hasBuiltinNetwork, NODE_OPERATIONS, serveNode, type Tools } from "./node.js";
import { addressesOf, isComplete, subjectOf, type Subject } from "./subject.js";
import { bootstrapTask, bootTask, createTask, preloadTask, removeTask } from "./tasks.js";
import { ladderVerdicts, recordedBootstrap } from "./verdicts.js";

/** In these the node is up, and may have registered. */
const SERVING: readonly Step[] = ["bootstrap", "rest"];

export async function reconcile(tools: Tools, dockerMachine: DockerMachine, ctx: Context): Promise<void> {
  const { env, operations } = tools;
  const key = keyOf(dockerMachine.metadata);
  const subject = subjectOf(env, dockerMachine);
  const { step, task, bootstrap } = observe(tools, subject);
  operations.stopAllBut(key, SERVING.includes(step) ? [step, ...NODE_OPERATIONS] : [step]);

  switch (step) {
    case "ignore":
      return;
    case "pause":
      return objects.writeStatus(
        env,
        DOCKER_MACHINES,
        dockerMachine,
        { verdicts: [objects.pausedVerdict(true)] },
        ctx,
      );
    case "release":
      return objects.release(env, DOCKER_MACHINES, dockerMachine, FINALIZER.machine, ctx);
    case "claim": {
      const id = dockerMachine.metadata.annotations?.[OURS.id] ?? subject.identity?.id ?? "";
      return objects.claim(env, DOCKER_MACHINES, dockerMachine, { finalizer: FINALIZER.machine, id }, ctx);
    }
    case "publish": {
      const spec = { providerID: providerIdOf(subject.container?.name ?? "") };
      await env.client.patch(DOCKER_MACHINES, dockerMachine, { spec }, ctx);
      return;
    }
    default: {
      const progress = task && operations.run(key, task, ctx);
      const ladder = ladderVerdicts({ step, subject, progress, bootstrap, engineError: env.inventory.error });
      const parts = ladder && [...ladder, ...networkVerdicts(tools, subject, step, ctx)];
      const verdicts = [...(parts ? [...parts, readyFrom(parts)] : []), objects.pausedVerdict(false)];
      return objects.writeStatus(
        env,
        DOCKER_MACHINES,
        dockerMachine,
        { verdicts, ...statusFields(subject) },
        ctx,
      );
    }
  }
}

function observe(
  { env, operations }: Tools,
  subject: Subject,
): { step: Step; task?: Task; bootstrap?: BootstrapResult } {
  const { dockerMachine, machine, cluster, container } = subject;
  const result = <T>(task: Task<T> | undefined): { value: T } | undefined =>
    task && operations.result(keyOf(dockerMachine.metadata), task);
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
    : (recordedBootstrap(dockerMachine) ?? result(tasks.bootstrap)?.value);
  const step = decide({
    owned: machine !== undefined && cluster !== undefined,
    paused: objects.isPaused(dockerMachine, cluster),
    deleting: isDeleting(dockerMachine),
    hasFinalizer: objects.hasFinalizer(dockerMachine, FINALIZER.machine),
    hasId: OURS.id in (dockerMachine.metadata.annotations ?? {}),
    clusterHasId: subject.identity !== undefined,
    engineDown: env.inventory.error !== undefined,
    removed: result(tasks.remove) !== undefined,
    container: container?.state,
    hasProviderId: dockerMachine.spec?.providerID !== undefined,
    booted: result(tasks.boot) !== undefined,
    preloaded: !tasks.preload || result(tasks.preload) !== undefined,
    hasBootstrapData: Boolean(machine?.spec.bootstrap?.dataSecretName),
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

function statusFields(subject: Subject): DockerMachine["status"] {
  if (!isComplete(subject) || subject.container.state !== "running") return {};
  const { dockerMachine, machine, container } = subject;
  const addresses = addressesOf(subject).flatMap((address) => [
    { type: "InternalIP" as const, address },
    { type: "ExternalIP" as const, address },
  ]);
  return {
    addresses: [{ type: "Hostname", address: container.name }, ...addresses],
    failureDomain: machine.spec.failureDomain,
    initialization: dockerMachine.spec?.providerID ? { provisioned: true } : undefined,
  };
}
