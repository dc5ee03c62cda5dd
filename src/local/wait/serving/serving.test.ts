import { describe, expect, test } from "vitest";
import { FakeClock, testContext } from "../../../../test/support/context.js";
import { CapdError } from "../../../base/errors.js";
import { leaderProblems, nodeProblems } from "./nodes.js";
import { passedProbes, podProblems } from "./pods.js";
import { endpointProblems, leadsFrom, mayListenSoon, routesOf } from "./services.js";
import { awaitStep } from "./steps.js";

const SINCE = Date.UTC(2026, 0, 1, 12);
/** In seconds after the kubelet's start. */
const at = (seconds: number) => new Date(SINCE + 1000 * seconds).toISOString();
const state = {
  now: SINCE + 20_000,
  kubeletSince: SINCE,
  clusterDomain: "cluster.local",
  running: new Set(["new"]),
};
const states = (problems) => problems.map((problem) => problem.state);

describe("a Node", () => {
  const node = (status, heartbeat) => ({
    metadata: { name: "n" },
    status: {
      conditions: [{ type: "Ready", status, lastHeartbeatTime: at(heartbeat), message: "no network" }],
    },
  });
  const lease = (renewed, name = "n", leaseDurationSeconds = 40) => ({
    metadata: { name },
    spec: { renewTime: at(renewed), leaseDurationSeconds },
  });
  const silent = ["has a kubelet that has not reported yet"];

  test.each([
    ["whose kubelet reports", node("True", 0), { state, lease: lease(10) }, []],
    ["that is Ready from before a restart", node("True", -1), { state, lease: lease(19) }, silent],
    ["that was cut off, and is still Ready", node("True", 1), { state, lease: lease(5) }, silent],
    [
      "with no kubelet",
      node("True", 1),
      { state: { ...state, kubeletSince: undefined } },
      ["has no kubelet running"],
    ],
    ["that is not Ready", node("False", 1), { state }, ["is not Ready: no network"]],
    ["with no pod network", node("False", 1), { state, needsReady: false }, []],
    ["that is simulated", node("True", -99), {}, []],
  ])("%s", (_, given, facts, expected) => {
    expect(states(nodeProblems(given, { needsReady: true, ...facts }))).toEqual(expected);
  });

  test("a controller whose Lease is its old self's is not at work", () => {
    const leases = [
      lease(10, "kube-scheduler", 15),
      lease(18, "kube-controller-manager", 15),
      lease(0, "other", 15),
    ];
    expect(leaderProblems(leases, state.now).map(({ subject }) => subject)).toEqual(["kube-scheduler"]);
  });
});

const pod = ({
  started = -100,
  ready = true,
  changed = -90,
  id = "new",
  probe = false,
  waiting,
  ...rest
} = {}) => ({
  metadata: { name: "web", namespace: "default", uid: "u", labels: { app: "web" }, ...rest.metadata },
  spec: { nodeName: "n", containers: [{ name: "main", readinessProbe: probe ? {} : undefined }] },
  status: {
    phase: rest.phase ?? "Running",
    startTime: at(started),
    podIPs: [{ ip: "10.1.0.5" }, { ip: "fd00::5" }],
    conditions: [
      { type: "ContainersReady", status: ready ? "True" : "False", lastTransitionTime: at(changed) },
      { type: "Ready", status: ready && !rest.marked ? "True" : "False" },
    ],
    containerStatuses: [
      {
        name: "main",
        ready,
        containerID: `containerd://${id}`,
        state: waiting ? { waiting: { reason: waiting } } : { running: { startedAt: at(started) } },
      },
    ],
  },
});

describe("a Pod", () => {
  const none = new Set();
  test.each([
    ["that runs", pod(), none, []],
    ["that is Ready by a container which is gone", pod({ id: "old" }), none, ["does not run yet"]],
    [
      "that was Ready until the restart",
      pod({ ready: false, changed: 2 }),
      none,
      ["is not Ready: main is not ready"],
    ],
    ["that was not Ready before it", pod({ ready: false, changed: -50 }), none, []],
    ["that is new", pod({ ready: false, started: 3, changed: 3 }), none, []],
    ["that fails long after a restart", pod({ ready: false, changed: 900 }), undefined, []],
    ["that the restart has ended", pod({ ready: false, changed: 2, phase: "Failed" }), none, []],
    ["that is being deleted", pod({ id: "old", metadata: { deletionTimestamp: at(0) } }), none, []],
    [
      "that only the old kubelet has probed",
      pod({ probe: true }),
      none,
      ["has not passed its readiness probe yet"],
    ],
    ["that the new one has", pod({ probe: true }), new Set(["u/main"]), []],
    ["that was marked while its Node was away", pod({ marked: true }), undefined, ["is not Ready yet"]],
  ])("%s", (_, given, probed, expected) => {
    expect(states(podProblems(given, { state, probed }))).toEqual(expected);
  });

  test.each([
    ["ContainerCreating", false],
    ["CrashLoopBackOff", true],
    ["ErrImageNeverPull", true],
    ["CreateContainerConfigError", true],
  ])("that waits with %s is failing: %s", (waiting, failing) => {
    expect(podProblems(pod({ ready: false, changed: 1, waiting }), { state, probed: none })).toMatchObject([
      { failing },
    ]);
  });

  test("only a readiness probe that has passed counts", () => {
    const line = (container, type, result) =>
      `prober_probe_total{container="${container}",namespace="default",pod="web",pod_uid="u",probe_type="${type}",result="${result}"} 2`;
    const metrics = [
      line("a", "Readiness", "successful"),
      line("b", "Readiness", "failed"),
      line("c", "Liveness", "successful"),
    ];
    expect(passedProbes(metrics.join("\n"))).toEqual(new Set(["u/a"]));
  });
});

