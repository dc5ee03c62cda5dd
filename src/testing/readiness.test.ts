import { expect, test } from "vitest";
import { failureOf, lackOf } from "./readiness.js";

const app = (kind, spec, status) => ({
  apiVersion: "apps/v1",
  kind,
  metadata: { generation: 2 },
  spec,
  status: { observedGeneration: 2, ...status },
});
const pod = (status) => ({ apiVersion: "v1", kind: "Pod", metadata: {}, status });

test.each([
  [
    app(
      "Deployment",
      { replicas: 1 },
      { observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1 },
    ),
    "its controller has not seen it yet",
  ],
  [
    app("Deployment", { replicas: 2 }, { replicas: 2, updatedReplicas: 2, availableReplicas: 1 }),
    "1 of 2 Pods are ready",
  ],
  [
    app("Deployment", { replicas: 1 }, { replicas: 2, updatedReplicas: 1, availableReplicas: 1 }),
    "old Pods remain",
  ],
  [app("Deployment", { replicas: 0 }, {}), undefined],
  [app("StatefulSet", { replicas: 1 }, { replicas: 1, readyReplicas: 1 }), "old Pods remain"],
  [
    app(
      "StatefulSet",
      { replicas: 1, updateStrategy: { type: "OnDelete" } },
      { replicas: 1, readyReplicas: 1 },
    ),
    undefined,
  ],
  [
    app("DaemonSet", {}, { desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 2 }),
    "2 of 3 Pods are ready",
  ],
  [pod({ phase: "Succeeded" }), undefined],
  [
    pod({
      conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message: "no room" }],
    }),
    "Unschedulable: no room",
  ],
  [
    pod({ containerStatuses: [{ name: "web", state: { waiting: { reason: "ErrImagePull" } } }] }),
    "web waits (ErrImagePull)",
  ],
  [{ apiVersion: "batch/v1", kind: "Job", metadata: {} }, "it has no condition Complete"],
  [{ apiVersion: "other.test/v1", kind: "Deployment", metadata: {} }, undefined],
])("%j lacks %j", (object, lack) => {
  expect(lackOf(object)).toBe(lack);
});

test("a Pod that has failed is past waiting for", () => {
  expect(
    failureOf(
      pod({ phase: "Failed", containerStatuses: [{ name: "web", state: { terminated: { exitCode: 3 } } }] }),
    ),
  ).toBe("web ended with code 3");
});
