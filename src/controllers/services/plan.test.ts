import { expect, test } from "vitest";
import { isServedElsewhere, planFor, wantsBalancer } from "./plan.js";

test("TCP and UDP ports with a node port are served, and each other one is named", () => {
  const ports = [
    { port: 80, nodePort: 30080 },
    { port: 53, nodePort: 30053, protocol: "UDP" },
    { port: 81 },
    { port: 82, protocol: "SCTP" },
  ];
  expect(
    planFor({ metadata: {}, spec: { ports, healthCheckNodePort: 31000, ipFamilies: ["IPv6", "IPv4"] } }),
  ).toEqual({
    family: "ipv6",
    ports: [
      { port: 53, targetPort: 30053, healthPort: 31000, protocol: "udp" },
      { port: 80, targetPort: 30080, healthPort: 31000 },
    ],
    problem:
      "The port 81 has no nodePort: set allocateLoadBalancerNodePorts. The port 82/SCTP is not served: only TCP and UDP are.",
  });
});

test.each([
  [[" 10.1.2.3/8 ", "2001:DB8::/32"], "192.0.2.0/24", ["10.0.0.0/8", "2001:db8::/32"]],
  [[], "192.0.2.0/24, 010.0.0.0/8", ["192.0.2.0/24", "10.0.0.0/8"]],
  [[], "", undefined],
])(
  "the source ranges %j, or else those of the annotation %j, are %j",
  (loadBalancerSourceRanges, annotation, ranges) => {
    const metadata = {
      annotations: { "service.beta.kubernetes.io/load-balancer-source-ranges": annotation },
    };
    const { ports } = planFor({
      metadata,
      spec: { ports: [{ port: 80, nodePort: 30080 }], loadBalancerSourceRanges },
    });
    expect(ports.map(({ sourceRanges }) => sourceRanges)).toEqual([ranges]);
  },
);

test("a class, or an address that is not ours, means that another serves it", () => {
  expect(wantsBalancer({ metadata: {}, spec: { type: "LoadBalancer", loadBalancerClass: "a/b" } })).toBe(
    false,
  );
  const at = (entry, noted?) => ({
    metadata: { annotations: { "capd.cluster.x-k8s.io/address": noted } },
    status: { loadBalancer: { ingress: [entry] } },
  });
  const container = { addresses: { ipv4: "10.0.0.2" } };
  expect([
    isServedElsewhere(at({ ip: "10.0.0.1" }, "10.0.0.1"), container),
    isServedElsewhere(at({ ip: "10.0.0.2" }), container),
    isServedElsewhere(at({ ip: "10.0.0.3" }, "10.0.0.2"), container),
    isServedElsewhere(at({ hostname: "a.test" }), undefined),
  ]).toEqual([false, false, true, true]);
});
