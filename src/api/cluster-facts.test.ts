import { expect, test } from "vitest";
import { internalNames, isInitialized } from "./cluster-facts.js";

test("a cluster's own names are its ranges, its endpoint and its domain, with kubeadm's defaults", () => {
  const clusterNetwork = { pods: { cidrBlocks: ["10.1.0.0/16"] }, serviceDomain: "own" };
  expect(internalNames({ spec: { clusterNetwork, controlPlaneEndpoint: { host: "lb.test" } } })).toEqual([
    "10.1.0.0/16",
    "10.96.0.0/12",
    "lb.test",
    ".own",
  ]);
  expect(internalNames({})).toEqual(["10.96.0.0/12", ".cluster.local"]);
});

test("a control plane is initialized by its provider's word, or by the condition where it has none", () => {
  const saying = (status) => ({ conditions: [{ type: "ControlPlaneInitialized", status }] });
  const statuses = [
    undefined,
    saying("False"),
    saying("True"),
    { initialization: { controlPlaneInitialized: true } },
  ];
  expect(statuses.map((status) => isInitialized({ status }))).toEqual([false, false, true, true]);
});
