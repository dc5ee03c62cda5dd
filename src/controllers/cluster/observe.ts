import { familiesOf, isControlPlane } from "../../api/cluster-facts.js";
import type { Cluster } from "../../api/core.js";
import { DEFAULT_API_PORT, type DockerCluster } from "../../api/kinds.js";
import { MACHINE_CONDITION, OURS } from "../../api/names.js";
import { isDeleting } from "../../base/objects.js";
import { randomId } from "../../base/text.js";
import { conditionOf } from "../../kube/conditions.js";
import type { Balancing } from "../../loadbalancer/config.js";
import { LABEL } from "../../base/labels.js";
import { suffixFor } from "../../runtime/names.js";
import type { Environment } from "../environment.js";
import { containerOf, dockerMachineKey, machinesOf } from "../relations.js";
import { serves } from "../../api/ownership.js";
import { backendsOf, type Member } from "./decide.js";

/** The Cluster's copy of the endpoint never changes once it is set, so it comes first. */
export function endpointOf(dockerCluster: DockerCluster, cluster: Cluster): { host?: string; port: number } {
  const [settled, own] = [cluster.spec?.controlPlaneEndpoint, dockerCluster.spec?.controlPlaneEndpoint];
  return { host: settled?.host ?? own?.host, port: settled?.port ?? own?.port ?? DEFAULT_API_PORT };
}

export function balancingOf(env: Environment, dockerCluster: DockerCluster, cluster: Cluster): Balancing {
  const [family] = familiesOf(cluster);
  const id = dockerCluster.metadata.annotations?.[OURS.id];
  // Containers count even while their objects are absent, as they are in the middle of a move.
  const phases = new Map<string, Member["phase"]>(
    env.inventory
      .list()
      .filter(({ labels }) => id && labels[LABEL.id] === id && labels[LABEL.role] === "control-plane")
      .map(({ name }) => [name, "joined"]),
  );
  for (const machine of machinesOf(env, cluster).filter(isControlPlane)) {
    const dockerMachine = env.dockerMachines.get(dockerMachineKey(machine) ?? "");
    const container = dockerMachine && containerOf(env, dockerMachine);
    if (!container) continue;
    const joining = conditionOf(dockerMachine, MACHINE_CONDITION.bootstrap)?.status === "False";
    const leaving = isDeleting(machine) || isDeleting(dockerMachine);
    phases.set(container.name, leaving ? "leaving" : joining ? "joining" : "joined");
  }
  const members = [...phases].flatMap(([name, phase]): Member[] => {
    const container = env.inventory.get(name);
    const address = container?.addresses[family];
    // One that is down must not keep traffic from the others.
    return address ? [{ name, address, phase: container.state === "running" ? phase : "leaving" }] : [];
  });
  return {
    port: endpointOf(dockerCluster, cluster).port,
    ipv6: family === "ipv6",
    backends: backendsOf(members),
  };
}

/**
 * The id and name suffix to record. Objects may have been recreated over running containers, so the load
 * balancer that serves the endpoint gives both. Otherwise any container under this cluster's name is another's.
 */
export function identityToClaim(
  env: Environment,
  dockerCluster: DockerCluster,
  cluster: Cluster,
): { id: string; suffix?: string } {
  const recorded = dockerCluster.metadata.annotations?.[OURS.id];
  if (recorded) return { id: recorded };
  const { name, namespace } = cluster.metadata;
  const containers = env.inventory.list();
  for (const container of containers) {
    const {
      [LABEL.id]: id,
      [LABEL.role]: role,
      [LABEL.cluster]: label,
      [LABEL.namespace]: home,
    } = container.labels;
    if (role !== "external-load-balancer" || !serves(container, endpointOf(dockerCluster, cluster).host))
      continue;
    if (home !== undefined && home !== namespace) continue;
    if (label === name) return { id: id ?? randomId() };
    if (id && label === `${name}-${suffixFor(id)}`) return { id, suffix: suffixFor(id) };
  }
  const id = randomId();
  return containers.some(({ labels }) => labels[LABEL.cluster] === name)
    ? { id, suffix: suffixFor(id) }
    : { id };
}
