import { expect, test } from "vitest";
import * as kinds from "../../../src/api/kinds.js";
import type { HostPlane } from "../../support/host-plane.js";
import { until } from "../../support/context.js";
import { Stage } from "../../support/stage.js";

export function admissionCases(plane: HostPlane) {
  test("a DockerCluster with no spec gets the port, and failure domains their default", async () => {
    const stage = await Stage.open(plane);
    expect((await stage.create(kinds.DOCKER_CLUSTERS, "bare")).spec).toEqual({
      controlPlaneEndpoint: { port: 6443 },
    });
    const { spec } = await stage.create(kinds.DOCKER_CLUSTERS, "spread", {
      spec: { failureDomains: [{ name: "a" }] },
    });
    expect(spec.failureDomains).toEqual([{ name: "a", controlPlane: false }]);
  });

  test("a refusal names the field and the remedy", async () => {
    const stage = await Stage.open(plane);
    const spec = { failureDomains: [{ name: "b" }, { name: "a" }] };
    await expect(stage.create(kinds.DOCKER_CLUSTERS, "c", { spec })).rejects.toThrow(
      "spec.failureDomains: must be sorted by name: a, b",
    );
    await expect(
      stage.create(kinds.DOCKER_MACHINES, "m", { spec: { bootstrapTimeout: "5" } }),
    ).rejects.toThrow("such as 90s");
  });

  test("a machine template is immutable, except to a ClusterClass's dry run", async () => {
    const stage = await Stage.open(plane);
    const resource = kinds.DOCKER_MACHINE_TEMPLATES;
    const { apiVersion, kind } = await stage.create(resource, "t", { spec: { template: { spec: {} } } });
    const apply = (annotations, dryRun) => {
      const metadata = { name: "t", namespace: stage.namespace, annotations };
      const object = { apiVersion, kind, metadata, spec: { template: { spec: { customImage: "other" } } } };
      return plane.client.apply(resource, object, plane.ctx, { dryRun });
    };
    const probe = { "topology.cluster.x-k8s.io/dry-run": "" };
    await expect(apply({}, true)).rejects.toThrow("immutable");
    await expect(apply(probe, false)).rejects.toThrow("immutable");
    await expect(apply(probe, true)).resolves.toMatchObject({
      spec: { template: { spec: { customImage: "other" } } },
    });
  });

  test("a machine template reports the engine's size, as strings", async () => {
    const stage = await Stage.open(plane);
    await stage.create(kinds.DOCKER_MACHINE_TEMPLATES, "t", { spec: { template: { spec: {} } } });
    await until(async () =>
      expect((await stage.get(kinds.DOCKER_MACHINE_TEMPLATES, "t")).status).toEqual({
        capacity: { cpu: "4", memory: "8388608Ki" },
        nodeInfo: { architecture: "amd64", operatingSystem: "linux" },
      }),
    );
  });
}
