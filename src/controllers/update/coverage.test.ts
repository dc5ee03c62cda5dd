import { expect, test } from "vitest";
import { mergePatch } from "../../base/objects.js";
import { obstaclesTo } from "./coverage.js";

const argument = (name, value) => ({
  joinConfiguration: { nodeRegistration: { kubeletExtraArgs: [{ name, value }] } },
});
const FILE = { path: "/etc/a", content: "1" };
const BASE = {
  machine: { version: "v1.36.4" },
  infra: { providerID: "docker:////a" },
  kubeadm: { files: [FILE], ...argument("v", "1") },
};
const NEXT = { machine: { version: "v1.37.0" } };

const obstacles = (change, before = {}, keepsFiles = true) => {
  const current = mergePatch(BASE, before);
  return obstaclesTo(current, mergePatch(current, change), { keepsFiles });
};

test.each([
  [NEXT],
  [{ ...NEXT, infra: { customImage: "mine:2" } }, { infra: { customImage: "mine:1" } }],
  [{ infra: { preLoadImages: ["app:1"], bootstrapTimeout: "9m" } }],
  [{ infra: { backend: { docker: { preLoadImages: ["app:1"] } } } }, { infra: { backend: { docker: {} } } }],
  [{ kubeadm: { files: [{ ...FILE, content: "2" }, { path: "/etc/b" }] } }],
  [{ kubeadm: argument("max-pods", "7") }],
  [{ kubeadm: { joinConfiguration: null } }],
])("%j can be done in place", (change, before) => {
  expect(obstacles(change, before)).toEqual([]);
});

test.each([
  [{ infra: { customImage: "mine:2" } }, {}, "customImage changes, and the version does not"],
  [NEXT, { infra: { customImage: "mine:1" } }, "its customImage holds one version"],
  [NEXT, { infra: { simulated: true } }, "it is simulated"],
  [NEXT, { kubeadm: null }, "not bootstrapped by a KubeadmConfig"],
  [{ machine: { failureDomain: "b" } }, {}, "its failure domain changes"],
  [{ infra: { resources: { cpu: 1 } } }, {}, "spec.resources of its infrastructure changes"],
  [{ kubeadm: { files: [] } }, {}, "the file /etc/a goes"],
  [{ kubeadm: { files: [{ ...FILE, append: true }] } }, {}, "the file /etc/a is appended to"],
  [{ kubeadm: argument("node-labels", "a=b") }, {}, "the kubelet's node-labels changes"],
  [{ kubeadm: { preKubeadmCommands: ["true"] } }, {}, "spec.preKubeadmCommands of its KubeadmConfig changes"],
])("%j on %j cannot, since %s", (change, before, reason) => {
  expect(obstacles(change, before)).toEqual([expect.stringContaining(reason)]);
});

test("an engine that starts a node from its image each time takes a file, and no version", () => {
  expect(obstacles(NEXT, {}, false)).toEqual([expect.stringContaining("would lose the new programs")]);
  expect(obstacles({ kubeadm: { files: [FILE, { path: "/etc/b" }] } }, {}, false)).toEqual([]);
});
