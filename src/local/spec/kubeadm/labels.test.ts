import { expect, test } from "vitest";
import { KIND, specFor } from "../../../../test/support/configs.js";
import { formatYaml } from "../../../base/yaml.js";
import { readObjects } from "../manifests.js";
import { overridesOf, workerGroups } from "../topology.js";

const EDGE = "node-role.kubernetes.io/edge";
const labelled = (kind, labels) => ({
  kind,
  nodeRegistration: { kubeletExtraArgs: { "node-labels": labels } },
});
const flagOf = (document) => document?.nodeRegistration?.kubeletExtraArgs?.[0].value;

test("a label that a kubelet may not set goes to the Machines, and the others to the kubelet", async () => {
  const own = { side: "left", "kubernetes.io/hostname": "a", "failure-domain.beta.kubernetes.io/zone": "z" };
  const nodes = [
    { labels: { "a.node-restriction.kubernetes.io/b": "c" } },
    { role: "worker", labels: { [EDGE]: "", ...own } },
    { role: "worker" },
  ];
  const { values } = await specFor(KIND + formatYaml({ nodes }));
  expect(overridesOf(values.controlPlane).metadata).toEqual({ labels: nodes[0].labels });
  expect(JSON.stringify(values.controlPlane.kubeadm)).not.toMatch(
    /node-labels|kubeletExtraArgs|nodeRegistration/,
  );
  expect(workerGroups(values).map(({ metadata }) => metadata)).toEqual([
    { labels: { [EDGE]: "" } },
    undefined,
  ]);
  expect(flagOf(values.workers[0].kubeadm.joinConfiguration)).toBe(
    "side=left,kubernetes.io/hostname=a,failure-domain.beta.kubernetes.io/zone=z",
  );
});

test("one in a patch for joining nodes goes to the workers, and not to a lone control plane", async () => {
  const { values } = await specFor(
    formatYaml({ kubeadmPatches: [labelled("JoinConfiguration", `a=b,${EDGE}`)] }),
  );
  expect(values.workers[0].labels).toEqual({ [EDGE]: "" });
  expect(values.controlPlane.labels).toBeUndefined();
  expect(
    [values.workers[0], values.controlPlane].map(({ kubeadm }) => flagOf(kubeadm.joinConfiguration)),
  ).toEqual(["a=b", "a=b"]);
});

test.each([
  [
    KIND + formatYaml({ nodes: [{ labels: { "kubernetes.io/role": "a" } }] }),
    'nodes[0].labels["kubernetes.io/role"]: is reserved',
  ],
  [
    KIND + formatYaml({ nodes: [{ labels: { "a b": "c" } }] }),
    'nodes[0].labels["a b"]: is not a label\'s key',
  ],
  [
    formatYaml({ kubeadmPatches: [labelled("InitConfiguration", "a=b,x.k8s.io/y=z")] }),
    'kubeadmPatches[0].nodeRegistration.kubeletExtraArgs: in node-labels, "x.k8s.io/y=z" is reserved',
  ],
  [
    formatYaml({ controlPlanes: 3, kubeadmPatches: [labelled("InitConfiguration", `${EDGE}=`)] }),
    `kubeadmPatches: the label ${EDGE} can go to all control planes or to none`,
  ],
])("%j is refused", async (text, fault) => {
  await expect(specFor(text)).rejects.toThrow(fault);
});

test("in the user's own manifests it is refused, with its place", () => {
  const read = (value) => {
    const joinConfiguration = { nodeRegistration: { kubeletExtraArgs: [{ name: "node-labels", value }] } };
    const text = formatYaml(
      { apiVersion: "cluster.x-k8s.io/v1beta2", kind: "Cluster", metadata: { name: "a" } },
      {
        apiVersion: "bootstrap.cluster.x-k8s.io/v1beta2",
        kind: "KubeadmConfigTemplate",
        metadata: { name: "a" },
        spec: { template: { spec: { joinConfiguration } } },
      },
    );
    return readObjects([{ source: "f", text }], {}, {});
  };
  expect(read("a=b,node.kubernetes.io/c=d")).toHaveLength(2);
  expect(() => read(`a=b,${EDGE}=`)).toThrow(
    `f:6: spec.template.spec.joinConfiguration.nodeRegistration.kubeletExtraArgs: a kubelet may not set the label ${EDGE}`,
  );
});
