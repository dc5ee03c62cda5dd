import { expect, test } from "vitest";
import { formatYaml } from "../base/yaml.js";
import { registrationOf } from "./registration.js";

const read = (nodeRegistration) =>
  registrationOf({
    files: [
      {
        path: "/run/kubeadm/kubeadm-join-config.yaml",
        content: Buffer.from(formatYaml({ kind: "JoinConfiguration", nodeRegistration })),
      },
    ],
  });

test("labels, taints and the number of Pods are read in both of kubeadm's forms", () => {
  const taints = [{ key: "a", effect: "NoSchedule" }];
  const expected = { labels: { "x.io/a": "1", b: "" }, taints, maxPods: "20" };
  expect(read({ taints, kubeletExtraArgs: { "node-labels": "x.io/a=1, b=", "max-pods": 20 } })).toEqual(
    expected,
  );
  const list = [
    { name: "node-labels", value: "x.io/a=1" },
    { name: "node-labels", value: "b=" },
    { name: "max-pods", value: "20" },
  ];
  expect(read({ taints, kubeletExtraArgs: list })).toEqual(expected);
});

test("the kubelet's own flag replaces kubeadm's taints", () => {
  const kubeletExtraArgs = { "register-with-taints": "a=1:NoExecute,b:NoSchedule,c=:NoSchedule" };
  expect(read({ taints: [{ key: "z", effect: "NoSchedule" }], kubeletExtraArgs }).taints).toEqual([
    { key: "a", value: "1", effect: "NoExecute" },
    { key: "b", effect: "NoSchedule" },
    { key: "c", effect: "NoSchedule" },
  ]);
});

test("a plan that is not kubeadm's says nothing", () => {
  expect(registrationOf({ files: [] })).toEqual({ labels: {}, taints: [] });
});
