import { expect, test } from "vitest";
import { describe, objectName } from "./record.js";

const record = { id: "1", name: "a", image: "i", labels: {}, network: "capd" };
const START = { startedAt: "2026-01-02T03:04:05Z" };

function containerOf(boots: Record<string, object | undefined>, status = {}, metadata = {}) {
  const all = Object.entries(boots).map(([name, state]) => ({ name, state }));
  const pod = {
    metadata: { name: "a", ...metadata },
    spec: { nodeName: "far", ephemeralContainers: all },
    status: { podIPs: [{ ip: "10.0.0.2" }], ephemeralContainerStatuses: all, ...status },
  };
  return describe({ pod, record });
}
const ended = (exitCode) => ({ terminated: { ...START, exitCode } });

test.each([
  [{}, { state: "created" }],
  [{ debugger: { running: START } }, { state: "created" }],
  [{ "boot-1": { running: START } }, { state: "running", addresses: { ipv4: "10.0.0.2" } }],
  [
    { "boot-1": ended(0), "boot-2": undefined },
    { state: "exited", exitCode: 0 },
  ],
  [
    { "boot-1": ended(0), "boot-2": ended(3) },
    { state: "exited", exitCode: 3 },
  ],
  [
    { "boot-10": ended(3), "boot-9": ended(0) },
    { state: "exited", exitCode: 3 },
  ],
  [{ "boot-2": { running: START }, "boot-1": ended(0) }, { state: "running" }],
])("the boots %j make it %j", (boots, container) => {
  expect(containerOf(boots)).toMatchObject(container);
});

test("two boots of one second have different times", () => {
  const first = containerOf({ "boot-1": ended(0) });
  expect(containerOf({ "boot-1": ended(0), "boot-2": { running: START } }).startedAt).not.toBe(
    first.startedAt,
  );
});

test.each([
  [
    {
      conditions: [
        { type: "Ready", status: "False" },
        { type: "ContainersReady", status: "True" },
      ],
    },
    {},
    "its host node far does not answer",
  ],
  [{ phase: "Failed", reason: "Evicted" }, {}, "its Pod has ended (Evicted)"],
  [{}, { deletionTimestamp: START.startedAt }, "its Pod is being deleted"],
])("with the status %j and %j it is lost: %s", (status, metadata, lost) => {
  const container = containerOf({ "boot-1": { running: START } }, status, metadata);
  expect([container.state, container.lost, container.addresses]).toEqual(["exited", lost, {}]);
});

test("every name becomes one of a Service, and no two the same", () => {
  const names = ["a-lb", "A-lb", "a_lb", "a.lb", "1-lb", "a".repeat(64), "a".repeat(65)].map(objectName);
  expect(names[0]).toBe("a-lb");
  expect([...new Set(names)]).toEqual(Array(7).fill(expect.stringMatching(/^[a-z][-a-z0-9]{0,61}[a-z0-9]$/)));
});
