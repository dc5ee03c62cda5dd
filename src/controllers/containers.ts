import { familiesOf, podRanges, serviceRanges } from "../api/cluster-facts.js";
import type { Cluster } from "../api/core.js";
import type { InfraCluster, InfraMachine } from "../api/kinds.js";
import { clusterSettings, isInMemory } from "../api/settings.js";
import type { Context } from "../base/context.js";
import { CapdError, hasCode } from "../base/errors.js";
import { LABEL } from "../base/labels.js";
import { ensureNetwork } from "../network/networks.js";
import { refuseOverlap } from "../network/ranges.js";
import type { Login } from "../runtime/credentials.js";
import type { Container, Network } from "../runtime/types.js";
import type { Environment } from "./environment.js";
import type { Report } from "./operations.js";
import { networkOf } from "./relations.js";

/** Making and removing an object's one container, so that either can be cut off and done again. */

/** Admission refuses these, but upstream's provider may have left some. */
export function refuseInMemory({ spec }: InfraCluster | InfraMachine): void {
  if (!isInMemory(spec)) return;
  throw new CapdError("Unsupported", "spec.backend.inMemory is not supported", {
    remedy: "Create the cluster again with backend.docker.",
    retryable: false,
  });
}

export async function ensureClusterNetwork(
  env: Environment,
  infraCluster: InfraCluster,
  cluster: Cluster,
  ctx: Context,
): Promise<Network> {
  if (clusterSettings(infraCluster.spec).network && !env.runtime.capabilities.createNetwork) {
    throw new CapdError("Unsupported", "this engine has one network, so the cluster cannot have its own", {
      remedy: "Create the cluster again without the field `network`.",
      retryable: false,
    });
  }
  const network = await ensureNetwork(env.runtime, networkOf(env, infraCluster), ctx);
  const hostRanges = env.runtime.capabilities.manyHosts ? network.subnets.map(({ cidr }) => cidr) : [];
  refuseOverlap([...podRanges(cluster), ...serviceRanges(cluster)], hostRanges);
  if (!familiesOf(cluster).includes("ipv6") || network.subnets.some(({ cidr }) => cidr.includes(":")))
    return network;
  throw new CapdError(
    "Unsupported",
    `the Cluster has IPv6 ranges, and the network ${network.name} has none`,
    {
      remedy: "Turn on IPv6 in the engine and remove that network, or give the Cluster IPv4 ranges alone.",
    },
  );
}

/** One that is lost has to be replaced, just as one that was cut off before its first start. */
export function stateOf(container: Container | undefined): Container["state"] | undefined {
  return container?.lost ? "created" : container?.state;
}

export interface Creation {
  name: string;
  image: string;
  logins: readonly Login[];
  isOurs(container: Container): boolean;
  launch(): Promise<unknown>;
}

/** Resolves to false if the name is held by a container that is not ours, which is left alone. */
export async function createContainer(
  env: Environment,
  creation: Creation,
  report: Report,
  ctx: Context,
): Promise<boolean> {
  const { name, image } = creation;
  await env.runtime.ensureImage(image, ctx, () => report(`Pulling the image ${image}`), creation.logins);
  report(undefined);
  const existing = await env.runtime.find(name, ctx);
  if (existing && !creation.isOurs(existing)) return false;
  if (stateOf(existing) === "created") await env.runtime.remove(name, ctx);
  try {
    if (!existing || stateOf(existing) === "created") await env.launches.run(() => creation.launch(), ctx);
  } catch (error) {
    const holder = hasCode(error, "NameInUse") ? await env.runtime.find(name, ctx) : undefined;
    if (!holder || creation.isOurs(holder)) throw error;
    return false;
  }
  await env.inventory.refresh(name, ctx);
  return true;
}

export function nameTaken(name: string): CapdError {
  return new CapdError("NameInUse", `a container that is not this cluster's holds the name ${name}`, {
    remedy: "Rename or remove that container.",
  });
}

/** It asks the engine and not the inventory, which may not yet know of a container that was just made. */
export async function removeContainers(
  env: Environment,
  isOurs: (container: Container) => boolean,
  ctx: Context,
): Promise<void> {
  const containers = await env.runtime.list({ [LABEL.cluster]: true }, ctx);
  for (const { name } of containers.filter(isOurs)) {
    await env.runtime.remove(name, ctx);
    await env.inventory.refresh(name, ctx);
  }
}

/** Names one boot of one container, as the input of work that a restart undoes. */
export function bootOf(container: Container): string {
  return `${container.id}@${container.startedAt ?? ""}`;
}
