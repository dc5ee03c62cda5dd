import { familiesOf, isControlPlane } from "../../api/cluster-facts.js";
import type { Machine } from "../../api/core.js";
import type { DockerMachine } from "../../api/kinds.js";
import { OURS, providerIdOf } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { parseDuration } from "../../base/duration.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { digest, fromBase64 } from "../../base/text.js";
import { compilePlan } from "../../bootstrap/compile.js";
import type { BootstrapPlan } from "../../bootstrap/plan.js";
import { SECRETS } from "../../kube/builtins.js";
import { recordEvent } from "../../kube/events.js";
import { launch } from "../../network/launch.js";
import { ensureNetwork } from "../../network/networks.js";
import { waitForBoot } from "../../node/boot.js";
import { bootstrapNode, type BootstrapResult } from "../../node/bootstrap.js";
import { preloadImage } from "../../node/preload.js";
import { nodeImage, nodePlacement } from "../../node/spec.js";
import { LABEL } from "../../base/labels.js";
import { nodeName, suffixFor } from "../../runtime/names.js";
import type { Container } from "../../runtime/types.js";
import { bootOf, createContainer, nameTaken, removeContainers } from "../containers.js";
import type { Environment } from "../environment.js";
import type { Task } from "../operations.js";
import { isContainerOf } from "../../api/ownership.js";
import type { Complete, Subject } from "./subject.js";

const DEFAULT_BOOTSTRAP_TIMEOUT_MS = 300_000;

function imageOf(dockerMachine: DockerMachine, machine: Machine): string {
  const image = dockerMachine.spec?.customImage || (machine.spec.version && nodeImage(machine.spec.version));
  if (image) return image;
  throw new CapdError("InvalidInput", "there is no node image to use", {
    remedy: "Set the Machine's spec.version, or spec.customImage in its DockerMachine's template.",
    retryable: false,
  });
}

function withImageRemedy(error: unknown): never {
  if (!hasCode(error, "ImageUnavailable")) throw error;
  throw new CapdError(error.code, error.message, {
    remedy:
      "Choose a Kubernetes version that has a node image, load that image into the engine, or name another in spec.customImage.",
    retryable: error.retryable,
  });
}

export function createTask(
  env: Environment,
  { dockerMachine, machine, cluster, identity }: Subject,
): Task | undefined {
  if (!machine || !cluster || !identity) return undefined;
  return {
    name: "create",
    input: digest([
      machine.spec.version,
      dockerMachine.spec,
      dockerMachine.metadata.annotations?.[OURS.retry],
    ]),
    async work(ctx, report) {
      const request = {
        owner: dockerMachine.metadata.name,
        image: imageOf(dockerMachine, machine),
        controlPlane: isControlPlane(machine),
        failureDomain: machine.spec.failureDomain,
        ipv6: familiesOf(cluster).includes("ipv6"),
        extraMounts: dockerMachine.spec?.extraMounts ?? [],
        network: await ensureNetwork(env.runtime, env.settings.network, ctx),
        env: env.settings.env,
        cluster: identity,
      };
      const isOurs = (container: Container): boolean => isContainerOf(dockerMachine, container);
      // Any other container may hold this one name. We find ours by its labels, so it can take a suffix alone.
      const apart = nodeName(
        { ...identity, suffix: suffixFor(identity.id + request.owner) },
        machine.metadata.name,
      );
      const cutOff = env.inventory.list().find(isOurs)?.name;
      for (const name of cutOff ? [cutOff] : [nodeName(identity, machine.metadata.name), apart]) {
        const start = (): Promise<Container> => launch(env.runtime, nodePlacement({ ...request, name }), ctx);
        const creation = { name, image: request.image, isOurs, launch: start };
        if (await createContainer(env, creation, report, ctx).catch(withImageRemedy)) return;
      }
      throw nameTaken(apart);
    },
  };
}

export function bootTask(env: Environment, { container }: Complete): Task {
  return {
    name: "boot",
    input: bootOf(container),
    work: (ctx) => waitForBoot(env.runtime, container.name, ctx),
  };
}

export function preloadTask(env: Environment, { dockerMachine, container }: Complete): Task | undefined {
  const images = dockerMachine.spec?.preLoadImages ?? [];
  if (images.length === 0) return undefined;
  return {
    name: "preload",
    input: digest([container.id, images]),
    async work(ctx, report) {
      for (const image of images) {
        report(`Importing the image ${image}`);
        await preloadImage(env.runtime, container.name, image, ctx);
      }
    },
  };
}

export function bootstrapTask(env: Environment, subject: Complete): Task<BootstrapResult> {
  const { dockerMachine, machine, container } = subject;
  return {
    name: "bootstrap",
    input: digest([bootOf(container), machine.spec.bootstrap?.dataSecretName]),
    async work(ctx, report) {
      // Upstream's provider leaves no record, so for its containers we go by what kubeadm left.
      const adopted = !(LABEL.id in container.labels);
      if (adopted && (await env.runtime.getFile(container.name, "/etc/kubernetes/kubelet.conf", ctx))) {
        return { state: "succeeded" };
      }
      const run = {
        container: container.name,
        plan: () => readPlan(env, subject, ctx),
        timeoutMs: parseDuration(dockerMachine.spec?.bootstrapTimeout ?? "") || DEFAULT_BOOTSTRAP_TIMEOUT_MS,
        onStart({ skipped }: BootstrapPlan): void {
          for (const message of skipped) {
            recordEvent(
              env.client,
              dockerMachine,
              { type: "Warning", reason: "BootstrapDataSkipped", message },
              ctx,
            );
          }
        },
        onProgress: report,
      };
      return bootstrapNode(env.runtime, run, ctx);
    },
  };
}

/** From the server and not the cache: a hand-made Secret may lack our label, and a join token is short-lived. */
async function readPlan(
  env: Environment,
  { dockerMachine, machine, container }: Complete,
  ctx: Context,
): Promise<BootstrapPlan> {
  const name = machine.spec.bootstrap?.dataSecretName ?? "";
  const { data } =
    (await env.client.get(SECRETS, { name, namespace: machine.metadata.namespace }, ctx)) ?? {};
  if (data?.value === undefined) {
    throw new CapdError("NotFound", `there is no Secret ${name} with the key "value"`, {
      remedy: "Create it, or correct the Machine's spec.bootstrap.dataSecretName.",
    });
  }
  const facts = {
    hostname: container.name,
    providerID: dockerMachine.spec?.providerID ?? providerIdOf(container.name),
    ipv4: container.addresses.ipv4,
    rootless: (await env.runtime.info(ctx)).rootless,
  };
  return compilePlan(
    { format: fromBase64(data.format ?? ""), value: Buffer.from(data.value, "base64") },
    facts,
  );
}

export function removeTask(env: Environment, { dockerMachine }: Subject): Task {
  return {
    name: "remove",
    work: (ctx) => removeContainers(env, (container) => isContainerOf(dockerMachine, container), ctx),
  };
}
