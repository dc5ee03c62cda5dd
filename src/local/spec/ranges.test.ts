import { expect, test } from "vitest";
import { KIND, specFor } from "../../../test/support/configs.js";
import { classValuesOf } from "./class-values.js";
import { rangesOf } from "./ranges.js";

const kind = (networking, workers = 0) =>
  `${KIND}networking: { ${networking} }\nnodes: [{}${", { role: worker }".repeat(workers)}]\n`;
const flags = (text) =>
  `kubeadmPatches: [{ kind: ClusterConfiguration, controllerManager: { extraArgs: { ${text} } } }]`;

test.each([
  [kind("podSubnet: 10.200.0.0/25"), "networking.podSubnet: 10.200.0.0/25 is too small for 1 Node"],
  [
    kind("podSubnet: 10.200.0.0/24", 1),
    "networking.podSubnet: 10.200.0.0/24 is too small for 2 Nodes with a /24 each: give a /23",
  ],
  [kind("podSubnet: 12.0.0.0/7"), "networking.podSubnet: 12.0.0.0/7 is too large"],
  [
    kind("serviceSubnet: 11.0.0.0/8"),
    "networking.serviceSubnet: 11.0.0.0/8 is too large for kubeadm: give a /12",
  ],
  [kind("serviceSubnet: 11.0.0.0/29"), "networking.serviceSubnet: 11.0.0.0/29 is too small"],
  [
    kind("serviceSubnet: 127.1.0.0/16"),
    "networking.serviceSubnet: 127.1.0.0/16 holds addresses that cannot be routed",
  ],
  [
    kind("ipFamily: ipv6, podSubnet: 10.1.0.0/16, serviceSubnet: 10.2.0.0/16"),
    "networking.podSubnet: 10.1.0.0/16 is not of the ipFamily ipv6",
  ],
  [
    kind("ipFamily: ipv6, serviceSubnet: 'fd00:1::/64'"),
    "networking.serviceSubnet: fd00:1::/64 is too large for kubeadm: give a /108",
  ],
  [kind("ipFamily: ipv6, podSubnet: 'fd00:1::/40'"), "networking.podSubnet: fd00:1::/40 is too large"],
  [
    `${KIND}kubeadmConfigPatches: ["{ kind: ClusterConfiguration, networking: { podSubnet: 10.244.0.0/16, serviceSubnet: 10.244.0.0/20 } }"]`,
    "kubeadmConfigPatches: networking.serviceSubnet: 10.244.0.0/20 overlaps",
  ],
  [
    "podRanges: [10.1.0.0/22]\nworkers: 1\ngroups: [{ name: a }, { name: b, replicas: 2 }]",
    "podRanges: 10.1.0.0/22 is too small for 5 Nodes",
  ],
  [
    "groups: [{ name: a, replicas: 1024, simulated: true }]",
    "podRanges: 10.244.0.0/14 is too small for 1025 Nodes",
  ],
  [`podRanges: [10.1.0.0/25]\n${flags("node-cidr-mask-size: 26")}`, "give a /24 or wider"],
  [
    "kubeadmPatches: [{ kind: ClusterConfiguration, networking: { dnsDomain: My_Shop } }]",
    "dnsDomain: is not a DNS name",
  ],
])("%j is refused", async (text, fault) => {
  await expect(specFor(text)).rejects.toThrow(fault);
});

test.each([
  kind("podSubnet: 10.200.0.0/24, serviceSubnet: 10.96.0.0/12"),
  kind("podSubnet: 10.200.0.0/23, serviceSubnet: 10.96.0.0/28", 1),
  kind("podSubnet: 11.0.0.0/8"),
  kind("podSubnet: 10.200.0.0/24, disableDefaultCNI: true", 3),
  `podRanges: [10.1.0.0/25]\nworkers: 1\n${flags("node-cidr-mask-size-ipv4: 26")}`,
  `podRanges: [10.1.0.0/25]\n${flags("allocate-node-cidrs: false")}`,
])("%j is taken", async (text) => {
  expect((await specFor(text)).values.network.pods.cidrBlocks).toHaveLength(1);
});

test("a group for a cluster that exists is not held to the default range", async () => {
  expect((await classValuesOf({ groups: [{ name: "a", replicas: 1000 }] })).network.pods).toBeUndefined();
});

test.each([
  [{}, "10.244.0.0/14"],
  [{ cni: "none" }, "10.244.0.0/16"],
  [{ serviceRanges: ["10.244.0.0/20"] }, "10.248.0.0/14"],
])("with %j the default range of Pods is %s", async (input, range) => {
  expect(rangesOf({ values: await classValuesOf(input), cni: input.cni }).pods).toEqual([range]);
});
