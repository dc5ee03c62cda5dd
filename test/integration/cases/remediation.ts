import { expect, onTestFinished, test } from "vitest";
import { MACHINES } from "../../../src/api/core.js";
import { DEV, REMEDIATION_TEMPLATES, REMEDIATIONS } from "../../../src/api/kinds.js";
import { microTimestamp } from "../../../src/base/clock.js";
import { sleep } from "../../../src/base/context.js";
import { CapdError } from "../../../src/base/errors.js";
import { resource } from "../../../src/base/objects.js";
import { formatYaml } from "../../../src/base/yaml.js";
import { LEASES, NAMESPACES, NODES, SECRETS } from "../../../src/kube/builtins.js";
import { kubeconfigFor } from "../../../src/kube/kubeconfig.js";
import { until } from "../../support/context.js";
import type { HostPlane } from "../../support/host-plane.js";
import { freePort } from "../../support/http.js";
import { gate, Stage } from "../../support/stage.js";

const HEALTH_CHECKS = resource("cluster.x-k8s.io/v1beta2", "MachineHealthCheck");
const MAINTENANCE = "kube-node-maintenance";

export function remediationCases(plane: HostPlane) {
  const { engine, ctx } = plane;

  /** A ready machine "m", in a cluster that the plane's own API server plays. */
  async function setUp({ family, reachable = true } = {}) {
    const stage = await Stage.open(plane, undefined, family);
    if (reachable) await stage.kubeconfig();
    await stage.cluster();
    const name = await stage.machine("m", { controlPlane: true });
    await stage.ready("m");
    return {
      stage,
      name,
      boots: async () => Number((await engine.find(name, ctx)).startedAt.slice("boot-".length)),
      lease: () => plane.client.get(LEASES, { name, namespace: MAINTENANCE }, ctx),
      state: (expected) => stage.condition(REMEDIATIONS, "m", "Remediated", expected),
    };
  }

  test("a health check has a machine rebooted under its Lease, a limited number of times, then handed to its owner", async () => {
    const { stage, name, boots, lease, state } = await setUp({ family: DEV });
    const holders = [];
    engine.before = async (method, container) => {
      if (container === name && ["stop", "start"].includes(method))
        holders.push((await lease())?.spec.holderIdentity);
    };
    const status = {
      conditions: [{ type: "Ready", status: "False", lastTransitionTime: "2020-01-01T00:00:00Z" }],
    };
    await plane.client.create(
      NODES,
      { metadata: { name }, spec: { providerID: `docker:////${name}` }, status },
      ctx,
    );
    onTestFinished(() => plane.client.delete(NODES, { name }, ctx));
    await stage.create(REMEDIATION_TEMPLATES, "reboot", {
      spec: { template: { spec: { retryLimit: 2, timeoutSeconds: 1 } } },
    });
    const { apiVersion, kind } = REMEDIATION_TEMPLATES;
    await stage.create(HEALTH_CHECKS, "check", {
      spec: {
        clusterName: stage.name,
        selector: { matchLabels: { "cluster.x-k8s.io/cluster-name": stage.name } },
        checks: { unhealthyNodeConditions: [{ type: "Ready", status: "False", timeoutSeconds: 1 }] },
        remediation: { templateRef: { apiVersion, kind, name: "reboot" } },
      },
    });
    await until(async () => expect(await stage.get(REMEDIATIONS, "m")).toBeDefined(), 90_000);
    await state({ reason: "GaveUp", message: expect.stringContaining("after 2 reboots") });
    await stage.condition(MACHINES, "m", "OwnerRemediated", {
      status: "False",
      reason: "WaitingForRemediation",
    });
    expect(holders).toEqual(Array(4).fill(expect.stringMatching(/^capd-remediation-/)));
    expect([await boots(), await lease(), engine.steps.get(name)]).toEqual([3, undefined, ["files", "join"]]);
    await stage.delete(MACHINES, "m");
    await stage.gone(REMEDIATIONS, "m");
  });

  async function holdLease(name, spec) {
    await plane.client.apply(
      NAMESPACES,
      { apiVersion: "v1", kind: "Namespace", metadata: { name: MAINTENANCE } },
      ctx,
    );
    const held = {
      holderIdentity: "an-upgrade",
      leaseDurationSeconds: 3600,
      renewTime: microTimestamp(ctx.clock),
      ...spec,
    };
    return plane.client.create(LEASES, { metadata: { name, namespace: MAINTENANCE }, spec: held }, ctx);
  }

  test.each([
    ["is given up", { holderIdentity: "" }],
    ["lapses", { renewTime: "2020-01-01T00:00:00.000000Z" }],
  ])("it waits while someone else holds the Lease, until that %s", async (_, spec) => {
    const { stage, name, boots, state } = await setUp();
    const held = await holdLease(name);
    await stage.create(REMEDIATIONS, "m");
    await state({ message: `Waiting for an-upgrade, who holds the Lease ${MAINTENANCE}/${name}` });
    await sleep(1200, ctx);
    expect(await boots()).toBe(1);
    await plane.client.patch(LEASES, held, { spec }, ctx);
    await state({ reason: "WaitingForHealth", message: expect.stringContaining("Reboot 1 of 3") });
    expect(await boots()).toBe(2);
  });

  test("a request that is deleted while it waits reboots nothing, and leaves the other's Lease", async () => {
    const { stage, name, boots, lease, state } = await setUp();
    await holdLease(name);
    await stage.create(REMEDIATIONS, "m");
    await state({ message: expect.stringContaining("Waiting for an-upgrade") });
    await stage.delete(REMEDIATIONS, "m");
    await stage.gone(REMEDIATIONS, "m");
    expect([await boots(), (await lease()).spec.holderIdentity]).toEqual([1, "an-upgrade"]);
  });

  test("one that is deleted in the middle of its reboot leaves the node running and the Lease free", async () => {
    const { stage, name, boots, lease } = await setUp();
    const [entered, go] = [gate(), gate()];
    engine.before = (method, container) =>
      method === "start" && container === name ? (entered.open(), go.opened) : undefined;
    await stage.create(REMEDIATIONS, "m");
    await entered.opened;
    await stage.delete(REMEDIATIONS, "m");
    await sleep(200, ctx);
    go.open();
    await stage.gone(REMEDIATIONS, "m");
    expect([await boots(), engine.containers.get(name).running, await lease()]).toEqual([2, true, undefined]);
  });

  test("with the cluster's API down, it reboots without the Lease", async () => {
    const { stage, boots, state } = await setUp({ reachable: false });
    const value = formatYaml(
      kubeconfigFor("down", { ...plane.access, server: `https://127.0.0.1:${await freePort()}` }),
    );
    const labels = { "cluster.x-k8s.io/cluster-name": stage.name };
    await stage.create(SECRETS, `${stage.name}-kubeconfig`, { metadata: { labels }, stringData: { value } });
    await stage.create(REMEDIATIONS, "m");
    await state({ reason: "WaitingForHealth" });
    expect(await boots()).toBe(2);
  });

  test("a reboot that fails counts, and a machine with no container is handed over at once", async () => {
    const { stage, name, state } = await setUp();
    engine.before = (method, container) => {
      if (method === "start" && container === name)
        throw new CapdError("EngineError", "no space left on device");
    };
    await stage.create(REMEDIATIONS, "m");
    await state({ reason: "RebootFailed", message: "Reboot 1 of 3 failed: no space left on device" });
    await engine.remove(name, ctx);
    await stage.condition(MACHINES, "m", "OwnerRemediated", {
      status: "False",
      message: "It has no container to reboot",
    });
  });
}
