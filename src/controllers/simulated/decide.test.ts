import { expect, test } from "vitest";
import { decide } from "./decide.js";

const claimed = { owned: true, hasFinalizer: true, hasId: true, clusterHasId: true };
const provisioned = { ...claimed, hasProviderId: true };

test.each([
  ["ignore", {}],
  ["pause", { ...provisioned, paused: true, deleting: true }],
  ["release", { ...provisioned, deleting: true, controlPlane: true, terminated: true }],
  ["refuse", { owned: true, controlPlane: true }],
  ["awaitCluster", { owned: true }],
  ["awaitCluster", { ...claimed, clusterHasId: false }],
  ["claim", { ...claimed, hasId: false, terminated: true }],
  ["claim", { ...provisioned, hasFinalizer: false }],
  ["terminated", { ...claimed, terminated: true }],
  ["terminated", { ...provisioned, joined: true, terminated: true }],
  ["publish", { ...claimed, hasBootstrapData: true }],
  ["awaitData", provisioned],
  ["bootstrap", { ...provisioned, hasBootstrapData: true }],
  ["idle", { ...provisioned, joined: true, clusterHasId: false }],
])("%s when %j", (step, seen) => {
  expect(decide(seen)).toBe(step);
});
