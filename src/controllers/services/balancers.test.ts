import { expect, test, vi } from "vitest";
import * as given from "../../../test/support/controller.js";
import { OURS } from "../../api/names.js";
import { LABEL } from "../../base/labels.js";
import { clusterController } from "../cluster/controller.js";

vi.mock("../../loadbalancer/container.js");

const ADDRESS = "192.0.2.5";
const web = given.object("v1", "Service", "web", {
  spec: { type: "LoadBalancer", ports: [{ port: 80, nodePort: 30080 }] },
});
const balancer = given.container("c-web", "service-load-balancer", ADDRESS, { [LABEL.service]: "ns/web" });
const PUBLISHED = { ports: [{ containerPort: 80, protocol: "tcp", hostIP: "127.0.0.1", hostPort: 20080 }] };
const at = (ip) => ({ status: { loadBalancer: { ingress: [{ ip }] } } });
const SERVED = { ...given.annotated({ [OURS.address]: ADDRESS }), ...at(ADDRESS) };

/** A Service that has its load balancer and its address, but for the patches. `null` leaves a part out. */
async function run({ service = [SERVED], container = {}, services = true, cluster = {} }) {
  const ensureImage = vi.fn<typeof given.endless>(given.endless);
  const controller = await given.runController(clusterController, {
    objects: [
      given.infraCluster({ spec: { loadBalancer: { services } } }),
      given.cluster(cluster),
      given.kubeconfig(),
      service && web(...service),
    ],
    containers: [given.loadBalancer(), container && balancer(PUBLISHED, container)],
    engine: { ensureImage },
  });
  const steps = controller.writes.filter((write) => !/dockerclusters|event (LoadBalancer|Ready)/.test(write));
  return { ...controller, steps: [...steps, ...ensureImage.mock.calls.map(() => "create")] };
}

// prettier-ignore
test.each([
  ["all is as it should be", {}, [], ADDRESS],
  ["it has no load balancer", { service: [], container: null }, ["create"], undefined],
  ["that never started", { service: [], container: { state: "created" } }, ["create"], undefined],
  ["that has exited", { container: { state: "exited" } }, ["start c-web"], ADDRESS],
  ["that has other ports", { container: { ports: [] } }, ["remove c-web", "create"], ADDRESS],
  ["it has no address", { service: [] }, ["status services"], ADDRESS],
  ["it is gone", { service: null }, ["remove c-web"], undefined],
  ["it is of another type now", { service: [SERVED, { spec: { type: "NodePort" } }] }, ["status services", "remove c-web"], undefined],
  ["another gave it an address", { service: [SERVED, at("192.0.2.99")] }, ["status services", "remove c-web"], "192.0.2.99"],
  ["the cluster serves none any more", { services: false }, ["status services", "remove c-web"], undefined],
  ["its port has turned to UDP", { service: [SERVED, { spec: { ports: [{ port: 80, nodePort: 30080, protocol: "UDP" }] } }] }, ["remove c-web", "create"], ADDRESS],
  ["it has only SCTP", { service: [{ spec: { ports: [{ port: 53, protocol: "SCTP" }] } }], container: null }, ["event UnsupportedByLoadBalancer"], undefined],
  ["the control plane is not up", { service: [], container: null, cluster: { status: null } }, [], undefined],
])("the steps for a Service when %s", async (_, state, steps, address) => {
  const controller = await run(state);
  expect(controller.steps).toEqual(steps);
  expect(controller.get("services")?.status?.loadBalancer.ingress?.[0].ip).toBe(address);
});

test("the cluster's status lists it", async () => {
  const ports = [{ port: 80, hostIP: "127.0.0.1", hostPort: 20080 }];
  expect((await run({})).get().status.services).toEqual([
    { name: "web", namespace: "ns", address: ADDRESS, ports },
  ]);
});

test("Services are watched once, across a new kubeconfig, and not during a pause", async () => {
  const controller = await run({});
  await controller.change(given.kubeconfig("second"), "secrets");
  expect(controller.watches("services")).toBe(1);
  await controller.change(given.PAUSED);
  expect(controller.watches("services")).toBe(0);
});

test("an unusable kubeconfig does not keep the cluster from reporting on its own load balancer", async () => {
  const controller = await run({});
  await controller.change(given.secret("c-kubeconfig", "{}"), "secrets");
  await controller.change({ spec: { loadBalancer: { customHAProxyConfigTemplateRef: { name: "gone" } } } });
  expect(controller.conditions().LoadBalancerAvailable).toBe("False InvalidConfiguration");
});
