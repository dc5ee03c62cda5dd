import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { runTask } from "../../src/runtime/run.js";
import { ctx, hasEngine, runtime } from "../support/engine.js";
import { User } from "../support/user.js";
import { awaitReady, inTime, Kubectl } from "./support/kubectl.js";

const NAME = "long-reboot";

describe.runIf(hasEngine)("a health check that reboots", () => {
  let user: User;
  let kubectl: Kubectl;
  let worker: string;
  const systemctl = (...args) =>
    runTask(runtime, worker, { purpose: "break it", argv: ["systemctl", ...args] }, ctx);

  beforeAll(async () => {
    user = new User();
    kubectl = new Kubectl(user);
    worker = (await user.json("up", NAME, "--workers", "1"))[0].machines[1].container;
    user.write("kubeconfig", (await user.capd("kubeconfig", "--management")).stdout);
    const templateRef = {
      apiVersion: "infrastructure.cluster.x-k8s.io/v1beta2",
      kind: "DockerMachineRemediationTemplate",
    };
    await kubectl.apply(
      {
        ...templateRef,
        metadata: { name: "reboot" },
        spec: { template: { spec: { retryLimit: 1, timeoutSeconds: 40 } } },
      },
      {
        apiVersion: "cluster.x-k8s.io/v1beta2",
        kind: "MachineHealthCheck",
        metadata: { name: "workers" },
        spec: {
          clusterName: NAME,
          selector: { matchLabels: { "topology.cluster.x-k8s.io/deployment-name": "worker" } },
          checks: { unhealthyNodeConditions: [{ type: "Ready", status: "Unknown", timeoutSeconds: 1 }] },
          remediation: { templateRef: { ...templateRef, name: "reboot" } },
        },
      },
    );
  });
  afterAll(() => user.leave());

  test("cures a worker whose kubelet has stopped, and keeps its Machine", async () => {
    const { id, startedAt } = await runtime.find(worker, ctx);
    await systemctl("stop", "kubelet");
    await inTime(async () => expect((await runtime.find(worker, ctx)).startedAt).not.toBe(startedAt));
    const api = await awaitReady(kubectl, NAME, 1, 1);
    await inTime(async () => expect(await kubectl.list("dockermachineremediations")).toEqual([]));
    expect((await runtime.find(worker, ctx)).id).toBe(id);
    await api.get("/api/v1/namespaces/kube-node-maintenance");
    expect(await api.list("/apis/coordination.k8s.io/v1/namespaces/kube-node-maintenance/leases")).toEqual(
      [],
    );
  });

  test("has one replaced that a reboot does not cure", async () => {
    await systemctl("disable", "--now", "kubelet");
    await inTime(async () => expect(await runtime.find(worker, ctx)).toBeUndefined());
    await awaitReady(kubectl, NAME, 1, 1);
    expect(await kubectl.list("dockermachineremediations")).toEqual([]);
  });
});
