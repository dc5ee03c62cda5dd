import { beforeEach, expect, test, vi } from "vitest";
import * as given from "../../../test/support/controller.js";
import { CORE, OURS } from "../../api/names.js";
import { LABEL } from "../../base/labels.js";
import { configureLoadBalancer } from "../../loadbalancer/container.js";
import { suffixFor } from "../../runtime/names.js";
import { clusterController } from "./controller.js";

vi.mock("../../loadbalancer/container.js", { spy: true });

const { annotated, DELETING, ENGINE_DOWN, endless, having, PAUSED } = given;

beforeEach(() => void configureLoadBalancer.mockReset().mockResolvedValue(undefined));

/** A cluster whose load balancer runs, but for the patches. `null` leaves a part out. */
function run({ own = [], cluster = {}, container = {}, more = [], others = [], ...rest }) {
  const objects = [given.infraCluster(...own), cluster && given.cluster(cluster), ...more];
  const containers = [container && given.loadBalancer(container), ...others];
  return given.runController(clusterController, { objects, containers, ...rest });
}

const NO_ENDPOINT = { spec: { controlPlaneEndpoint: null } };
const UNCLAIMED = { metadata: { finalizers: null, annotations: null } };
const balancer = (loadBalancer) => ({ spec: { loadBalancer } });
const CUSTOM = balancer({ customHAProxyConfigTemplateRef: { name: "custom" } });
const changes = ({ writes }) => writes.filter((write) => !/^(status dockerclusters|event )/.test(write));

// prettier-ignore
test.each([
  ["it serves", {}, "True Available", /^$/, true],
  ["it is disabled", { own: [balancer({ disabled: true })], container: null }, "True Disabled", /^$/, true],
  ["the engine is down", { engine: ENGINE_DOWN }, "Unknown EngineUnavailable", /down/, undefined],
  ["there is none", { container: null }, "False NotAvailable", /Starting/, undefined],
  ["it is paused", { container: { state: "paused" } }, "False NotAvailable", /Unpause/, undefined],
  ["it has other ports", { own: [balancer({ ports: [{ port: 80 }] })] }, "False NotAvailable", /Starting/, true],
  ["its template is missing", { own: [CUSTOM] }, "False InvalidConfiguration", /no ConfigMap custom/, true],
  ["it has lost its address", { own: [annotated({ [OURS.address]: "192.0.2.1" })], container: { addresses: { ipv4: "192.0.2.9" } } }, "False AddressLost", /192\.0\.2\.1/, true],
  ["the user's endpoint is elsewhere", { container: { addresses: { ipv4: "192.0.2.9" } } }, "True Available", /^$/, true],
  ["it is being removed", { own: [DELETING], engine: { remove: endless } }, "False Deleting", /Removing/, true],
  ["the plane is on another network", { settings: { plane: "p" }, others: [{ name: "core", networks: ["other"], labels: { [LABEL.plane]: "p", [LABEL.part]: "core" } }] }, "False NotAvailable", /Configuring/, true],
])("the load balancer's condition when %s", async (_, state, expected, message, provisioned) => {
  const controller = await run(state);
  expect(controller.conditions()).toEqual({
    LoadBalancerAvailable: expected,
    Ready: expected.startsWith("True") ? "True Ready" : "False NotReady",
    Paused: "False NotPaused",
  });
  expect(controller.message("LoadBalancerAvailable")).toMatch(message);
  expect(controller.get().status.initialization?.provisioned).toBe(provisioned);
});

test.each([
  ["it has no Cluster", { cluster: null }, []],
  ["someone else manages it", { own: [annotated({ [CORE.managedBy]: "" })] }, []],
  ["it is paused and deleted", { own: [PAUSED, DELETING] }, ["status dockerclusters", "event Paused"]],
])("when %s, the engine is left alone", async (_, state, writes) => {
  expect((await run(state)).writes).toEqual(writes);
});

test.each([
  ["True Available", "True Available"],
  ["False NotAvailable", "False NotAvailable"],
])("one that was %s is %s while it is configured", async (stored, expected) => {
  configureLoadBalancer.mockImplementation(endless);
  const controller = await run({ own: [having({ LoadBalancerAvailable: stored })] });
  expect(controller.conditions().LoadBalancerAvailable).toBe(expected);
});

test("the endpoint is the load balancer's address", async () => {
  expect((await run({ own: [NO_ENDPOINT] })).get()).toMatchObject({
    metadata: { annotations: { [OURS.address]: "192.0.2.1" } },
    spec: { controlPlaneEndpoint: { host: "192.0.2.1", port: 6443 } },
  });
});

test("one that has exited is started, and is available once it has stayed up", async () => {
  const controller = await run({ container: { state: "exited" } });
  expect([changes(controller), controller.conditions().Ready]).toEqual([["start c-lb"], "False NotReady"]);
  await controller.advance(2000);
  expect(controller.conditions().Ready).toBe("True Ready");
});

test.each([
  ["no container has its name", { container: null }, false, false],
  ["a load balancer serves its endpoint", {}, true, false],
  ["that one is of another namespace", { container: { labels: { [LABEL.namespace]: "b" } } }, false, true],
  ["another cluster has its name", { container: { addresses: { ipv4: "192.0.2.9" } } }, false, true],
])("the id and suffix that it takes when %s", async (_, state, inherited, suffixed) => {
  const { annotations } = (await run({ own: [UNCLAIMED], ...state })).get().metadata;
  expect(annotations[OURS.id] === "id").toBe(inherited);
  expect(annotations[OURS.nameSuffix]).toBe(suffixed ? suffixFor(annotations[OURS.id]) : undefined);
});

test.each([
  ["has joined", {}, {}, true],
  ["is joining", having({ BootstrapCompleted: "False NotReady" }), {}, false],
  ["is leaving", DELETING, {}, false],
  ["is down", {}, { state: "exited" }, false],
])("beside one that serves, a control-plane node that %s", async (_, patch, container, serving) => {
  const others = [
    given.container("c-a", "control-plane", "192.0.2.3")(),
    given.container("c-worker", "worker", "192.0.2.4")(),
    given.nodeContainer({ labels: { [LABEL.role]: "control-plane" } }, container),
  ];
  await run({ more: [given.machine(), given.infraMachine(patch)], others });
  expect(configureLoadBalancer.mock.lastCall[2].backends).toEqual([
    { name: "c-a", address: "192.0.2.3", serving: true },
    { name: "c-m", address: "192.0.2.2", serving },
  ]);
});

test("a deleted cluster loses its load balancers, then its finalizer, and leaves its nodes", async () => {
  const others = [given.nodeContainer(), given.container("c-web", "service-load-balancer", "192.0.2.5")()];
  const controller = await run({ own: [DELETING], cluster: null, others });
  expect(changes(controller)).toEqual(["remove c-lb", "remove c-web", "patch dockerclusters"]);
  expect(controller.get().metadata.finalizers).toEqual([]);
});
