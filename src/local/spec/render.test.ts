import { expect, test } from "vitest";
import { KIND, specFor } from "../../../test/support/configs.js";
import { checkSpec } from "./check.js";
import { renderCluster } from "./render.js";

test("flags, capd.yaml and kind's file give one Cluster for the same settings", async () => {
  const specs = [
    await checkSpec({ name: "dev", controlPlanes: 1, workers: 2, podRanges: ["10.1.0.0/16"] }, {}),
    await specFor("name: dev\nworkers: 2\npodRanges: [10.1.0.0/16]"),
    await specFor(
      `${KIND}name: dev\nnetworking: { podSubnet: 10.1.0.0/16 }\nnodes: [{}, { role: worker }, { role: worker }]`,
    ),
  ];
  const [cluster, ...others] = specs.map((spec) => renderCluster(spec));
  expect(others).toEqual([cluster, cluster]);
  expect(cluster).toMatchObject({
    metadata: { name: "dev" },
    spec: {
      clusterNetwork: { pods: { cidrBlocks: ["10.1.0.0/16"] } },
      topology: { controlPlane: { replicas: 1 }, workers: { machineDeployments: [{ replicas: 2 }] } },
    },
  });
});
