import { describe, expect, test } from "vitest";
import { FakeClock, testContext } from "../../../test/support/context.js";
import { fakeApi, outcomeOf } from "../../../test/support/fake-api.js";
import { waitForGroup } from "./group.js";
import { awaitPorts } from "../features/application/ports.js";
import { waitForClusters } from "./clusters.js";

const [CORE, OURS] = ["cluster.x-k8s.io", "infrastructure.cluster.x-k8s.io"];
const HOUR = 3_600_000;
const quiet = { phase() {}, clusters() {} };
const DELETED = { deletionTimestamp: "2026-01-01T00:00:00Z" };

const is = (type, status, reason = type, message = "") => ({
  type,
  status,
  reason,
  message,
  observedGeneration: 1,
});
const object = (group, kind, name, conditions, { metadata, spec, status } = {}) => ({
  apiVersion: `${group}/v1beta2`,
  kind,
  metadata: { name, namespace: "default", uid: `${kind}/${name}`, generation: 1, ...metadata },
  spec: { clusterName: "c", ...spec },
  status: { conditions, ...status },
});
const reference = (kind, name) => ({ apiGroup: OURS, kind, name });

function machine(name, labels, { ours = [is("Ready", "True")], core = [], metadata } = {}) {
  const ready = ours[0].type === "Ready" && ours[0].status === "True";
  return [
    object(CORE, "Machine", name, [is("NodeReady", ready ? "True" : "False"), ...core], {
      metadata: { labels, ...metadata },
      spec: { infrastructureRef: reference("DockerMachine", name) },
      status: { nodeRef: ready ? { name } : undefined },
    }),
    object(OURS, "DockerMachine", name, ours, { metadata }),
  ];
}

/** A cluster of a control plane and a group of one worker. All is Ready but what the arguments say. */
function world({ cluster = [], balancer = [], group = [], pool, workers = [{}], metadata } = {}) {
  const ports = [{ port: 80, hostPort: 8080 }];
  const variables = [{ name: "cluster", value: { loadBalancer: { ports } } }];
  const label = `${CORE}/${pool ? "pool" : "deployment"}-name`;
  return [
    object(CORE, "Cluster", "c", cluster, {
      metadata,
      spec: { topology: { variables }, infrastructureRef: reference("DockerCluster", "c") },
      status: { initialization: { infrastructureProvisioned: true } },
    }),
    object(CORE, pool ? "MachinePool" : "MachineDeployment", "g", group, {
      spec: { replicas: 1, template: { spec: { infrastructureRef: reference("DockerMachinePool", "g") } } },
    }),
    object(OURS, "DockerCluster", "c", balancer, { spec: { loadBalancer: { ports } } }),
    ...(pool ? [object(OURS, "DockerMachinePool", "g", pool)] : []),
    ...machine("cp", { [`${CORE}/control-plane`]: "" }),
    ...workers.flatMap((worker, index) => machine(`w${index}`, { [label]: "g" }, worker)),
  ];
}

const WAITS = {
  cluster: (client, [cluster], ctx, timeoutMs) =>
    waitForClusters({ client }, { clusters: [cluster], until: "ready", timeoutMs }, quiet, ctx),
  group: (client, [cluster, group], ctx, timeoutMs) =>
    waitForGroup(client, { cluster, group, until: "settled", timeoutMs }, quiet, ctx),
};

function waiting(wait, state, { timeoutMs = HOUR, ...overrides } = {}) {
  const [clock, objects] = [new FakeClock(), world(state)];
  const api = Object.assign(fakeApi(objects), overrides);
  return { clock, api, outcome: outcomeOf(wait(api, objects, testContext(clock), timeoutMs)) };
}

