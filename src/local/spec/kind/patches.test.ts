import { expect, test } from "vitest";
import { KIND, specFor } from "../../../../test/support/configs.js";
import { formatYaml } from "../../../base/yaml.js";

const valuesFor = async (patches, rest = {}, flags = {}) =>
  (await specFor(KIND + formatYaml({ ...rest, kubeadmConfigPatches: patches }), flags)).values;
const forVersion = (name) =>
  `{ apiVersion: kubeadm.k8s.io/${name}, kind: ClusterConfiguration, apiServer: { certSANs: [${name}] } }`;

test.each([
  [{}, {}, "v1beta4"],
  [{}, { version: "v1.33.4" }, "v1beta3"],
  [{}, { version: "v1.35.9" }, "v1beta3"],
  [{}, { version: "1.36.0" }, "v1beta4"],
  [{ nodes: [{ image: "kindest/node:v1.36.1" }] }, {}, "v1beta4"],
])("with %j and %j, only the patch for %s counts", async (rest, flags, name) => {
  const { controlPlane, warnings } = await valuesFor(
    ["v1beta4", "v1beta3", "v1beta2"].map(forVersion),
    rest,
    flags,
  );
  expect(controlPlane.kubeadm.clusterConfiguration.apiServer.certSANs).toEqual([
    "localhost",
    "127.0.0.1",
    name,
  ]);
  expect(warnings).toHaveLength(2);
  expect(warnings[1]).toMatch(
    /config\.yaml: kubeadmConfigPatches\[2\]: is skipped.* for kubeadm\.k8s\.io\/v1beta2/,
  );
});

test("a patch that is skipped is not checked, and sets no node apart", async () => {
  const stale = "{ apiVersion: kubeadm.k8s.io/v1beta1, kind: JoinConfiguration, discovery: {} }";
  const values = await valuesFor(
    ["{ apiVersion: kubelet.config.k8s.io/v1, kind: KubeletConfiguration, a: 1 }"],
    {
      nodes: [{}, { role: "worker" }, { role: "worker", kubeadmConfigPatches: [stale] }],
    },
  );
  expect(values).toMatchObject({
    settings: { kubeletConfiguration: undefined },
    workers: [{ kubeadm: undefined }],
  });
  expect(values.warnings[1]).toContain("nodes[2].kubeadmConfigPatches[0]: is skipped");
});

test("an obsolete field is skipped with a warning, and the rest of its patch counts", async () => {
  const { controlPlane, warnings } = await valuesFor([
    '{ kind: ClusterConfiguration, schedulerExtraArgs: { v: "2" }, dns: { type: CoreDNS, imageTag: a } }',
  ]);
  expect(controlPlane.kubeadm.clusterConfiguration).toEqual({
    apiServer: { certSANs: ["localhost", "127.0.0.1"] },
    dns: { imageTag: "a" },
  });
  expect(warnings).toEqual([
    expect.stringMatching(/\[0\]\.schedulerExtraArgs: is skipped.*use scheduler\.extraArgs$/),
    expect.stringContaining("[0].dns.type: is skipped"),
  ]);
});

test("a patch's ranges become the Cluster's", async () => {
  const values = await valuesFor(
    ["{ kind: ClusterConfiguration, networking: { serviceSubnet: 10.50.0.0/16, podSubnet: 10.60.0.0/16 } }"],
    { networking: { podSubnet: "10.70.0.0/16" } },
  );
  expect(values.network).toEqual({
    pods: { cidrBlocks: ["10.60.0.0/16"] },
    services: { cidrBlocks: ["10.50.0.0/16"] },
  });
  expect(values.controlPlane.kubeadm).toBeUndefined();
});

test.each([
  "{ a: null, absent: ~, feature-gates: }",
  "[{ name: a, value: null }, { name: feature-gates, value: }]",
])("%s removes flags", async (removal) => {
  const { controlPlane } = await valuesFor(
    ["{ a: 1, b: 2 }", removal].map(
      (flags) => `{ kind: ClusterConfiguration, scheduler: { extraArgs: ${flags} } }`,
    ),
    { featureGates: { A: true } },
  );
  expect(controlPlane.kubeadm.clusterConfiguration.scheduler.extraArgs).toEqual([{ name: "b", value: "2" }]);
});

test("null removes a field of the kubelet's", async () => {
  const { settings } = await valuesFor([
    "{ kind: KubeletConfiguration, maxPods: 5, podPidsLimit: 9 }",
    "{ kind: KubeletConfiguration, maxPods: null }",
  ]);
  expect(settings.kubeletConfiguration).toBe("podPidsLimit: 9\n");
});

test("a name with a dot is refused by its field, unless another is given", async () => {
  const text = `${KIND}name: app-1.33`;
  await expect(specFor(text)).rejects.toThrow('config.yaml: name: "app-1.33" is not a valid cluster name');
  expect(await specFor(text, { name: "app" })).toMatchObject({ name: "app" });
});
