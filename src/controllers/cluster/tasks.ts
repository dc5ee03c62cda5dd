import type { InfraCluster } from "../../api/kinds.js";
import { OURS } from "../../api/names.js";
import { isLoadBalancerOf, isServiceBalancerOf } from "../../api/ownership.js";
import { clusterSettings } from "../../api/settings.js";
import { sleep, uninterruptible, untilAborted } from "../../base/context.js";
import { CapdError, ignoring } from "../../base/errors.js";
import { LABEL, SERVER_PARTS } from "../../base/labels.js";
import { digest } from "../../base/text.js";
import { configureLoadBalancer } from "../../loadbalancer/container.js";
import { ensureNetwork } from "../../network/networks.js";
import { storageVolumeName } from "../../runtime/names.js";
import { logTail } from "../../runtime/run.js";
import type { Container } from "../../runtime/types.js";
import { bootOf, removeContainers } from "../containers.js";
import type { Environment } from "../environment.js";
import type { Task } from "../operations.js";
import { networkOf } from "../relations.js";
import { balancingOf, type ClusterScope } from "./observe.js";
import type { TemplateState } from "./templates.js";

/** The engine keeps networks apart, and Cluster API's controllers have to reach the cluster. Undefined if they do. */
export function connectTask(env: Environment, infraCluster: InfraCluster): Task | undefined {
  const network = networkOf(env, infraCluster);
  const apart = (env.planeParts?.list() ?? []).filter(
    ({ labels, networks }) =>
      labels[LABEL.plane] === env.settings.plane &&
      !SERVER_PARTS.includes(labels[LABEL.part] ?? "") &&
      !networks.includes(network),
  );
  if (apart.length === 0 || !env.runtime.capabilities.createNetwork) return undefined;
  return {
    name: "connect",
    input: network,
    async work(ctx) {
      await ensureNetwork(env.runtime, network, ctx);
      for (const { name } of apart) {
        await env.runtime.joinNetwork(name, network, ctx).catch(ignoring("NotFound"));
        await env.planeParts?.refresh(name, ctx);
      }
    },
  };
}

/** HAProxy ends within moments of its start, if it is going to. */
const STEADY_MS = 2000;

/**
 * Unlike a node, a load balancer that has stopped is started again: no one tests a health check with it. The work
 * succeeds only if it stays up, so one that ends after every start is one failure that repeats.
 */
export function restartTask(env: Environment, { id, name, state }: Container): Task {
  return {
    name: "restart",
    input: digest([id, state === "paused"]),
    async work(ctx) {
      if (state === "paused") {
        throw new CapdError("NotRunning", `the container ${name} is paused`, { remedy: "Unpause it." });
      }
      if (env.inventory.get(name)?.state === "exited") await env.runtime.start(name, ctx);
      const look = async (): Promise<Container | undefined> => {
        await env.inventory.refresh(name, ctx);
        return env.inventory.get(name);
      };
      const started = await look();
      await sleep(STEADY_MS, ctx);
      const later = await look();
      if (!later || (later.state === "running" && later.startedAt === started?.startedAt)) return;
      const log = await logTail(env.runtime, name, ctx);
      throw new CapdError("NotRunning", `the container ${name} ends after it starts. Its log ends:\n${log}`, {
        remedy: "Check the load balancer's image, and the limits that the engine gives a container.",
      });
    },
  };
}

export function configureTask(
  scope: ClusterScope,
  container: Container,
  template: TemplateState | undefined,
  backup: boolean,
): Task {
  const balancing = { ...balancingOf(scope), backup };
  return {
    name: "configure",
    input: digest([bootOf(container), balancing, template]),
    async work(ctx) {
      // Once it has been read, this is another piece of work.
      if (template?.error && !template.known) throw template.error;
      if (template && !template.known) return untilAborted(ctx);
      const custom = template && { source: `the ConfigMap ${template.name}`, text: textOf(template) };
      // To its end, or the next one could take this reload's log line for its own.
      const whole = uninterruptible(ctx);
      await configureLoadBalancer(scope.env.runtime, container.name, { ...balancing, custom }, whole);
    },
  };
}

function textOf({ name, text }: TemplateState): string {
  if (text !== undefined) return text;
  throw new CapdError("NotFound", `there is no ConfigMap ${name} with the key "value"`, {
    remedy: "Create it, or correct loadBalancer.customHAProxyConfigTemplateRef.",
    retryable: false,
  });
}

/** Only the load balancers: each machine removes its own container, before or after. `idle` resolves once no more of them can come. */
export function removeTask(env: Environment, infraCluster: InfraCluster, idle: () => Promise<unknown>): Task {
  const isOurs = (container: Container): boolean =>
    isLoadBalancerOf(infraCluster, container) || isServiceBalancerOf(infraCluster, container);
  return {
    name: "remove",
    async work(ctx) {
      await idle();
      const id = infraCluster.metadata.annotations?.[OURS.id];
      // It fails while a node is left. First, so that a container leads to the volume for as long as that exists.
      if (id && clusterSettings(infraCluster.spec).sharedStorage)
        await env.runtime.removeVolume(storageVolumeName(id), ctx);
      await removeContainers(env, isOurs, ctx);
    },
  };
}
