import { expect, test } from "vitest";
import { decide } from "./decide.js";

const claimed = { owned: true, hasFinalizer: true, hasId: true, clusterHasId: true };
const provisioned = { ...claimed, hasProviderId: true };

test.each([
  ["ignore", {}],
  ["pause", { ...provisioned, paused: true, deleting: true }],
  ["release", { ...provisioned, deleting: true, controlPlane: true, takenAway: true }],
  ["refuse", { owned: true, controlPlane: true }],
  ["awaitCluster", { owned: true }],
  ["awaitCluster", { ...claimed, clusterHasId: false }],
  ["claim", { ...claimed, hasId: false, takenAway: true }],
  ["claim", { ...provisioned, hasFinalizer: false }],
  ["missing", { ...claimed, takenAway: true }],
  ["missing", { ...provisioned, joined: true, takenAway: true }],
  ["publish", { ...claimed, hasBootstrapData: true }],
  ["awaitData", provisioned],
  ["bootstrap", { ...provisioned, hasBootstrapData: true }],
  ["rest", { ...provisioned, joined: true, clusterHasId: false }],
])("%s when %j", (step, seen) => {
  expect(decide(seen)).toBe(step);
});
