import { expect, test } from "vitest";
import { clusterView } from "./cluster.js";

const conditions = (states) =>
  Object.entries(states).map(([type, reason]) => ({
    type,
    reason,
    status: reason === true ? "True" : "False",
    message: "",
  }));
const object = (apiVersion, kind, name, { metadata, ...rest }) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: "default", ...metadata },
  ...rest,
});

function machine(name, { ours = { Ready: true }, nodeReady = true, metadata } = {}) {
  const labels =
    name === "cp" ? { "cluster.x-k8s.io/control-plane": "" } : { "cluster.x-k8s.io/deployment-name": "md" };
  return [
    object("cluster.x-k8s.io/v1beta2", "Machine", name, {
      metadata: { labels, ...metadata },
      spec: {
        clusterName: "c",
        infrastructureRef: { apiGroup: "infrastructure.cluster.x-k8s.io", kind: "DockerMachine", name },
      },
      status: { nodeRef: { name }, conditions: conditions({ NodeReady: nodeReady }) },
    }),
    object("infrastructure.cluster.x-k8s.io/v1beta2", "DockerMachine", name, {
      status: { conditions: conditions(ours) },
    }),
  ];
}

function view(workers, machines, annotations) {
  const topology = {
    controlPlane: { replicas: 1 },
    workers: { machineDeployments: [{ name: "worker", replicas: workers }] },
  };
  const cluster = object("cluster.x-k8s.io/v1beta2", "Cluster", "c", {
    metadata: { annotations },
    spec: { topology, infrastructureRef: { kind: "DockerCluster", name: "c" } },
    status: { initialization: { infrastructureProvisioned: true } },
  });
  return clusterView([cluster, ...machines.flat()], cluster);
}

const stopped = { ours: { ContainerProvisioned: "ContainerStopped" } };

test.each([
  ["Ready", "all its machines are", 1, [machine("cp"), machine("w")]],
  ["Provisioning", "a Machine is yet to be made", 2, [machine("cp"), machine("w")]],
  ["Provisioning", "a Machine is yet to be removed", 0, [machine("cp"), machine("w")]],
  [
    "Provisioning",
    "a Machine is being replaced",
    1,
    [machine("cp"), machine("w", { metadata: { deletionTimestamp: "now" } })],
  ],
  ["Provisioning", "a Node is not Ready", 0, [machine("cp", { nodeReady: "NodeNotReady" })]],
  ["Failed", "a container is stopped", 1, [machine("cp"), machine("w", stopped)]],
  ["Provisioning", "the stopped one may be the one to go", 0, [machine("cp"), machine("w", stopped)]],
])("a cluster is %s when %s", (state, _, workers, machines) => {
  expect(view(workers, machines).state).toBe(state);
});

test("with no pod network, Nodes need not be Ready", () => {
  expect(
    view(0, [machine("cp", { nodeReady: "NodeNotReady" })], { "capd.cluster.x-k8s.io/pod-network": "none" })
      .state,
  ).toBe("Ready");
});

test("the JSON form has these fields, and names the first step that is not done", () => {
  const ours = {
    ContainerProvisioned: true,
    CGroupsReady: "BootFailed",
    BootstrapCompleted: "WaitingForCGroups",
  };
  const waitingFor = {
    object: "DockerMachine/cp",
    condition: "CGroupsReady",
    reason: "BootFailed",
    message: "Waiting for the provider",
    stuck: true,
  };
  expect(JSON.parse(JSON.stringify(view(0, [machine("cp", { ours })])))).toEqual({
    name: "c",
    namespace: "default",
    state: "Failed",
    controlPlanes: { desired: 1, ready: 0 },
    workers: { desired: 0, ready: 0 },
    machines: [{ name: "cp", role: "control-plane", state: "Failed", node: "cp", waitingFor }],
  });
});
