import { expect, test } from "vitest";
import { hasNotReported } from "./kubelets.js";

const node = (name, time) => ({
  metadata: { name },
  status: { conditions: [{ type: "Ready", status: "True", lastHeartbeatTime: `2026-01-01T${time}Z` }] },
});
const nodes = [node("waiting", "09:00:00"), node("back", "10:00:04"), { metadata: { name: "new" } }];

test.each([
  ["waiting", true],
  ["back", false],
  ["new", false],
  ["load-balancer", false],
])("the kubelet of the container %s is to be restarted: %s", (name, expected) => {
  expect(hasNotReported({ name, startedAt: "2026-01-01T10:00:00.123456789Z" }, nodes)).toBe(expected);
});
