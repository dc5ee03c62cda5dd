import { startCluster, type Cluster } from "capd/testing";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";

vi.setConfig({ hookTimeout: 600_000, testTimeout: 120_000 });
let cluster: Cluster;

beforeAll(async () => {
  cluster = await startCluster({ workers: 2, images: ["node:24-bookworm-slim"] });
  await cluster.apply("deploy/");
  await cluster.snapshot();
});
afterEach(async ({ task }) => {
  if (task.result?.state === "fail") await cluster.fail();
  await cluster.restore();
});
afterAll(() => cluster?.stop());

test("its Pods go with it", async () => {
  await cluster.delete({ kind: "Deployment", name: "web" });
  const pods = { kind: "Pod", labelSelector: "app=web" };
  expect(await cluster.waitFor(pods, { until: "deleted" })).toEqual([]);
});

test("it answers, whatever the last test did", async () => {
  const { url } = await cluster.service("web");
  await expect.poll(async () => (await fetch(url)).text(), { timeout: 30_000 }).toBe("hello");
});
