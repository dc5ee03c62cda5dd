const assert = require("node:assert/strict");
const { test } = require("node:test");
const { startManagement } = require("capd/testing");

void test("a Cluster gets its endpoint from its infrastructure", async (t) => {
  const plane = await startManagement({ signal: t.signal });
  // Parallel tests share the plane.
  const name = `example-${process.pid}`;
  t.after(() => plane.delete({ kind: "Cluster", name }).finally(() => plane.stop()));

  await plane.apply(`
    apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: DockerCluster
    metadata: { name: ${name} }`);
  await plane.apply(`
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    metadata: { name: ${name} }
    spec:
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: DockerCluster, name: ${name} }`);

  const [cluster] = await plane.waitFor({ kind: "Cluster", name }, { until: "InfrastructureReady" });
  assert.equal(cluster.spec.controlPlaneEndpoint.port, 6443);
});
