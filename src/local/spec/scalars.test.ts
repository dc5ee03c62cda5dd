import { expect, test } from "vitest";
import { KIND, specFor } from "../../../test/support/configs.js";

const flagsOf = (list) => Object.fromEntries(list.map(({ name, value }) => [name, value]));
const FLAGS = "{ version: 1.30, id: 223344556677889901, claim: 0123, prefix: no, y: 1e3, hex: 0x10 }";
const TYPED = {
  version: "1.30",
  id: "223344556677889901",
  claim: "0123",
  prefix: "no",
  y: "1e3",
  hex: "0x10",
};

test("kind's labels are the text as typed, and one with no value is empty", async () => {
  const labels = "{ release: 1.10, rack: 010, ssd: yes, wing: n, edge: , on: 1_0 }";
  const { values } = await specFor(`${KIND}nodes: [{ role: control-plane, labels: ${labels} }]`);
  expect(flagsOf(values.controlPlane.kubeadm.initConfiguration.nodeRegistration.kubeletExtraArgs)).toEqual({
    "node-labels": "release=1.10,rack=010,ssd=yes,wing=n,edge=,on=1_0",
  });
});

test.each([
  `apiServerFlags: ${FLAGS}`,
  `kubeadmPatches: [{ kind: ClusterConfiguration, apiServer: { extraArgs: ${FLAGS} } }]`,
  `${KIND}kubeadmConfigPatches: ["{ kind: ClusterConfiguration, apiServer: { extraArgs: ${FLAGS} } }"]`,
])("flags are the text as typed in %j", async (text) => {
  const { values } = await specFor(text);
  expect(flagsOf(values.controlPlane.kubeadm.clusterConfiguration.apiServer.extraArgs)).toEqual(TYPED);
});

test("one anchor is text where text is taken, and a number or a boolean elsewhere", async () => {
  const spec = await specFor(`name: 007
workers: &two 0x2
storage: &no no
groups: [{ name: 10, cpu: 1.50, labels: { two: *two, no: *no, <<: { merged: 1.10 }, empty: } }]
kubeadmPatches:
  - { kind: KubeletConfiguration, maxPods: 50, failSwapOn: no, systemReserved: { cpu: 1 } }
  - kind: ClusterConfiguration
    etcd: { local: { imageTag: 3.10, extraEnvs: [{ name: A, value: on }], extraArgs: [{ name: a, value: 1.0 }] } }
`);
  expect(spec).toMatchObject({
    name: "007",
    workers: 2,
    groups: [{ group: "10", cpu: "1.50", label: ["two=0x2", "no=no", "merged=1.10", "empty="] }],
    values: {
      storage: false,
      settings: { kubeletConfiguration: 'systemReserved:\n  cpu: "1"\nmaxPods: 50\nfailSwapOn: false\n' },
    },
  });
  expect(spec.values.controlPlane.kubeadm.clusterConfiguration.etcd.local).toEqual({
    imageTag: "3.10",
    extraEnvs: [{ name: "A", value: "on" }],
    extraArgs: [{ name: "a", value: "1.0" }],
  });
});

test("kind's empty text is the default, and its protocol has any case", async () => {
  const spec = await specFor(`${KIND}name: 2024
networking: { ipFamily: "", kubeProxyMode: "" }
nodes: [{ role: "", extraPortMappings: [{ containerPort: 80, protocol: Tcp }] }]`);
  expect(spec).toMatchObject({ name: "2024", controlPlanes: 1, values: { ports: [{ targetPort: 80 }] } });
});

test("as for kind, a gate with no value is off, and an API with none is on", async () => {
  const { values } = await specFor(`${KIND}featureGates: { A: }\nruntimeConfig: { api/alpha: }`);
  expect(flagsOf(values.controlPlane.kubeadm.clusterConfiguration.apiServer.extraArgs)).toEqual({
    "feature-gates": "A=false",
    "runtime-config": "api/alpha=true",
  });
});
