import { beforeEach, describe, expect, test, vi } from "vitest";
import * as given from "../../../test/support/controller.js";
import { CORE, OURS } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import { LABEL } from "../../base/labels.js";
import { applyPodNetwork } from "../../network/pod-network.js";
import { waitForBoot } from "../../node/boot.js";
import { bootstrapNode } from "../../node/bootstrap.js";
import { preloadImage } from "../../node/preload.js";
import { machineController } from "./controller.js";

vi.mock("../../network/pod-network.js");
vi.mock("../../node/boot.js");
vi.mock("../../node/bootstrap.js");
vi.mock("../../node/cut.js");
vi.mock("../../node/preload.js");

const { annotated, DELETING, ENGINE_DOWN, endless, having, PAUSED } = given;

beforeEach(() => {
  vi.resetAllMocks();
  preloadImage.mockImplementation(endless);
  bootstrapNode.mockImplementation(endless);
});

/** A provisioned worker whose container runs, but for the patches. `null` leaves a part out. */
function run({
  own = [],
  machine = {},
  cluster = {},
  infraCluster = {},
  container = {},
  more = [],
  ...rest
}) {
  const objects = [
    given.infraMachine(...own),
    machine && given.machine(machine),
    cluster && given.cluster(cluster),
    infraCluster && given.infraCluster(infraCluster),
    ...more,
  ];
  const containers = [container && given.nodeContainer(container)];
  return given.runController(machineController, { objects, containers, ...rest });
}

const NEW = { spec: { providerID: null } };
const UNCLAIMED = { metadata: { finalizers: null, annotations: null } };
const NO_DATA = { spec: { bootstrap: null } };
const JOINED = having({ BootstrapCompleted: "True Completed", PreLoadedImagesReady: "True Ready" });
const faults = (declared) => ({ spec: { faults: declared } });
const interruptAfter = (ms) =>
  annotated({ [OURS.interruptAt]: new Date(Date.parse(given.NOW) + ms).toISOString() });
const initialization = (fields) => ({ status: { initialization: fields } });
const changes = ({ writes }) => writes.filter((write) => !/^(status dockermachines|event )/.test(write));

