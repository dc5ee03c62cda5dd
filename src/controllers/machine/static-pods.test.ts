import { expect, test } from "vitest";
import { testContext, until } from "../../../test/support/context.js";
import { testServer } from "../../../test/support/http.js";
import { KubeClient } from "../../kube/client.js";
import { Operations } from "../operations.js";
import { staticPodsCondition } from "./static-pods.js";

const NEWS = { type: "Ready", status: "True", message: "The control plane's static Pods are ready" };

function pod(name, ready) {
  const metadata = { name, namespace: "kube-system", resourceVersion: ready };
  return { metadata, status: { conditions: [{ type: "Ready", status: ready }] } };
}

async function machineWith(conditions, items) {
  const watches = [];
  const { url } = await testServer((request, response) => {
    if (!request.url.includes("watch="))
      return response.end(JSON.stringify({ items, metadata: { resourceVersion: "1" } }));
    response.flushHeaders();
    return watches.push(response);
  });
  const workload = { client: new KubeClient({ server: url, options: () => ({}) }) };
  const [ctx, operations] = [testContext(), new Operations(() => {})];
  const scope = {
    operations,
    workloadClusters: { get: () => workload },
    key: "m",
    cluster: {},
    machine: { status: { nodeRef: { name: "n" }, conditions } },
  };
  return { watches, operations, condition: () => staticPodsCondition(scope, ctx) };
}

test("the news comes when the last Pod that the Machine waits for is ready, and the watch ends", async () => {
  const { watches, operations, condition } = await machineWith(
    [
      { type: "APIServerPodHealthy", status: "False" },
      { type: "SchedulerPodHealthy", status: "Unknown" },
      { type: "NodeReady", status: "False" },
    ],
    [pod("kube-apiserver-n", "True"), pod("kube-scheduler-other", "True"), pod("kube-scheduler-n", "False")],
  );
  condition();
  await until(() => expect(watches).toHaveLength(1));
  expect(condition()).toBeUndefined();

  watches[0].write(`${JSON.stringify({ type: "MODIFIED", object: pod("kube-scheduler-n", "True") })}\n`);
  await operations.settled();
  expect(condition()).toMatchObject(NEWS);
  await until(() => expect(watches[0].closed).toBe(true));
});

test("a Pod that fails again is waited for again", async () => {
  const etcd = { type: "EtcdPodHealthy", status: "False", lastTransitionTime: "1" };
  const { operations, condition } = await machineWith([etcd], [pod("etcd-n", "True")]);
  condition();
  await operations.settled();
  expect(condition()).toMatchObject(NEWS);

  etcd.lastTransitionTime = "2";
  expect(condition()).toBeUndefined();
});
