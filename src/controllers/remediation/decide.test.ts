import { expect, test } from "vitest";
import { decide } from "./decide.js";

const due = { owned: true, hasFinalizer: true, hasContainer: true, timeIsUp: true, rebootsLeft: true };
const rebooting = { ...due, rebooting: true };

test.each([
  ["ignore", {}],
  ["pause", { ...rebooting, paused: true, deleting: true }],
  ["release", { ...due, deleting: true, engineDown: true }],
  ["release", { ...rebooting, deleting: true, rebootOver: true }],
  ["awaitEngine", { ...rebooting, deleting: true, engineDown: true }],
  ["awaitEngine", { ...due, hasContainer: false, engineDown: true }],
  ["cancel", { ...rebooting, deleting: true, machineLeaving: true }],
  ["ignore", { ...rebooting, machineLeaving: true }],
  ["ignore", { owned: true, machineLeaving: true }],
  ["claim", { owned: true }],
  ["giveUp", { ...rebooting, hasContainer: false, timeIsUp: false }],
  ["reboot", { ...rebooting, timeIsUp: false, rebootsLeft: false }],
  ["record", { ...rebooting, rebootOver: true }],
  ["awaitHealth", { ...due, timeIsUp: false, rebootsLeft: false }],
  ["begin", due],
  ["giveUp", { ...due, rebootsLeft: false }],
])("%s when %j", (step, seen) => {
  expect(decide(seen)).toBe(step);
});
