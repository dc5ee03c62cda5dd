import { beforeEach, expect, test, vi } from "vitest";
import * as given from "../../../test/support/controller.js";
import { FINALIZER } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import { waitForBoot } from "../../node/boot.js";
import { remediationController } from "./controller.js";

vi.mock("../../node/boot.js");

const { DELETING, having } = given;

beforeEach(() => void waitForBoot.mockReset());

const request = given.infra("DockerMachineRemediation", "m", {
  metadata: { finalizers: [FINALIZER.remediation] },
});

/** A new request for a machine whose container runs, but for the patches. `null` leaves a part out. */
function run({ own = [], machine = {}, container = {}, more = [given.kubeconfig()], ...rest }) {
  const objects = [request(...own), machine && given.machine(machine), given.infraMachine(), given.cluster()];
  return given.runController((env, _, enqueue) => remediationController(env, enqueue), {
    objects: [...objects, ...more],
    containers: [container && given.nodeContainer(container)],
    ...rest,
  });
}

const REBOOT = ["stop c-m", "start c-m"];
const LEASED = ["post namespaces", "post leases", ...REBOOT, "delete leases"];
const REBOOTING = { status: { rebootingFrom: "c-m@first" } };
const SPENT = { status: { reboots: 3 } };
const API_DOWN = (call) => call.endsWith("leases") && new CapdError("ApiUnavailable", "down");
const othersLease = given.object("coordination.k8s.io/v1", "Lease", "c-m", { spec: { holderIdentity: "b" } });
const changes = ({ writes }) => writes.filter((write) => !/^(status dockermachinerem|event )/.test(write));

// prettier-ignore
test.each([
  ["it is new", { own: [{ metadata: { finalizers: null } }] }, "False WaitingForHealth", ["patch dockermachineremediations", ...LEASED]],
  ["there is no kubeconfig", { more: [] }, "False WaitingForHealth", REBOOT],
  ["the cluster's API is down", { refuse: API_DOWN }, "False WaitingForHealth", REBOOT],
  ["another holds the Lease", { more: [given.kubeconfig(), othersLease()] }, "False Rebooting", []],
  ["an earlier manager has restarted it", { own: [REBOOTING], container: { startedAt: "second" }, more: [] }, "False WaitingForHealth", []],
  ["the engine is down", { engine: given.ENGINE_DOWN }, "Unknown EngineUnavailable", []],
  ["no reboot is left", { own: [SPENT] }, "False GaveUp", ["status machines"]],
  ["there is no container", { container: null }, "False GaveUp", ["status machines"]],
  ["no reboot is left and the Machine is healthy", { own: [SPENT], machine: having({ HealthCheckSucceeded: "True Succeeded" }) }, "False GaveUp", []],
  ["the Machine is leaving", { machine: DELETING }, undefined, []],
  ["there is no Machine", { machine: null }, undefined, []],
  ["it is paused", { own: [given.PAUSED] }, undefined, []],
  ["it is deleted", { own: [DELETING] }, undefined, ["patch dockermachineremediations"]],
  ["it is deleted in a reboot", { own: [DELETING, REBOOTING], container: { state: "exited" } }, undefined, ["start c-m", "patch dockermachineremediations"]],
])("a request when %s", async (_, state, expected, writes) => {
  const controller = await run(state);
  expect([controller.conditions().Remediated, changes(controller)]).toEqual([expected, writes]);
});

test("each reboot has its time, and after the last the Machine's owner takes over", async () => {
  const controller = await run({ own: [{ spec: { retryLimit: 2, timeoutSeconds: 60 } }], more: [] });
  await controller.advance(59_999);
  expect(changes(controller)).toEqual(REBOOT);
  await controller.advance(1);
  expect(changes(controller)).toEqual([...REBOOT, ...REBOOT]);
  await controller.advance(60_000);
  expect(controller.get("machines").status.conditions).toMatchObject([
    { type: "OwnerRemediated", status: "False", message: "It is still unhealthy after 2 reboots" },
  ]);
  expect(controller.writes.filter((write) => write === "event Rebooted")).toHaveLength(2);
});

test("a reboot that fails counts", async () => {
  waitForBoot.mockRejectedValue(new CapdError("BootFailed", "no cgroups"));
  const controller = await run({});
  expect([controller.conditions().Remediated, controller.get().status.reboots]).toEqual([
    "False RebootFailed",
    1,
  ]);
  expect(controller.writes).not.toContain("event Rebooted");
});
