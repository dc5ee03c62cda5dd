import { expect, test } from "vitest";
import * as given from "../../../test/support/controller.js";
import { CORE, OURS } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import { machineController } from "../machine/controller.js";

const { annotated, DELETING, PAUSED } = given;
const DATA = given.secret("data", "#cloud-config\nruncmd: [join]");
const REACHABLE = [DATA, given.kubeconfig()];
const faults = (declared) => ({ spec: { faults: declared } });

/** A new simulated worker, but for the patches. The engine is down, which is nothing to it. */
function run({ own = [], machine = {}, infraCluster = {}, more = REACHABLE, ...rest }) {
  const objects = [
    given.infraMachine({ spec: { simulated: true, providerID: null } }, ...own),
    given.machine(machine),
    given.cluster(),
    given.infraCluster(infraCluster),
    ...more,
  ];
  return given.runController(machineController, { objects, engine: given.ENGINE_DOWN, ...rest });
}

// prettier-ignore
test.each([
  ["it is of the control plane", { machine: { metadata: { labels: { [CORE.controlPlane]: "" } } } }, "False InvalidConfiguration", "False WaitingForContainer"],
  ["its cluster has no id", { infraCluster: { metadata: { annotations: null } } }, "False WaitingForClusterInfrastructureReady", "False WaitingForContainer"],
  ["it has no room", { own: [faults({ outOfCapacity: { above: 0 } })] }, "False DeliberateOutOfCapacity", "False WaitingForContainer"],
  ["its deadline has come", { own: [annotated({ [OURS.interruptAt]: given.NOW })], machine: DELETING }, "False ContainerMissing", "False WaitingForContainer"],
  ["it has no bootstrap data", { machine: { spec: { bootstrap: null } } }, "True Simulated", "False WaitingForBootstrapData"],
  ["its Secret is missing", { more: [given.kubeconfig()] }, "True Simulated", "False NotReady"],
  ["there is no kubeconfig", { more: [DATA] }, "True Simulated", "False NotReady"],
  ["it is never to join", { own: [faults({ neverJoins: {} })] }, "True Simulated", "False DeliberateNoJoin"],
  ["its Node is refused", { refuse: (request) => request === "POST nodes" && new CapdError("Forbidden", "no") }, "True Simulated", "False Refused"],
])("no Node registers when %s", async (_, state, ContainerProvisioned, BootstrapCompleted) => {
  const controller = await run(state);
  expect(controller.conditions()).toMatchObject({ ContainerProvisioned, BootstrapCompleted, Ready: "False NotReady", Paused: "False NotPaused" });
  expect(controller.get("nodes")).toBeUndefined();
});

test("it gets a providerID and a tainted Node, and is Ready", async () => {
  const controller = await run({});
  const providerID = "capd-simulated:////c-m";
  expect(controller.conditions().Ready).toBe("True Ready");
  expect(controller.get()).toMatchObject({
    spec: { providerID },
    status: { initialization: { provisioned: true }, addresses: [{ type: "Hostname", address: "c-m" }] },
  });
  expect(controller.get("nodes").spec).toMatchObject({
    providerID,
    taints: expect.arrayContaining([{ key: OURS.simulated, value: "true", effect: "NoSchedule" }]),
  });
});

test.each([
  ["nothing", {}, true],
  ["a pause", PAUSED, true],
  ["a slow deletion", { ...DELETING, ...faults({ slowDeletion: { delay: "1h" } }) }, true],
  ["a live fault", annotated({ [OURS.fault]: "cut" }), false],
  ["a deletion", DELETING, false],
  ["its deadline", annotated({ [OURS.interruptAt]: given.NOW }), false],
])("after %s, its Lease goes on or ends", async (_, patch, renewed) => {
  const controller = await run({});
  await controller.change(patch);
  await controller.advance(1000);
  controller.writes.length = 0;
  await controller.advance(30_000);
  expect(controller.writes.some((write) => write.endsWith("leases"))).toBe(renewed);
});

test("a live fault is in force at once, and then healed", async () => {
  const controller = await run({});
  const seen = [controller.conditions().DeliberateFault];
  for (const fault of ["stop", null]) {
    await controller.change(annotated({ [OURS.fault]: fault }));
    seen.push(controller.conditions().DeliberateFault);
  }
  expect(seen).toEqual([undefined, "True Stopped", "False Healed"]);
});

test("an unusable kubeconfig does not keep a machine that has joined from reporting a pause", async () => {
  const own = [given.having({ BootstrapCompleted: "True Completed" }), PAUSED];
  const controller = await run({ own, more: [given.secret("c-kubeconfig", "{}")] });
  expect(controller.conditions().Paused).toBe("True Paused");
});
