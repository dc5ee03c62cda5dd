import { expect, test } from "vitest";
import * as given from "../../../test/support/controller.js";
import { CORE, FINALIZER, OURS } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import { referenceTo } from "../../base/objects.js";
import { nodeImage } from "../../node/spec.js";
import { poolController } from "./controller.js";

const { annotated, DELETING, having } = given;

const machinePool = given.core("MachinePool", "p", {
  spec: {
    clusterName: "c",
    replicas: 1,
    template: {
      spec: {
        version: "v1.36.0",
        bootstrap: { dataSecretName: "data" },
        infrastructureRef: given.refTo("DockerMachinePool", "p"),
      },
    },
  },
});
const infraPool = given.infra("DockerMachinePool", "p", {
  metadata: { ownerReferences: [referenceTo(machinePool())], finalizers: [FINALIZER.pool] },
  spec: { providerID: "pool", providerIDList: ["docker:////c-m"] },
});
const IN_POOL = { metadata: { labels: { [CORE.poolName]: "p" } } };
const READY_MEMBER = {
  metadata: { ownerReferences: [referenceTo(infraPool())], annotations: { [OURS.bootstrap]: "Secret/data" } },
  spec: { customImage: nodeImage("v1.36.0") },
  ...having({ Ready: "True Ready" }),
};

/** A pool that has its one ready member, but for the patches. `null` leaves a part out. */
function run({ own = [], pool = {}, member = {}, machine = {}, ...rest }) {
  const objects = [
    infraPool(...own),
    pool && machinePool(pool),
    member && given.infraMachine(IN_POOL, READY_MEMBER, member),
    machine && given.machine(IN_POOL, { status: { nodeRef: { name: "c-m" } } }, machine),
    given.cluster(),
  ];
  return given.runController(poolController, { objects, ...rest });
}

const [CREATE, DRAIN, PUBLISH] = ["post dockermachines", "delete machines", "patch dockermachinepools"];
const template = (spec) => ({ spec: { template: { spec } } });
const changes = ({ writes }) => writes.filter((write) => !/^(status dockermachinepools|event )/.test(write));

// prettier-ignore
test.each([
  ["it has what it wants", {}, "True Ready", []],
  ["it is new", { own: [{ metadata: { finalizers: null } }] }, "True Ready", [PUBLISH]],
  ["it wants more", { pool: { spec: { replicas: 3 } } }, "False ScalingUp", [CREATE, CREATE]],
  ["a member is on its way out", { pool: { spec: { replicas: 0 } }, machine: DELETING }, "False ScalingDown", []],
  ["a member has no Node", { machine: { status: null } }, "False ScalingUp", []],
  ["its version changes", { pool: template({ version: "v1.37.0" }) }, "False RollingOut", [CREATE]],
  ["its bootstrap changes", { pool: template({ bootstrap: { dataSecretName: "other" } }) }, "False RollingOut", [CREATE]],
  ["its settings change", { own: [{ spec: { template: { preLoadImages: ["a"] } } }] }, "False RollingOut", [CREATE]],
  ["a member's failure domain is dropped", { pool: { spec: { failureDomains: ["b"] } }, member: annotated({ [OURS.failureDomain]: "a" }) }, "False RollingOut", [CREATE]],
  ["a member is upstream's", { member: { metadata: { annotations: null }, spec: { customImage: null } } }, "True Ready", []],
  ["a member has lost its owner", { member: { metadata: { ownerReferences: null } } }, "True Ready", ["patch dockermachines"]],
  ["its list is out of date", { own: [{ spec: { providerIDList: ["gone"] } }] }, "True Ready", [PUBLISH]],
  ["it has no image", { pool: { spec: { replicas: 2, template: { spec: { version: null } } } } }, "False InvalidConfiguration", []],
  ["a Machine has no member", { pool: { spec: { replicas: 0 } }, member: null }, "True Ready", [DRAIN, PUBLISH]],
  ["it is sized from outside", { own: [{ spec: { replicas: 2 } }], pool: annotated({ [CORE.replicasManagedBy]: "" }) }, "False ScalingUp", [CREATE, "patch machinepools"]],
  ["a member is refused", { pool: { spec: { replicas: 2 } }, refuse: (call) => call === "POST dockermachines" && new CapdError("Forbidden", "quota") }, "False Refused", []],
  ["it has no MachinePool", { pool: null }, undefined, []],
  ["its MachinePool has another", { pool: template({ infrastructureRef: { name: "other" } }) }, undefined, []],
  ["it is paused", { own: [given.PAUSED], pool: { spec: { replicas: 2 } } }, undefined, []],
  ["it is deleted and a member is draining", { own: [DELETING], machine: DELETING }, "False Deleting", []],
])("a pool when %s", async (_, state, expected, writes) => {
  const controller = await run(state);
  expect([controller.conditions().ReplicasReady, changes(controller)]).toEqual([expected, writes]);
});

test.each([
  ["has lost its container", { member: having({ ContainerProvisioned: "False ContainerMissing" }) }],
  ["a health check has given up", { machine: having({ OwnerRemediated: "False WaitingForRemediation" }) }],
])("a member that %s is replaced, and goes through its Machine", async (_, state) => {
  expect(changes(await run(state)).slice(0, 2)).toEqual([CREATE, DRAIN]);
});

test("a deleted pool keeps its finalizer until its members have gone", async () => {
  const controller = await run({ own: [DELETING], pool: null });
  expect(changes(controller)).toEqual([DRAIN, "delete dockermachines", PUBLISH]);
  expect(controller.get().metadata.finalizers).toEqual([]);
});

test("a pool that has been ready stays so as it grows, and tells what a member offers", async () => {
  const controller = await run({});
  await controller.change({ spec: { replicas: 2 } }, "machinepools");
  expect(controller.get().status).toMatchObject({ ready: true, replicas: 2, capacity: { cpu: "4" } });
  expect(controller.message("ReplicasReady")).toMatch(/^1 of 2 members ready\n.*Waiting for its Machine/);
});
