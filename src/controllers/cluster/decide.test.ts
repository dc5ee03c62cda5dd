import { expect, test } from "vitest";
import { backendsOf, decide } from "./decide.js";

const claimed = { owned: true, hasFinalizer: true, hasId: true };
const serving = { ...claimed, loadBalancer: "running", hasEndpoint: true };

test.each([
  ["ignore", {}],
  ["pause", { ...serving, paused: true, deleting: true }],
  ["awaitEngine", { owned: true, engineDown: true }],
  ["claim", { owned: true }],
  ["create", { ...claimed, hasEndpoint: true }],
  ["restart", { ...serving, loadBalancer: "exited" }],
  ["restart", { ...serving, configured: true, restarting: true }],
  ["create", { ...claimed, loadBalancer: "exited", creating: true }],
  ["create", { ...claimed, restarting: true }],
  ["publish", { ...serving, hasEndpoint: false }],
  ["credentials", { ...serving, awaitsCredentials: true }],
  ["configure", serving],
  ["idle", { ...serving, configured: true }],
  ["remove", { ...serving, owned: false, deleting: true }],
  ["release", { ...serving, deleting: true, removed: true }],
  ["release", { hasFinalizer: true, deleting: true, engineDown: true }],
  ["remove", { ...serving, hasId: false, deleting: true }],
  ["awaitEngine", { ...serving, deleting: true, engineDown: true }],
  ["claim", { ...serving, hasFinalizer: false, outOfReach: true }],
  ["connect", { ...claimed, outOfReach: true, disabled: true }],
  ["idle", { ...claimed, disabled: true }],
  ["create", { ...serving, loadBalancer: "created" }],
  ["restart", { ...serving, loadBalancer: "paused", moved: true }],
  ["publish", { ...serving, hasEndpoint: false, otherPorts: true }],
  ["moved", { ...serving, moved: true, otherPorts: true }],
  ["create", { ...serving, otherPorts: true, configured: true }],
])("%s when %j", (step, seen) => {
  expect(decide(seen)).toBe(step);
});

test.each([
  [["joining"], [true]],
  [["leaving"], [true]],
  [
    ["leaving", "joining"],
    [true, true],
  ],
  [
    ["joined", "joining", "leaving"],
    [true, false, false],
  ],
])("of members that are %j, those that serve are %j", (phases, expected) => {
  expect(backendsOf(phases.map((phase) => ({ phase }))).map(({ serving }) => serving)).toEqual(expected);
});