describe("a Service", () => {
  const service = (spec = {}) => ({
    metadata: { name: "web", namespace: "default" },
    spec: {
      selector: { app: "web" },
      clusterIP: "10.96.0.7",
      ipFamilies: ["IPv4"],
      ports: [{ port: 80, nodePort: 30080 }],
      ...spec,
    },
  });
  const slices = (...endpoints) => [
    {
      metadata: { name: "web-1", namespace: "default", labels: { "kubernetes.io/service-name": "web" } },
      ports: [{ name: "", port: 8080 }],
      endpoints: endpoints.map(([address, nodeName = "n", ready = true]) => ({
        addresses: [address],
        nodeName,
        conditions: { ready },
      })),
    },
  ];
  const nodes = new Set(["n", "m"]);

  test.each([
    ["its Pod", slices(["10.1.0.5"]), []],
    [
      "the address from before a restart",
      slices(["10.1.0.2"]),
      ["is not listed yet", "is no longer a Pod's"],
    ],
    ["its Pod as not ready", slices(["10.1.0.5", "n", false]), ["is not listed yet"]],
    ["a Pod on a node that is away too", slices(["10.1.0.5"], ["10.2.0.2", "away"]), []],
  ])("that lists %s", (_, listed, expected) => {
    expect(states(endpointProblems(service(), listed, [pod()], nodes))).toEqual(expected);
  });

  test("has a route for each TCP port that must work", () => {
    const [route] = routesOf(service(), slices(["10.1.0.5"]), nodes);
    expect(route).toMatchObject({
      address: "10.96.0.7",
      port: 80,
      backends: [{ address: "10.1.0.5", port: 8080 }],
    });
    expect([
      routesOf(service(), slices(), nodes),
      routesOf(service(), slices(["10.1.0.5"], ["10.2.0.2", "away"]), nodes),
      routesOf(service(), slices(["203.0.113.9", null]), nodes),
      routesOf(service({ clusterIP: "None" }), slices(["10.1.0.5"]), nodes),
      routesOf(service({ ports: [{ port: 80, protocol: "UDP" }] }), slices(["10.1.0.5"]), nodes),
    ]).toEqual([[], [], [], [], []]);
    const [local] = routesOf(service({ internalTrafficPolicy: "Local" }), slices(["10.1.0.5"]), nodes);
    expect([leadsFrom("m", route), leadsFrom("m", local), leadsFrom("n", local)]).toEqual([
      true,
      false,
      true,
    ]);
    expect([15, 5].map((started) => mayListenSoon(route, [pod({ started })], state.now))).toEqual([
      true,
      false,
    ]);
  });
});

describe("a step", () => {
  async function outcome(look, timeoutMs = 600_000) {
    const clock = new FakeClock();
    const began = clock.now();
    let ended;
    const end = (result) => (ended = { result, seconds: Math.round((clock.now() - began) / 1000) });
    const step = awaitStep(
      async () => look(clock.now() - began),
      { cluster: "dev", began, timeoutMs },
      testContext(clock),
    );
    step.then(end, end);
    await clock.advance(100_000);
    return ended;
  }

  test("ends once each subject has been in order, though another never is at the same time", async () => {
    expect(await outcome((ms) => [{ subject: ms < 3000 ? "a" : "b", state: "waits" }])).toEqual({
      seconds: 3,
    });
  });

  test("outlasts an API server that is starting, and forgets no subject over it", async () => {
    const look = (ms) => {
      if (ms > 1000 && ms < 2000) throw new CapdError("ApiUnavailable", "refused");
      return ms < 9000 ? [{ subject: "a", state: "waits" }] : [];
    };
    expect(await outcome(look)).toEqual({ seconds: 9 });
  });

  test("gives up on what keeps failing, with the cause and the remedy, and not on what is slow", async () => {
    const look = (ms) => [
      { subject: "the Pod a", state: "crashes", failing: ms % 10_000 < 8000 },
      { subject: "the Pod b", state: "starts" },
    ];
    expect(await outcome(look)).toMatchObject({
      seconds: 45,
      result: {
        code: "ClusterFailed",
        message: "the cluster dev does not serve:\n  the Pod a crashes",
        remedy: expect.stringContaining("capd wait dev"),
      },
    });
    expect(await outcome(() => [{ subject: "the Pod b", state: "starts" }], 90_000)).toMatchObject({
      seconds: 90,
      result: { code: "Timeout", message: expect.stringContaining("the Pod b starts") },
    });
  });
});
