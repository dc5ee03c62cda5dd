import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { FakeClock } from "../../test/support/context.js";
import { clusterTree } from "./format.js";
import { createDisplay } from "./progress.js";

const waitingFor = {
  condition: "BootstrapCompleted",
  reason: "Failed",
  message: "It exited.\nno route",
  stuck: true,
};
const machines = [
  { name: "dev-cp", role: "control-plane", state: "Ready", address: "127.0.0.2" },
  { name: "dev-w", role: "worker", state: "Failed", waitingFor },
];

test("a pipe gets one plain line for each change", async () => {
  let text = "";
  const clock = new FakeClock();
  const display = createDisplay({ stderr: { write: (chunk) => (text += chunk) }, env: {} }, clock);
  display.phase("Waiting for dev");
  display.clusters([{ name: "dev", machines }]);
  await clock.advance(12_340);
  display.clusters([{ name: "dev", machines }]);
  display.clusters([{ name: "dev", machines: machines.slice(0, 1) }]);
  expect(text).toBe(`  0.0s  Waiting for dev
  0.0s  dev-cp: Ready
  0.0s  dev-w: It exited. no route
 12.3s  dev-w: Deleted
`);
});

test("of a wait that is not stuck, a change in the details alone prints nothing", () => {
  let text = "";
  const display = createDisplay({ stderr: { write: (chunk) => (text += chunk) }, env: {} }, new FakeClock());
  for (const message of ["Deleting\n2 Machines", "Deleting\n1 Machine"]) {
    display.clusters([{ name: "dev", machines: [], waitingFor: { message, stuck: false } }]);
  }
  expect(text).toBe("  0.0s  dev: Deleting\n");
});

test("a terminal gets a line for each machine beneath the phase", async () => {
  let text = "";
  const stderr = {
    isTTY: true,
    columns: 50,
    write: (chunk) => (text += chunk),
    cursorTo() {},
    moveCursor() {},
    clearLine: () => (text = ""),
  };
  const clock = new FakeClock();
  const display = createDisplay({ stderr, env: {} }, clock);
  display.phase("Waiting for dev");
  display.clusters([{ name: "dev", machines }]);
  await clock.advance(1500);
  display.close(true);
  expect(stripVTControlCharacters(text).split("\n").slice(-4)).toEqual([
    expect.stringMatching(/ Waiting for dev \(1\.5s\)$/),
    "  ✔ dev-cp   Ready",
    "  ✖ dev-w    It exited. no route",
    "",
  ]);
  expect(clock.pending).toBe(0);
});

test("the tree shows each wait under what waits", () => {
  const counts = { controlPlanes: { ready: 1, desired: 1 }, workers: { ready: 0, desired: 1 } };
  expect(clusterTree({ name: "dev", state: "Failed", version: "v1.33.4", ...counts, machines }))
    .toBe(`Cluster dev   Failed   v1.33.4
├─ Control plane   1/1 ready
│  └─ dev-cp   Ready    127.0.0.2
└─ Workers   0/1 ready
   └─ dev-w    Failed
        BootstrapCompleted (Failed): It exited.
        no route
`);
});
