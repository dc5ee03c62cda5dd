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
  ["failed", { ...provisioned, hasBootstrapData: true, bootstrap: { state: "failed" } }],
  ["idle", { ...provisioned, bootstrap: { state: "succeeded" } }],
  ["stopped", { ...provisioned, container: "paused" }],
  ["missing", { ...provisioned, container: undefined }],
  ["awaitEngine", { ...claimed, engineDown: true }],
  ["awaitEngine", { ...provisioned, deleting: true, engineDown: true }],
  ["remove", { ...claimed, owned: false, deleting: true }],
  ["release", { ...provisioned, deleting: true, removed: true }],
  ["release", { hasFinalizer: true, deleting: true, engineDown: true }],
  ["ignore", { ...provisioned, owned: false, paused: true }],
  ["pause", { owned: true, paused: true, engineDown: true }],
  ["release", { ...provisioned, deleting: true, removed: true, engineDown: true }],
  ["remove", { ...provisioned, hasId: false, deleting: true }],
  ["remove", { ...provisioned, deleting: true, terminated: true }],
  ["awaitEngine", { owned: true, engineDown: true }],
  ["awaitEngine", { ...provisioned, terminated: true, engineDown: true }],
  ["claim", { ...provisioned, hasId: false, terminated: true }],
  ["terminate", { ...provisioned, terminated: true, bootstrap: { state: "succeeded" } }],
  ["terminate", { ...provisioned, terminated: true, container: "exited" }],
  ["terminated", { ...claimed, terminated: true }],
  ["terminated", { ...provisioned, terminated: true, container: undefined }],
  ["awaitCluster", { ...claimed, clusterHasId: false }],
  ["missing", { ...provisioned, container: "created" }],
  ["missing", { ...provisioned, container: undefined, clusterHasId: false }],
  ["stopped", { ...booted, container: "exited" }],
  ["stopped", { ...provisioned, container: "exited", booted: false, bootstrap: { state: "failed" } }],
  ["boot", { ...provisioned, booted: false, bootstrap: { state: "succeeded" } }],
  ["preload", { ...booted, hasBootstrapData: true }],
  ["idle", { ...provisioned, clusterHasId: false, bootstrap: { state: "succeeded" } }],
  ["failed", { ...provisioned, bootstrap: { state: "failed" } }],
])("%s when %j", (step, seen) => {
  expect(decide(seen)).toBe(step);
});