// prettier-ignore
test.each([
  ["the engine is down", { engine: ENGINE_DOWN }, "ContainerProvisioned", "Unknown EngineUnavailable", /engine is down/],
  ["it is deleted and the engine is down", { own: [DELETING], engine: ENGINE_DOWN }, "ContainerProvisioned", "Unknown EngineUnavailable", /down/],
  ["its cluster has no id", { own: [NEW, UNCLAIMED], infraCluster: UNCLAIMED }, "ContainerProvisioned", "False WaitingForClusterInfrastructureReady", /infrastructure/],
  ["it has no container yet", { own: [NEW], container: null }, "ContainerProvisioned", "False NotProvisioned", /Creating/],
  ["it has no image", { own: [NEW], container: null, machine: { spec: { version: null } } }, "ContainerProvisioned", "False InvalidConfiguration", /no node image/],
  ["its size exceeds the host", { own: [NEW, { spec: { resources: { cpu: "5" } } }], container: null }, "ContainerProvisioned", "False InvalidConfiguration", /smaller size/],
  ["its container is gone", { container: null }, "ContainerProvisioned", "False ContainerMissing", /not made again/],
  ["its container has exited", { container: { state: "exited" } }, "ContainerProvisioned", "False ContainerStopped", /c-m is stopped/],
  ["its container is paused", { container: { state: "paused" } }, "ContainerProvisioned", "False ContainerStopped", /Unpause/],
  ["its container is restarting", { container: { state: "restarting" } }, "ContainerProvisioned", "False NotProvisioned", /restarting/],
  ["its container is being removed", { own: [DELETING], engine: { remove: endless } }, "ContainerProvisioned", "False Deleting", /Removing the container$/],
  ["its deadline has come", { own: [interruptAfter(0)], machine: DELETING, engine: { remove: endless } }, "ContainerProvisioned", "False Deleting", /interrupted machine/],
  ["it went at its deadline", { own: [interruptAfter(0)], machine: DELETING }, "ContainerProvisioned", "False ContainerMissing", /deadline/],
  ["it has images to import", { own: [NEW, { spec: { preLoadImages: ["a"] } }] }, "PreLoadedImagesReady", "False NotReady", /the image a/],
  ["the load balancer is not up", { machine: NO_DATA, cluster: initialization(null) }, "BootstrapCompleted", "False WaitingForClusterInfrastructureReady", /load balancer/],
  ["a worker has no control plane", { machine: NO_DATA, cluster: initialization({ controlPlaneInitialized: false }) }, "BootstrapCompleted", "False WaitingForControlPlaneInitialized", /control plane/],
  ["it is the first of the control plane", { machine: { ...NO_DATA, metadata: { labels: { [CORE.controlPlane]: "" } } }, cluster: initialization({ controlPlaneInitialized: false }) }, "BootstrapCompleted", "False WaitingForBootstrapData", /data/],
  ["it has no bootstrap data", { machine: NO_DATA }, "BootstrapCompleted", "False WaitingForBootstrapData", /data/],
  ["it has bootstrap data", {}, "BootstrapCompleted", "False NotReady", /Starting the bootstrap/],
  ["it is to be slow", { own: [NEW, faults({ slowProvisioning: { delay: "1m" } })], container: null }, "ContainerProvisioned", "False DeliberateDelay", /slowProvisioning/],
  ["it is to be slow and has no room", { own: [NEW, faults({ slowProvisioning: { delay: "1m" }, outOfCapacity: { above: 0 } })], container: null }, "ContainerProvisioned", "False DeliberateOutOfCapacity", /0 machines/],
  ["it is never to join", { own: [faults({ neverJoins: {} })] }, "BootstrapCompleted", "False DeliberateNoJoin", /neverJoins/],
  ["it is to fail and never to join", { own: [faults({ neverJoins: {}, failedBootstrap: {} })] }, "BootstrapCompleted", "False DeliberateFailure", /failedBootstrap/],
  ["it is to go slowly", { own: [DELETING, faults({ slowDeletion: { delay: "1m" } })] }, "ContainerProvisioned", "False DeliberateDelay", /slowDeletion/],
])("when %s, Ready repeats the first condition that is not true", async (_, state, type, expected, message) => {
  const controller = await run(state);
  expect(controller.conditions()).toMatchObject({ [type]: expected, Ready: "False NotReady", Paused: "False NotPaused" });
  expect(controller.message(type)).toMatch(message);
  expect(controller.message("Ready")).toBe(`* ${type}: ${controller.message(type)}`);
});

// prettier-ignore
test.each([
  ["it has no Machine", { machine: null }, []],
  ["it has no Cluster", { cluster: null }, []],
  ["another manager is to watch it", { settings: { watchFilter: "other" } }, []],
  ["it is deleted and has no finalizer", { own: [DELETING, UNCLAIMED] }, []],
  ["it is paused and deleted", { own: [PAUSED, DELETING] }, ["status dockermachines", "event Paused"]],
  ["its Cluster is paused and its deadline has come", { own: [interruptAfter(0)], cluster: { spec: { paused: true } } }, ["status dockermachines", "event Paused"]],
  ["it is deleted before it has an id, with the engine down", { own: [NEW, DELETING, { metadata: { annotations: null } }], engine: ENGINE_DOWN }, ["patch dockermachines"]],
])("when %s, the engine is left alone", async (_, state, writes) => {
  expect((await run(state)).writes).toEqual(writes);
});

test("a new machine is claimed, then given its providerID, then bootstrapped", async () => {
  bootstrapNode.mockResolvedValue({ state: "succeeded" });
  const controller = await run({ own: [NEW, UNCLAIMED], machine: { spec: { failureDomain: "fd" } } });
  expect(controller.writes.filter((write) => !write.startsWith("status"))).toEqual([
    "patch dockermachines",
    "event ContainerProvisioned",
    "patch dockermachines",
    "event CGroupsReady",
    "event PreLoadedImagesReady",
    "event BootstrapCompleted",
    "event Ready",
  ]);
  expect(controller.get()).toMatchObject({
    metadata: { finalizers: given.infraMachine().metadata.finalizers, annotations: { [OURS.id]: "id" } },
    spec: { providerID: "docker:////c-m" },
    status: {
      initialization: { provisioned: true },
      failureDomain: "fd",
      addresses: [
        { type: "Hostname", address: "c-m" },
        { type: "InternalIP", address: "192.0.2.2" },
        { type: "ExternalIP", address: "192.0.2.2" },
      ],
    },
  });
});

