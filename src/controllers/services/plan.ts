import type { IpFamily } from "../../api/cluster-facts.js";
import { OURS } from "../../api/names.js";
import { serves } from "../../api/ownership.js";
import { isDeleting } from "../../base/objects.js";
import type { Service } from "../../kube/builtins.js";
import type { Listener } from "../../loadbalancer/config.js";
import { operand } from "../../network/nftables.js";
import type { Container } from "../../runtime/types.js";

/** What a Service asks of a load balancer, as far as a proxy in front of its node ports can do it. */
export interface ServicePlan {
  family: IpFamily;
  ports: Omit<Listener, "backends">[];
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

/** Older manifests have them in an annotation. The API server has checked either. */
function sourceRangesOf({ metadata, spec }: Service): string[] | undefined {
  const annotated = metadata.annotations?.["service.beta.kubernetes.io/load-balancer-source-ranges"];
  const given = spec?.loadBalancerSourceRanges?.length
    ? spec.loadBalancerSourceRanges
    : (annotated?.split(",") ?? []);
  const ranges = given.map((range) => range.trim()).filter(Boolean);
  return ranges.length > 0 ? ranges.map((range) => operand(range).text) : undefined;
}

export function planFor(service: Service): ServicePlan {
  const { ports = [], healthCheckNodePort: healthPort, ipFamilies, loadBalancerIP } = service.spec ?? {};
  const plan: ServicePlan = { family: ipFamilies?.[0] === "IPv6" ? "ipv6" : "ipv4", ports: [] };
  const sourceRanges = sourceRangesOf(service);
  const problems: string[] = [];
  for (const { port, nodePort, protocol = "TCP" } of ports) {
    if (protocol === "SCTP") problems.push(`The port ${port}/SCTP is not served: only TCP and UDP are.`);
    else if (!nodePort) problems.push(`The port ${port} has no nodePort: set allocateLoadBalancerNodePorts.`);
    else
      plan.ports.push({
        port,
        targetPort: nodePort,
        healthPort,
        sourceRanges,
        ...(protocol === "UDP" && { protocol: "udp" }),
      });
  }
  // The UDP proxy knows its listeners by their places.
  plan.ports.sort((a, b) => a.port - b.port || (a.protocol ? 1 : -1));
  if (loadBalancerIP) problems.push("loadBalancerIP is ignored: the address is one of the engine's.");
  return { ...plan, problem: problems.join(" ") || undefined };
}
