import type { IpFamily } from "../../api/cluster-facts.js";
import { OURS } from "../../api/names.js";
import { serves } from "../../api/ownership.js";
import { isDeleting } from "../../base/objects.js";
import type { Service } from "../../kube/builtins.js";
import type { Container } from "../../runtime/types.js";

/** What a Service asks of a load balancer, as far as HAProxy in front of its node ports can do it. */
export interface ServicePlan {
  family: IpFamily;
  ports: { port: number; targetPort: number; healthPort?: number }[];
  /** What is not served, and why. */
  problem?: string;
}

/** Whether it has an address that another load balancer, such as MetalLB, gave it. We then yield. */
export function isServedElsewhere({ metadata, status }: Service, container: Container | undefined): boolean {
  return (status?.loadBalancer?.ingress ?? []).some(
    ({ ip }) => !ip || !(ip === metadata.annotations?.[OURS.address] || (container && serves(container, ip))),
  );
}

export function wantsBalancer(service: Service): boolean {
  return service.spec?.type === "LoadBalancer" && !service.spec.loadBalancerClass && !isDeleting(service);
}

export function planFor({ spec = {} }: Service): ServicePlan {
  const { ports = [], healthCheckNodePort: healthPort, loadBalancerSourceRanges = [] } = spec;
  const family = spec.ipFamilies?.[0] === "IPv6" ? "ipv6" : "ipv4";
  // To serve it all the same would let in those whom it keeps out.
  if (loadBalancerSourceRanges.length > 0)
    return { family, ports: [], problem: "loadBalancerSourceRanges is not supported: remove it." };
  const plan: ServicePlan = { family, ports: [] };
  const problems: string[] = [];
  for (const { port, nodePort, protocol = "TCP" } of ports) {
    if (protocol !== "TCP") problems.push(`The port ${port}/${protocol} is not served: only TCP is.`);
    else if (!nodePort) problems.push(`The port ${port} has no nodePort: set allocateLoadBalancerNodePorts.`);
    else plan.ports.push({ port, targetPort: nodePort, healthPort });
  }
  if (spec.loadBalancerIP) problems.push("loadBalancerIP is ignored: the address is one of the engine's.");
  return { ...plan, problem: problems.join(" ") || undefined };
}
