import { familiesOf } from "../../api/cluster-facts.js";
import type { Cluster } from "../../api/core.js";
import { DOCKER_CLUSTERS, type DockerCluster } from "../../api/kinds.js";
import { FINALIZER, OURS } from "../../api/names.js";
import { uninterruptible } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { keyOf } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import { renderConfig } from "../../loadbalancer/config.js";
import {
  configureLoadBalancer,
  launchLoadBalancer,
  loadBalancerImage,
} from "../../loadbalancer/container.js";
import { ensureNetwork } from "../../network/networks.js";
import type { ClusterIdentity } from "../../base/labels.js";
import { loadBalancerName, suffixFor } from "../../runtime/names.js";
import { logTail } from "../../runtime/run.js";
import type { Container } from "../../runtime/types.js";
import { bootOf, createContainer, nameTaken, removeContainers } from "../containers.js";
import type { Environment } from "../environment.js";
import { claim } from "../objects.js";
import type { Task } from "../operations.js";
import { isLoadBalancerOf } from "../../api/ownership.js";
import { balancingOf, endpointOf } from "./observe.js";

function refuseCustomTemplate({ spec }: DockerCluster): void {
  if (!spec?.loadBalancer?.customHAProxyConfigTemplateRef?.name) return;
  throw new CapdError("Unsupported", "spec.loadBalancer.customHAProxyConfigTemplateRef is not supported", {
    remedy: "Remove the field.",
    retryable: false,
  });
}

export function createTask(
  env: Environment,
  dockerCluster: DockerCluster,
  cluster: Cluster,
  identity: ClusterIdentity,
): Task {
  const image = loadBalancerImage(dockerCluster.spec?.loadBalancer);
  const name = loadBalancerName(identity);
  return {
    name: "create",
    input: digest([identity, dockerCluster.spec, dockerCluster.metadata.annotations?.[OURS.retry]]),
    async work(ctx, report) {
      refuseCustomTemplate(dockerCluster);
      const network = await ensureNetwork(env.runtime, env.settings.network, ctx);
      if (familiesOf(cluster).includes("ipv6") && !network.subnets.some(({ cidr }) => cidr.includes(":"))) {
        throw new CapdError(
          "Unsupported",
          `the Cluster has IPv6 ranges, and the network ${network.name} has none`,
          {
            remedy:
              "Turn on IPv6 in the engine and remove that network, or give the Cluster IPv4 ranges alone.",
          },
        );
      }
      const launch = (): Promise<Container> => {
        const balancing = balancingOf(env, dockerCluster, cluster);
        const address = endpointOf(dockerCluster, cluster).host;
        return launchLoadBalancer(
          env.runtime,
          { cluster: identity, image, network: network.name, balancing, address },
          ctx,
        );
      };
      const isOurs = (container: Container): boolean => isLoadBalancerOf(dockerCluster, container);
      if (await createContainer(env, { name, image, isOurs, launch }, report, ctx)) return;
      if (identity.suffix) throw nameTaken(name);
      const latest = env.dockerClusters.get(keyOf(dockerCluster.metadata)) ?? dockerCluster;
      const mark = { finalizer: FINALIZER.cluster, id: identity.id, suffix: suffixFor(identity.id) };
      await claim(env, DOCKER_CLUSTERS, latest, mark, ctx);
    },
  };
}

/** Unlike a node, a load balancer that has stopped is started again: no one tests a health check with it. */
export function reviveTask(env: Environment, container: Container): Task {
  const { name, state, exitCode } = container;
  return {
    name: "revive",
    input: `${container.id} ${state}`,
    async work(ctx) {
      if (state === "paused") {
        throw new CapdError("NotRunning", `the container ${name} is paused`, { remedy: "Unpause it." });
      }
      if (state === "restarting") {
        const log = await logTail(env.runtime, name, ctx);
        throw new CapdError(
          "NotRunning",
          `the container ${name} ended with code ${exitCode}. Its log ends:\n${log}`,
        );
      }
      await env.runtime.start(name, ctx);
      await env.inventory.refresh(name, ctx);
    },
  };
}

export function configureTask(
  env: Environment,
  dockerCluster: DockerCluster,
  cluster: Cluster,
  container: Container,
): Task {
  const balancing = balancingOf(env, dockerCluster, cluster);
  return {
    name: "configure",
    input: digest([bootOf(container), renderConfig(balancing), dockerCluster.spec?.loadBalancer]),
    async work(ctx) {
      refuseCustomTemplate(dockerCluster);
      // To its end, or the next one could take this reload's log line for its own.
      await configureLoadBalancer(env.runtime, container.name, balancing, uninterruptible(ctx));
    },
  };
}

/** Only the load balancer: each machine removes its own container, before or after. */
export function removeTask(env: Environment, dockerCluster: DockerCluster): Task {
  return {
    name: "remove",
    work: (ctx) => removeContainers(env, (container) => isLoadBalancerOf(dockerCluster, container), ctx),
  };
}
