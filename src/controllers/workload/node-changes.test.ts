import { expect, test } from "vitest";
import { nodeChanges } from "./node-changes.js";

const desired = { providerID: "ours", addresses: ["127.0.0.2", "fd00::2"] };

test("a Node's own providerID stays, and so does a taint that the user took off", () => {
  expect(
    nodeChanges({ metadata: {}, spec: { providerID: "theirs" } }, { ...desired, takesPods: false }),
  ).toBeUndefined();
});

test("missing addresses go after those that the kubelet gave, and core's own taint stays", () => {
  const core = { key: "node.cluster.x-k8s.io/uninitialized" };
  const given = { type: "InternalIP", address: "fd00::2" };
  const node = {
    metadata: {},
    spec: { taints: [core, { key: "node.cloudprovider.kubernetes.io/uninitialized" }] },
    status: { addresses: [given] },
  };
  expect(nodeChanges(node, desired)).toEqual({
    status: { addresses: [given, { type: "InternalIP", address: "127.0.0.2" }] },
    patch: { metadata: {}, spec: { providerID: "ours", taints: [core] } },
  });
});

test("the failure domain becomes the zone, unless the Node has one or no label can hold it", () => {
  const zoneOf = (zone, labels = {}) =>
    nodeChanges({ metadata: { labels }, spec: { providerID: "p" } }, { ...desired, zone })?.patch.metadata
      .labels;
  expect(zoneOf("fd1")).toEqual({ "topology.kubernetes.io/zone": "fd1" });
  expect([zoneOf("a/b"), zoneOf("fd1", { "topology.kubernetes.io/zone": "mine" })]).toEqual([
    undefined,
    undefined,
  ]);
});

test("extended resources are written until the Node has them, however it spells the number", () => {
  const extended = { "example.com/token": "2000" };
  const changesAt = (count) =>
    nodeChanges(
      { metadata: {}, spec: { providerID: "p" }, status: { capacity: { "example.com/token": count } } },
      { ...desired, extended },
    );
  const write = { status: { capacity: extended, allocatable: extended } };
  expect([undefined, "0", "2k"].map(changesAt)).toEqual([write, write, undefined]);
});