const container = (reason, message, status = "False") => ({
  ours: [is("ContainerProvisioned", status, reason, message)],
});
const copying = container("KeepsFailing", "cp: cannot copy");
const noEngine = (message = "no container engine") => container("EngineUnavailable", message, "Unknown");
const unregistered = (message) => ({
  ours: [
    ...["ContainerProvisioned", "CGroupsReady", "PreLoadedImagesReady", "BootstrapCompleted"].map((type) =>
      is(type, "True"),
    ),
    is("PodNetworkReady", "False", "WaitingForNode", `Waiting for the Node to register${message}`),
  ],
});
const outdated = { core: [is("UpToDate", "False")] };

describe.each(Object.entries(WAITS))("the wait for a %s", (name, wait) => {
  test.each([
    ["cp: cannot copy", { workers: [copying] }],
    ["rlimit", { balancer: [is("LoadBalancerAvailable", "False", "KeepsFailing", "rlimit")], workers: [] }],
    [
      "the kubelet fails",
      { workers: [{ ours: [is("Ready", "False", "KeepsFailing", "the kubelet fails")] }] },
    ],
    ["is busy", { workers: [{}, { ...container("KeepsFailing", "is busy"), metadata: DELETED }] }],
    ["no container engine", { workers: [noEngine()] }],
    ["no route to host", { workers: [unregistered(": no route to host")] }],
    ["exceeded quota", { pool: [is("ReplicasReady", "False", "Refused", "exceeded quota")], workers: [] }],
    [
      "no node image",
      { pool: [is("ReplicasReady", "False", "InvalidConfiguration", "no node image")], workers: [] },
    ],
    [
      "bad patch",
      { cluster: [is("TopologyReconciled", "False", "ReconcileFailed", "bad patch")], workers: [] },
    ],
    [
      "Template does not exist",
      {
        group: [
          is("ScalingUp", "True", "ScalingUp", "is blocked because DockerMachineTemplate does not exist"),
        ],
        workers: [],
      },
    ],
    [
      "Failed to read",
      {
        workers: [
          {
            ...container("NotProvisioned"),
            core: [is("BootstrapConfigReady", "False", "NotAvailable", "Failed to read content")],
          },
        ],
      },
    ],
  ])("ends within a minute on: %s", async (cause, state) => {
    const { clock, outcome } = waiting(wait, state);
    await clock.advance(50_000);
    expect(outcome.error).toMatchObject({
      code: "ClusterFailed",
      message: expect.stringContaining(cause),
      remedy: expect.stringContaining("Correct the cause"),
    });
  });

  test.each([
    ["a long pull", { workers: [container("NotProvisioned", "Pulling the image")] }],
    ["a declared delay", { workers: [container("DeliberateDelay", "Deliberately slow")] }],
    ["a Node that is slow to register", { workers: [unregistered("")] }],
    ["a slow API server", { workers: [unregistered(": it does not answer: no answer within 35s")] }],
    ["a failure of the machine that may go next", { workers: [{}, copying] }],
    [
      "a failure from before a deletion",
      { workers: [{}, { ...copying, metadata: { ...DELETED, generation: 2 } }] },
    ],
  ])("outlasts %s", async (_, state) => {
    const { clock, api, outcome } = waiting(wait, state);
    await clock.advance(90_000);
    expect(outcome).toEqual({});
    api.set(world());
    await clock.advance(2000);
    expect(outcome.value).toBeDefined();
  });

  test("outlasts an engine that restarts twice, but not one whose failure differs only in a port", async () => {
    const { clock, api, outcome } = waiting(wait, { workers: [noEngine()] });
    for (const worker of [container("NotProvisioned"), noEngine(), container("NotProvisioned")]) {
      await clock.advance(30_000);
      api.set(world({ workers: [worker] }));
    }
    await clock.advance(1000);
    expect(outcome).toEqual({});
    for (let port = 1; port <= 5; port++) {
      api.set(world({ workers: [noEngine(`nothing listens on 10.0.0.1:${port}`)] }));
      await clock.advance(10_000);
    }
    expect(outcome.error.message).toContain("nothing listens on 10.0.0.1:5");
  });

  test("asks once for another try of what was failing before it began", async () => {
    const { clock, api } = waiting(wait, { workers: [copying] });
    await clock.advance(2000);
    const annotations = { "capd.cluster.x-k8s.io/retry": expect.any(String) };
    expect(api.patches).toEqual([["DockerMachine/w0", { metadata: { annotations } }]]);
  });

  test.each([
    ["serves no Clusters", { serves: () => false }, 11_000],
    ["serves no Clusters", { serves: () => false, timeoutMs: HOUR }, 31_000],
    ["has not listed its objects within 10s", { list: () => new Promise(() => {}) }, 11_000],
  ])("ends if the plane %s (%#)", async (message, overrides, ms) => {
    const { clock, outcome } = waiting(wait, {}, { timeoutMs: 10_000, ...overrides });
    await clock.advance(ms);
    expect(outcome.error).toMatchObject({ code: "PlaneFailed", message: expect.stringContaining(message) });
  });

  test("goes on in a plane that lacks other kinds, or serves none for a moment", async () => {
    const { clock, api, outcome } = waiting(wait, {}, { serves: () => false });
    await clock.advance(5000);
    api.serves = ({ kind }) => !kind.startsWith("Dev");
    await clock.advance(10_000);
    expect(outcome.value, name).toBeDefined();
  });
});