test("the conditions after a step that is under way name it, and the machine is not yet provisioned", async () => {
  waitForBoot.mockImplementation(endless);
  const controller = await run({ own: [NEW] });
  expect(Object.entries(controller.conditions())).toEqual([
    ["ContainerProvisioned", "True Provisioned"],
    ["CGroupsReady", "False NotReady"],
    ["PreLoadedImagesReady", "False WaitingForCGroups"],
    ["BootstrapCompleted", "False WaitingForCGroups"],
    ["Ready", "False NotReady"],
    ["Paused", "False NotPaused"],
  ]);
  expect([controller.get().spec.providerID, controller.get().status.initialization]).toEqual([
    undefined,
    undefined,
  ]);
});

test.each([
  ["True Ready", endless, "True Ready"],
  ["False BootFailed", endless, "False BootFailed"],
  ["False WaitingForContainer", endless, "False NotReady"],
  ["True Ready", () => Promise.reject(new CapdError("BootFailed", "no cgroups")), "False BootFailed"],
])("a boot recorded as %s is checked again (%#)", async (stored, boot, expected) => {
  waitForBoot.mockImplementation(boot);
  const controller = await run({ own: [having({ CGroupsReady: stored })] });
  expect(controller.conditions().CGroupsReady).toBe(expected);
});

test.each([
  ["failed", "False Failed"],
  ["timedOut", "False NotCompleted"],
])("a bootstrap that has %s is reported with its message", async (state, expected) => {
  bootstrapNode.mockResolvedValue({ state, message: "kubeadm" });
  const controller = await run({});
  expect([controller.conditions().BootstrapCompleted, controller.message("BootstrapCompleted")]).toEqual([
    expected,
    "kubeadm",
  ]);
});

test.each([
  ["True Completed", "running", "True Ready"],
  ["True Completed", "exited", "False NotReady"],
  ["False Failed", "running", "False NotReady"],
  ["False NotCompleted", "exited", "False NotReady"],
])("a bootstrap recorded as %s stands while the container is %s", async (stored, state, Ready) => {
  const controller = await run({ own: [having({ BootstrapCompleted: stored })], container: { state } });
  expect(controller.conditions()).toMatchObject({ BootstrapCompleted: stored, Ready });
  expect(bootstrapNode).not.toHaveBeenCalled();
});

test("upstream's container is not bootstrapped again once its Machine has a Node", async () => {
  const container = { labels: { [LABEL.id]: null } };
  const controller = await run({ container, machine: { status: { nodeRef: { name: "c-m" } } } });
  expect([controller.conditions().Ready, bootstrapNode.mock.calls]).toEqual(["True Ready", []]);
});

test.each([
  ["with its owners", { own: [DELETING] }],
  ["after its owners", { own: [DELETING], machine: null, cluster: null, infraCluster: null }],
  ["that was never made", { own: [DELETING, NEW, faults({ slowDeletion: { delay: "1m" } })] }],
  [
    "at its deadline, however slow",
    { own: [DELETING, interruptAfter(0), faults({ slowDeletion: { delay: "1m" } })], machine: DELETING },
  ],
])("a machine that goes %s loses its container, then its finalizer", async (_, state) => {
  const controller = await run(state);
  expect(changes(controller)).toEqual(["remove c-m", "patch dockermachines"]);
  expect(controller.get().metadata.finalizers).toEqual([]);
});

test("a slow deletion goes ahead at its time", async () => {
  const controller = await run({ own: [DELETING, faults({ slowDeletion: { delay: "1m" } })] });
  await controller.advance(59_999);
  expect(changes(controller)).toEqual([]);
  await controller.advance(1);
  expect(changes(controller)).toEqual(["remove c-m", "patch dockermachines"]);
});

test.each([
  ["a pause", PAUSED],
  ["a deletion", DELETING],
  ["a declared fault", faults({ neverJoins: {} })],
])("%s aborts the wait for a bootstrap", async (_, patch) => {
  const controller = await run({});
  const { signal } = bootstrapNode.mock.calls[0][2];
  expect(signal.aborted).toBe(false);
  await controller.change(patch);
  expect(signal.aborted).toBe(true);
});

