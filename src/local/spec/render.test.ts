import { expect, test } from "vitest";
import { KIND, specFor } from "../../../test/support/configs.js";
import { CLUSTERS } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import { checkSpec } from "./check.js";
import { renderCluster, renderManifests } from "./render.js";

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

test.each([
  ["a new cluster", undefined, undefined, undefined, "enforced"],
  ["one that an earlier release made", {}, undefined, undefined, "ignored"],
  ["one that enforces them", { [OURS.networkPolicy]: "enforced" }, undefined, undefined, "enforced"],
  ["one whose manifest says so", {}, "enforced", undefined, "enforced"],
  ["one for which the flag says so", {}, "enforced", false, "ignored"],
])("with -f, NetworkPolicy in %s", (_, stored, own, networkPolicy, expected) => {
  const cluster = (annotations) => ({
    ...CLUSTERS,
    metadata: { name: "c", namespace: "default", annotations },
  });
  const manifests = [{ object: cluster(own && { [OURS.networkPolicy]: own }) }];
  const [{ object }] = renderManifests(
    { manifests, values: { networkPolicy } },
    stored ? [cluster(stored)] : [],
  );
  expect(object.metadata.annotations[OURS.networkPolicy]).toBe(expected);
});
