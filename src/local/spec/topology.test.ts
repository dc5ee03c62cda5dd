import { expect, test } from "vitest";
import { unpinned } from "../features/upgrade/checks.js";
import { classValuesOf } from "./class-values.js";
import { differences } from "./existing.js";
import { withPorts } from "./listeners.js";
import { overridesOf, workerGroups } from "./topology.js";

async function clusterOf(options) {
  const values = await classValuesOf(options);
  const topology = {
    classRef: { name: "capd-v1" },
    version: "v1.32.2",
    variables: [{ name: "cluster", value: values.settings }],
    controlPlane: overridesOf(values.controlPlane),
    workers: { machineDeployments: workerGroups(values) },
  };
  return JSON.parse(JSON.stringify({ metadata: { name: "c" }, spec: { topology } }));
}

test("a listener keeps clear of the API and of the others, and a host port that is given again gets the new target", () => {
  const first = withPorts(
    [],
    [
      { targetPort: 6443, hostPort: 1 },
      { targetPort: 80, hostPort: 2 },
      { targetPort: 80, hostPort: 3 },
    ],
  );
  expect(first.map(({ port }) => port)).toEqual([6444, 80, 81]);
  expect(withPorts(first, [{ targetPort: 80 }, { targetPort: 6443, hostPort: 1 }])).toEqual(first);
  expect(withPorts(first, [{ targetPort: 90, hostPort: 2 }])).toEqual(
    first.with(1, { port: 80, targetPort: 90, hostPort: 2 }),
  );
});

test("only what is asked for is compared with a cluster that exists", async () => {
  const cluster = await clusterOf({
    mounts: ["/a:/a"],
    featureGates: { A: true },
    timeouts: { bootstrap: "1m" },
  });
  const against = async (options) => differences(cluster, await classValuesOf(options));
  expect(await against({})).toEqual([]);
  expect(await against({ mounts: ["/a:/a"], ports: [80] })).toEqual([]);
  expect(await against({ featureGates: { A: true } })).toEqual([]);
  expect(await against({ mounts: ["/a:/a:ro"], featureGates: { A: false }, registry: true })).toEqual([
    "registry",
    "kubeadm settings",
    "mounts",
  ]);
});

test("an upgrade lets go of the published image's digest, and refuses an image of the user's", async () => {
  const pinned = await clusterOf({ nodeImage: "kindest/node:v1.32.2@sha256:a", mounts: ["/a:/a"] });
  expect(JSON.stringify(pinned).match(/customImage/g)).toHaveLength(2);
  const { controlPlane, workers } = (await clusterOf({ mounts: ["/a:/a"] })).spec.topology;
  expect(unpinned(pinned)).toEqual({ controlPlane, workers });
  const own = await clusterOf({ nodeImage: "mine:v1.32.2" });
  expect(() => unpinned(own)).toThrow("has the node image mine:v1.32.2");
});

const labelling = (kind, labels) => ({
  kubeadmPatches: [{ kind, nodeRegistration: { kubeletExtraArgs: { "node-labels": labels } } }],
});

test("a label of the Machines is compared too, and outlives an upgrade", async () => {
  const options = {
    ...labelling("JoinConfiguration", "node-role.kubernetes.io/a="),
    nodeImage: "kindest/node:v1.32.2@sha256:a",
  };
  const cluster = await clusterOf(options);
  expect(differences(cluster, await classValuesOf(options))).toEqual([]);
  expect(
    differences(cluster, await classValuesOf(labelling("JoinConfiguration", "node-role.kubernetes.io/b="))),
  ).toEqual(["node labels"]);
  expect(unpinned(cluster).workers.machineDeployments[0].metadata.labels).toEqual({
    "node-role.kubernetes.io/a": "",
  });
});

test("what release 0.1.0 stored in another form is no difference", async () => {
  const options = labelling("InitConfiguration", "a=b,c=d");
  const kubelet = (maxPods) => ({ kind: "KubeletConfiguration", maxPods, systemReserved: { cpu: "1" } });
  const cluster = await clusterOf(options);
  const { controlPlane, variables } = cluster.spec.topology;
  controlPlane.variables.overrides[0].value.joinConfiguration.nodeRegistration.kubeletExtraArgs[0].value =
    "a=b,c=d,a=b,c=d";
  variables[0].value.kubeletConfiguration = 'systemReserved:\n  cpu: "1"\nmaxPods: 5\n';
  const against = async (maxPods) =>
    differences(
      cluster,
      await classValuesOf({ kubeadmPatches: [...options.kubeadmPatches, kubelet(maxPods)] }),
    );
  expect(await against(5)).toEqual([]);
  expect(await against(6)).toEqual(["kubeadm settings"]);
});
