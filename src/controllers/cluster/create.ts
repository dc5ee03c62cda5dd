import { familiesOf } from "../../api/cluster-facts.js";
import { FINALIZER, OURS } from "../../api/names.js";
import { isLoadBalancerOf } from "../../api/ownership.js";
import { clusterSettings } from "../../api/settings.js";
import { uninterruptible, type Context } from "../../base/context.js";
import { CapdError, hasCode, messageOf, toCapdError } from "../../base/errors.js";
import type { ClusterIdentity } from "../../base/labels.js";
import { keyOf, resourceOf } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import { launchLoadBalancer, loadBalancerImage } from "../../loadbalancer/container.js";
import { chooseAddresses } from "../../network/addresses.js";
import { hostPortOf } from "../../network/launch.js";
import type { PortRequest } from "../../network/ports.js";
import { loadBalancerName, suffixFor } from "../../runtime/names.js";
import type { Container, Network } from "../../runtime/types.js";
import { createContainer, ensureClusterNetwork, nameTaken, refuseInMemory } from "../containers.js";
import type { Environment } from "../environment.js";
import { loginsOf } from "../logins.js";
import { claim } from "../objects.js";
import type { Task } from "../operations.js";
import { loadBalancerOf } from "../relations.js";
import { balancingOf, endpointOf, publicationsOf, publishes, type ClusterScope } from "./observe.js";

/** Makes the load balancer, or makes it again: a container's published ports cannot change. */
export function createTask(scope: ClusterScope, identity: ClusterIdentity): Task {
  const { env, infraCluster, cluster } = scope;
  const { loadBalancer } = clusterSettings(infraCluster.spec);
  const image = loadBalancerImage(loadBalancer);
  const name = loadBalancerName(identity);
  return {
    name: "create",
    input: digest([identity, infraCluster.spec, infraCluster.metadata.annotations?.[OURS.retry]]),
    async work(ctx, report) {
      refuseInMemory(infraCluster);
      const network = await ensureClusterNetwork(env, infraCluster, cluster, ctx);
      const wanted = publicationsOf(scope);
      const custom = Boolean(loadBalancer?.customHAProxyConfigTemplateRef?.name);
      const launch = (
        publish: readonly PortRequest[],
        within: Context,
        address = endpointOf(scope).host,
      ): Promise<Container> => {
        const request = { cluster: identity, image, network: network.name, address, publish, custom };
        return launchLoadBalancer(env.runtime, { ...request, balancing: balancingOf(scope) }, within);
      };
      const logins = await loginsOf(env, infraCluster, ctx);
      const running = loadBalancerOf(env, infraCluster);
      if (running?.state === "running" && !publishes(running, wanted)) {
        const { stableAddresses, reclaimAddresses } = env.runtime.capabilities;
        if (!reclaimAddresses && !(stableAddresses && chooseAddresses(network, { seed: name, taken: [] })))
          throw addressWouldChange(network);
        await env.runtime.ensureImage(image, ctx, () => report(`Pulling the image ${image}`), logins);
        const whole = uninterruptible(ctx);
        const address = running.addresses[familiesOf(cluster)[0]];
        return republish(env, running, wanted, (ports) => launch(ports, whole, address), whole);
      }
      const isOurs = (container: Container): boolean => isLoadBalancerOf(infraCluster, container);
      const creation = { name, image, logins, isOurs, launch: () => launch(wanted, ctx) };
      if (await createContainer(env, creation, report, ctx)) return;
      if (identity.suffix) throw nameTaken(name);
      const latest = env.infra(resourceOf(infraCluster)).get(keyOf(infraCluster.metadata)) ?? infraCluster;
      const mark = { finalizer: FINALIZER.cluster, id: identity.id, suffix: suffixFor(identity.id) };
      await claim(env, latest, mark, ctx);
    },
  };
}

function addressWouldChange({ name }: Network): CapdError {
  const problem = `loadBalancer.ports needs a new container, and the network ${name} cannot give it the same address`;
  return new CapdError("Unsupported", problem, {
    remedy: "Put the ports back as they were, or create the cluster again with these.",
    retryable: false,
  });
}

/** Host ports that stay in use keep their numbers. If the new container does not start, one like the old takes its place. */
async function republish(
  env: Environment,
  old: Container,
  wanted: readonly PortRequest[],
  launch: (ports: readonly PortRequest[]) => Promise<unknown>,
  ctx: Context,
): Promise<void> {
  const keeping = wanted.map((port) => ({
    ...port,
    hostPort: port.hostPort ?? hostPortOf(old, port.containerPort),
  }));
  await env.runtime.remove(old.name, ctx);
  try {
    await launch(keeping);
  } catch (error) {
    await launch(old.ports);
    // Each try interrupts the API, so the next waits for the user.
    throw new CapdError(
      toCapdError(error).code,
      `loadBalancer.ports cannot be published: ${messageOf(error)}`,
      {
        remedy: `${hasCode(error, "PortInUse") ? "Choose another hostPort, or free this one" : "Correct the cause"} and give the annotation ${OURS.retry} a new value.`,
        retryable: false,
      },
    );
  } finally {
    await env.inventory.refresh(old.name, ctx);
  }
}
