import { expect, test } from "vitest";
import { isOrphaned } from "./leases.js";

const nodes = [
  { name: "restarted", startedAt: "2026-01-01T10:00:00.123456789Z" },
  { name: "running", startedAt: "2026-01-01T08:00:00Z" },
];

test.each([
  ["kube-scheduler", "restarted_1", "09:00", true],
  ["kube-controller-manager", "restarted_1", "09:00", true],
  ["kube-scheduler", "restarted_2", "10:01", false],
  ["kube-scheduler", "running_1", "09:00", false],
  ["kube-scheduler", "restarted-too_1", "09:00", false],
  ["an-operator", "restarted_1", "09:00", false],
])("%s, held by %s and renewed at %s, is orphaned: %s", (name, holderIdentity, time, orphaned) => {
  const spec = { holderIdentity, renewTime: `2026-01-01T${time}:00.000000Z` };
  expect(isOrphaned({ metadata: { name }, spec }, nodes)).toBe(orphaned);
});