describe("a live fault", () => {
  test.each([
    ["stop", "True Stopped", ["stop c-m", "start c-m"]],
    ["freeze", "True Frozen", ["pause c-m", "unpause c-m"]],
    ["cut", "True CutOff", []],
  ])("%s is noted, imposed and healed", async (fault, inForce, calls) => {
    const controller = await run({ own: [JOINED, annotated({ [OURS.fault]: fault })] });
    expect(controller.writes[0]).toBe("status dockermachines");
    expect(controller.conditions().DeliberateFault).toBe(inForce);
    await controller.change(annotated({ [OURS.fault]: null }));
    expect(controller.conditions()).toMatchObject({ DeliberateFault: "False Healed", Ready: "True Ready" });
    expect(changes(controller)).toEqual(calls);
  });

  test.each([
    ["there is no container", { container: null }, "False Failed"],
    ["the engine cannot freeze", { engine: { capabilities: {} } }, "False Failed"],
    ["the engine is slow", { engine: { pause: endless } }, "False Pending"],
    ["the engine is down", { engine: ENGINE_DOWN }, undefined],
    ["the machine is interrupted", { own: [interruptAfter(1000)], machine: DELETING }, "True Interrupted"],
  ])("is not imposed when %s", async (_, { own = [], ...state }, expected) => {
    const controller = await run({ own: [annotated({ [OURS.fault]: "freeze" }), ...own], ...state });
    expect([controller.conditions().DeliberateFault, changes(controller)]).toEqual([expected, []]);
  });
});

describe("the Node", () => {
  const registered = given.node({ spec: { providerID: "docker:////c-m", podCIDRs: ["10.0.1.0/24"] } });
  const ranges = { spec: { clusterNetwork: { pods: { cidrBlocks: ["10.0.0.0/16"] } } } };

  test.each([
    ["after", [JOINED], "docker:////c-m"],
    ["not during", [], undefined],
  ])("gets its providerID %s the bootstrap", async (_, own, providerID) => {
    const controller = await run({ own, more: [given.kubeconfig(), given.node()] });
    expect(controller.get("nodes").spec?.providerID).toBe(providerID);
  });

  // prettier-ignore
  test.each([
    ["there is no kubeconfig", [registered], ranges, "False WaitingForNode"],
    ["the kubeconfig is unusable", [given.secret("c-kubeconfig", "{}")], ranges, "False NotReady"],
    ["it has not registered", [given.kubeconfig()], ranges, "False WaitingForNode"],
    ["the Cluster has no Pod range", [given.kubeconfig(), given.node()], {}, "False InvalidConfiguration"],
    ["it has no share of that range", [given.kubeconfig(), given.node()], ranges, "False WaitingForPodCIDR"],
    ["it has its share", [given.kubeconfig(), registered], ranges, "True Ready"],
  ])("has the built-in pod network or not, when %s", async (_, more, cluster, expected) => {
    applyPodNetwork.mockResolvedValue(undefined);
    const controller = await run({ own: [JOINED], more, cluster, settings: { podNetwork: "builtin" } });
    expect(controller.conditions().PodNetworkReady).toBe(expected);
    expect(controller.conditions().Ready).toBe(expected === "True Ready" ? expected : "False NotReady");
  });

  test("is tainted before an interruption deletes the Machine, and loses its container at the deadline", async () => {
    const controller = await run({ own: [JOINED], more: [given.kubeconfig(), registered] });
    await controller.change(interruptAfter(60_000));
    expect(changes(controller)).toEqual(["patch nodes", "delete machines"]);
    controller.put(given.machine(DELETING));
    await controller.advance(60_000);
    expect(changes(controller).slice(2)).toEqual(["remove c-m"]);
  });

  test("is watched once, across a new kubeconfig, and not while the Cluster is paused", async () => {
    const controller = await run({ own: [JOINED], more: [given.kubeconfig(), registered] });
    const watches = [controller.watches("nodes")];
    await controller.change(given.kubeconfig("second"), "secrets");
    watches.push(controller.watches("nodes"));
    for (const paused of [true, false]) {
      await controller.change({ spec: { paused } }, "clusters");
      watches.push(controller.watches("nodes"));
    }
    expect(watches).toEqual([1, 1, 0, 1]);
  });
});
