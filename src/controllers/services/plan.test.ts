import { expect, test } from "vitest";
import { isServedElsewhere, planFor, wantsBalancer } from "./plan.js";

test("TCP ports with a node port are served, and each other one is named", () => {
  const ports = [{ port: 80, nodePort: 30080 }, { port: 53, nodePort: 30053, protocol: "UDP" }, { port: 81 }];
  expect(planFor({ spec: { ports, healthCheckNodePort: 31000, ipFamilies: ["IPv6", "IPv4"] } })).toEqual({
    family: "ipv6",
    ports: [{ port: 80, targetPort: 30080, healthPort: 31000 }],
    problem:
      "The port 53/UDP is not served: only TCP is. The port 81 has no nodePort: set allocateLoadBalancerNodePorts.",
  });
});

test("a Service that keeps some callers out is not served at all", () => {
  expect(
    planFor({ spec: { ports: [{ port: 80, nodePort: 30080 }], loadBalancerSourceRanges: ["10.0.0.0/8"] } })
      .ports,
  ).toEqual([]);
});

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