test.each([
  ["a deployment", { workers: [outdated, { ...copying, core: [is("UpToDate", "True")] }] }],
  [
    "a pool",
    {
      pool: [is("ReplicasReady", "False", "RollingOut")],
      workers: [{}, { ...copying, metadata: { creationTimestamp: "2026-01-01T00:00:00Z" } }],
    },
  ],
])("a replacement that fails in the rollout of %s ends the wait", async (_, state) => {
  const { clock, outcome } = waiting(WAITS.cluster, state);
  await clock.advance(5000);
  expect(outcome.error.message).toContain("cp: cannot copy");
});

test.each([
  ["its removal keeps failing", { ...copying, metadata: DELETED }, "ClusterFailed"],
  ["a machine had failed before", copying, undefined],
])("the wait for a deletion, when %s", async (_, worker, code) => {
  const gone = (client, [cluster], ctx, timeoutMs) =>
    waitForClusters({ client }, { clusters: [cluster], until: "gone", timeoutMs }, quiet, ctx);
  const { clock, outcome } = waiting(gone, { metadata: DELETED, workers: [worker] });
  await clock.advance(50_000);
  expect(outcome.error?.code).toBe(code);
});

test.each([
  [
    "PortInUse",
    "InvalidConfiguration",
    "loadBalancer.ports cannot be published: cannot start c-lb: the host port 127.0.0.1:8080/tcp is in use. Choose.",
    /8080\/tcp is in use$/,
  ],
  [
    "PortInUse",
    "KeepsFailing",
    "cannot start c-lb: the host port 127.0.0.1:8080/tcp is in use. Stop it.",
    /is in use$/,
  ],
  [
    "Unsupported",
    "InvalidConfiguration",
    "loadBalancer.ports needs a new container. Put them back.",
    /^the port needs/,
  ],
  [
    "ClusterFailed",
    "InvalidConfiguration",
    "loadBalancer.ports cannot be published: no space left",
    /no space left/,
  ],
  [
    "ClusterFailed",
    "ImageUnavailable",
    "the image cannot be pulled. Check its name.",
    /pulled\. Check its name/,
  ],
  ["ClusterFailed", "AddressLost", "It has come back under another address.", /another address/],
])("the wait for ports ends with %s on %s: %s", async (code, reason, message, shown) => {
  const { clock, outcome } = waiting((client, [cluster], ctx) => awaitPorts(client, cluster, ctx), {
    balancer: [is("LoadBalancerAvailable", "False", reason, message)],
  });
  await clock.advance(5000);
  expect(outcome.error).toMatchObject({ code, message: expect.stringMatching(shown) });
});
