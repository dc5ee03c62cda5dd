import { expect, test } from "vitest";
import { decide } from "./decide.js";

const claimed = { owned: true, hasFinalizer: true, hasId: true, clusterHasId: true };
const booted = { ...claimed, container: "running", booted: true };
const provisioned = { ...booted, hasProviderId: true };

test.each([
  ["ignore", {}],
  ["ignore", { ...provisioned, deleting: true, hasFinalizer: false }],
  ["pause", { ...provisioned, paused: true, deleting: true }],
  ["awaitCluster", { owned: true }],
  ["claim", { owned: true, clusterHasId: true }],
  ["claim", { ...provisioned, hasFinalizer: false }],
  ["create", claimed],
  ["create", { ...claimed, container: "created" }],
  ["create", { ...claimed, container: "exited", creating: true }],
  ["boot", { ...claimed, container: "running", creating: true }],
  ["boot", { ...claimed, container: "running" }],
  ["boot", { ...claimed, container: "exited" }],
  ["preload", booted],
  ["publish", { ...booted, preloaded: true }],
  ["awaitData", provisioned],
  ["bootstrap", { ...provisioned, hasBootstrapData: true }],
  ["failed", { ...provisioned, hasBootstrapData: true, bootstrap: "failed" }],
  ["rest", { ...provisioned, bootstrap: "succeeded" }],
  ["stopped", { ...provisioned, container: "paused" }],
  ["missing", { ...provisioned, container: undefined }],
  ["awaitEngine", { ...claimed, engineDown: true }],
  ["awaitEngine", { ...provisioned, deleting: true, engineDown: true }],
  ["remove", { ...claimed, owned: false, deleting: true }],
  ["release", { ...provisioned, deleting: true, removed: true }],
  ["release", { hasFinalizer: true, deleting: true, engineDown: true }],
])("%s when %j", (step, seen) => {
  expect(decide(seen)).toBe(step);
});
