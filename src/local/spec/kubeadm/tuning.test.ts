import { expect, test } from "vitest";
import { checkSpec } from "../check.js";
import { differences } from "../existing.js";
import { renderCluster } from "../render.js";
import { variablesIn } from "../topology.js";

async function made(input) {
  const spec = await checkSpec(input, {});
  const cluster = JSON.parse(JSON.stringify(renderCluster(spec)));
  return { spec, cluster, ...variablesIn(cluster.spec.topology.controlPlane).kubeadm.clusterConfiguration };
}

test.each([
  ["v1.30.9", undefined],
  ["v1.31.0", "ECDSA-P256"],
  ["v1.33.4", "ECDSA-P256"],
])("a new cluster of %s has the keys %s, and the names of our class", async (version, algorithm) => {
  const { encryptionAlgorithm, apiServer } = await made({ version });
  expect([encryptionAlgorithm, apiServer.certSANs]).toEqual([algorithm, ["localhost", "127.0.0.1"]]);
});

test("the user's patches win, and are no difference at the next `up`", async () => {
  const controllerManager = { extraArgs: { "kube-api-qps": 20, v: 4 } };
  const patch = { kind: "ClusterConfiguration", encryptionAlgorithm: "RSA-2048", controllerManager };
  const { spec, cluster, ...configuration } = await made({ kubeadmPatches: [patch] });
  expect(configuration.encryptionAlgorithm).toBe("RSA-2048");
  expect(configuration.controllerManager.extraArgs).toEqual([
    { name: "kube-api-qps", value: "20" },
    { name: "kube-api-burst", value: "300" },
    { name: "v", value: "4" },
  ]);
  expect(differences(cluster, spec.values)).toEqual([]);
  expect(differences((await made({})).cluster, spec.values)).toEqual(["kubeadm settings"]);
});
