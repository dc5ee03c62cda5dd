import { resolve } from "node:path";
import { expect, test } from "vitest";
import { KIND, specFor } from "../../../../test/support/configs.js";
import { formatYaml } from "../../../base/yaml.js";

// One input for each sort of configuration that kind's documentation shows.

const read = (config, flags?) => specFor(KIND + formatYaml(config), flags);
const patch = (kind, fields) => formatYaml({ kind, ...fields });
const args = (map) => Object.entries(map).map(([name, value]) => ({ name, value }));
const labelled = (kind, label) =>
  patch(kind, { nodeRegistration: { kubeletExtraArgs: { "node-labels": label } } });
const registration = (label) => ({ nodeRegistration: { kubeletExtraArgs: args({ "node-labels": label }) } });
const [LEADER, WORKER] = [{ role: "control-plane" }, { role: "worker" }];
const certSANs = ["localhost", "127.0.0.1"];
const add = (path, value) => ({ op: "add", path, value });
const edits = (kind, ...operations) => ({
  kubeadmConfigPatchesJSON6902: [{ kind, patch: formatYaml(operations) }],
});
const DIGEST = `@sha256:${"a".repeat(64)}`;

test("the least configuration is the plain cluster", async () => {
  const spec = JSON.parse(JSON.stringify(await specFor(KIND)));
  expect(spec).toMatchObject({ controlPlanes: 1, workers: 0 });
  expect(spec.values).toEqual({
    ports: [],
    images: [],
    mounted: [],
    settings: {},
    network: {},
    controlPlane: {},
    workers: [{}],
  });
});

test.each([
  ["a name", { name: "shop" }, { name: "shop" }],
  ["workers", { nodes: [LEADER, WORKER, WORKER] }, { controlPlanes: 1, workers: 2 }],
  ["high availability", { nodes: [LEADER, LEADER, {}, WORKER] }, { controlPlanes: 3, workers: 1 }],
  ["no pod network", { networking: { disableDefaultCNI: true } }, { cni: "none" }],
  [
    "a version",
    { nodes: [{ image: "kindest/node:v1.32.2" }] },
    { version: "v1.32.2", values: { controlPlane: { machine: undefined } } },
  ],
  [
    "an image with its digest",
    { nodes: [LEADER, WORKER].map((node) => ({ ...node, image: `kindest/node:v1.32.2${DIGEST}` })) },
    {
      version: "v1.32.2",
      values: { workers: [{ machine: { customImage: `kindest/node:v1.32.2${DIGEST}` } }] },
    },
  ],
])("%s", async (_, config, expected) => {
  expect(await read(config)).toMatchObject(expected);
});

test.each([
  [
    "feature gates",
    { featureGates: { Alpha: true, Beta: false } },
    {
      settings: {
        kubeletConfiguration: "featureGates:\n  Alpha: true\n  Beta: false\n",
        kubeProxyConfiguration: "featureGates:\n  Alpha: true\n  Beta: false\n",
      },
      controlPlane: {
        kubeadm: {
          clusterConfiguration: Object.fromEntries(
            ["apiServer", "controllerManager", "scheduler"].map((name) => [
              name,
              { extraArgs: args({ "feature-gates": "Alpha=true,Beta=false" }) },
            ]),
          ),
        },
      },
    },
  ],
  [
    "API versions",
    { runtimeConfig: { "api/alpha": "true", "batch/v2": false } },
    {
      controlPlane: {
        kubeadm: {
          clusterConfiguration: {
            apiServer: { certSANs, extraArgs: args({ "runtime-config": "api/alpha=true,batch/v2=false" }) },
          },
        },
      },
    },
  ],
  [
    "IPv6",
    { networking: { ipFamily: "ipv6", apiServerAddress: "127.0.0.1" } },
    {
      network: { pods: { cidrBlocks: ["fd00:10:244::/56"] }, services: { cidrBlocks: ["fd00:10:96::/112"] } },
    },
  ],
  [
    "dual stack",
    { networking: { ipFamily: "dual" } },
    { network: { pods: { cidrBlocks: ["10.244.0.0/16", "fd00:10:244::/56"] } } },
  ],
  [
    "ranges",
    { networking: { podSubnet: "10.10.0.0/16", serviceSubnet: "10.20.0.0/20" } },
    { network: { pods: { cidrBlocks: ["10.10.0.0/16"] }, services: { cidrBlocks: ["10.20.0.0/20"] } } },
  ],
  [
    "kube-proxy's mode",
    { networking: { kubeProxyMode: "nftables" } },
    { settings: { kubeProxyConfiguration: "mode: nftables\n" } },
  ],
  [
    "no kube-proxy",
    { networking: { kubeProxyMode: "none" } },
    { controlPlane: { kubeadm: { initConfiguration: { skipPhases: ["addon/kube-proxy"] } } } },
  ],
  [
    "mounts",
    {
      nodes: [
        {
          extraMounts: [
            {
              hostPath: "./data",
              containerPath: "/data",
              readOnly: true,
              selinuxRelabel: false,
              propagation: "None",
            },
          ],
        },
        WORKER,
      ],
    },
    {
      controlPlane: {
        machine: { extraMounts: [{ hostPath: resolve("data"), containerPath: "/data", readOnly: true }] },
      },
      workers: [{ machine: undefined }],
    },
  ],
  [
    "ports",
    {
      nodes: [
        {
          extraPortMappings: [
            { containerPort: 80, hostPort: 8080, listenAddress: "0.0.0.0", protocol: "TCP" },
          ],
        },
        { ...WORKER, extraPortMappings: [{ containerPort: 30001 }] },
      ],
    },
    {
      ports: [
        { targetPort: 80, hostPort: 8080, hostIP: "0.0.0.0", nodes: "ControlPlane" },
        { targetPort: 30001, hostPort: undefined, hostIP: undefined, nodes: "Workers" },
      ],
    },
  ],
  [
    "workers with labels, which make a group of each sort",
    {
      nodes: [
        LEADER,
        { ...WORKER, labels: { side: "left" } },
        WORKER,
        { ...WORKER, labels: { side: "left" } },
      ],
    },
    {
      workers: [
        { replicas: 2, kubeadm: { joinConfiguration: registration("side=left") } },
        { replicas: 1, kubeadm: undefined },
      ],
    },
  ],
  [
    "a patch for a lone control plane, which its successor gets too",
    { nodes: [{ labels: { a: "b" }, kubeadmConfigPatches: [labelled("InitConfiguration", "edge=true")] }] },
    {
      controlPlane: {
        kubeadm: {
          initConfiguration: registration("a=b,edge=true"),
          joinConfiguration: registration("a=b,edge=true"),
        },
      },
    },
  ],
  [
    "patches for control planes that join",
    {
      nodes: [
        { kubeadmConfigPatches: [labelled("InitConfiguration", "first=true")] },
        ...[1, 2].map(() => ({ kubeadmConfigPatches: [labelled("JoinConfiguration", "later=true")] })),
      ],
    },
    {
      controlPlane: {
        kubeadm: {
          initConfiguration: registration("first=true"),
          joinConfiguration: registration("later=true"),
        },
      },
    },
  ],
  [
    "a worker's taint",
    {
      nodes: [
        LEADER,
        {
          ...WORKER,
          kubeadmConfigPatches: [
            patch("JoinConfiguration", {
              nodeRegistration: { kubeletExtraArgs: args({ "register-with-taints": "a=b:NoSchedule" }) },
            }),
          ],
        },
      ],
    },
    {
      workers: [
        {
          kubeadm: {
            joinConfiguration: {
              nodeRegistration: { kubeletExtraArgs: args({ "register-with-taints": "a=b:NoSchedule" }) },
            },
          },
        },
      ],
    },
  ],
  [
    "auditing",
    {
      nodes: [
        {
          kubeadmConfigPatches: [
            patch("ClusterConfiguration", {
              apiServer: {
                certSANs: ["shop.test"],
                extraArgs: { "audit-log-maxage": 3 },
                extraVolumes: [{ name: "rules", hostPath: "/rules", mountPath: "/rules" }],
              },
            }),
          ],
        },
      ],
    },
    {
      controlPlane: {
        kubeadm: {
          clusterConfiguration: {
            apiServer: {
              certSANs: [...certSANs, "shop.test"],
              extraArgs: args({ "audit-log-maxage": "3" }),
              extraVolumes: [{ name: "rules" }],
            },
          },
        },
      },
    },
  ],
  [
    "a directory of kubeadm's patches",
    { kubeadmConfigPatches: [patch("InitConfiguration", { patches: { directory: "/patches" } })] },
    { controlPlane: { kubeadm: { initConfiguration: { patches: { directory: "/patches" } } } } },
  ],
  [
    "the kubelet's settings",
    {
      kubeadmConfigPatches: [
        patch("KubeletConfiguration", { apiVersion: "kubelet.config.k8s.io/v1beta1", maxPods: 200 }),
      ],
    },
    { settings: { kubeletConfiguration: "maxPods: 200\n" }, controlPlane: { kubeadm: undefined } },
  ],
  [
    "containerd's settings",
    { containerdConfigPatches: ["[debug]\nlevel = 'info'"] },
    { settings: { containerdPatches: ["[debug]\nlevel = 'info'"] } },
  ],
])("%s", async (_, config, values) => {
  expect((await read(config)).values).toMatchObject(values);
});

test.each([
  [{ networking: { apiServerPort: 65_536 } }, "networking.apiServerPort: is not a port"],
  [{ networking: { apiServerAddress: "localhost" } }, "networking.apiServerAddress: is not an IP address"],
  [{ networking: { dnsSearch: [] } }, "networking.dnsSearch: has no counterpart"],
  [{ networking: { podSubnet: "10.96.0.0/12" } }, "networking.serviceSubnet: 10.96.0.0/16 overlaps"],
  [{ networking: { podSubnet: "10.1/16" } }, 'networking.podSubnet: "10.1/16" is not a range'],
  [
    { networking: { podsubnet: "a" } },
    "networking.podsubnet: is not a field that capd takes here: did you mean podSubnet?",
  ],
  [{ kubeadmConfigPatchesJSON6902: [{ patch: "[]" }] }, "kubeadmConfigPatchesJSON6902[0].kind: is missing"],
  [
    edits("ClusterConfiguration", { op: "append", path: "/a" }),
    "kubeadmConfigPatchesJSON6902[0]: its operation 1 needs an op",
  ],
  [
    edits("ClusterConfiguration", { op: "add", path: "/a" }),
    "kubeadmConfigPatchesJSON6902[0]: its operation 1 needs a value",
  ],
  [
    edits("ClusterConfiguration", add("/etcd/local/dataDir", "/a")),
    'kubeadmConfigPatchesJSON6902[0]: cannot add "/etcd/local/dataDir": there is no such place',
  ],
  [
    edits("ClusterConfiguration", add("/clusterName", "a")),
    "kubeadmConfigPatchesJSON6902[0].clusterName: is not a field that capd takes",
  ],
  [
    edits("ClusterConfiguration", add("/apiServer/extraArgs/v", "4")),
    'kubeadmConfigPatchesJSON6902[0]: cannot add "/apiServer/extraArgs/v"',
  ],
  [edits("Pod"), "kubeadmConfigPatchesJSON6902[0].kind: must be ClusterConfiguration,"],
  [
    { containerdConfigPatchesJSON6902: ["- op: add"] },
    "containerdConfigPatchesJSON6902[0]: must be a list of operations",
  ],
  [{ containerdConfigPatches: ["[a"] }, "containerdConfigPatches[0]: is not valid TOML"],
  [
    { nodes: [{ extraPortMappings: [{ containerPort: 53, protocol: "SCTP" }] }] },
    "nodes[0].extraPortMappings[0].protocol: has no counterpart",
  ],
  [
    { nodes: [{ extraPortMappings: [1, 2].map((containerPort) => ({ containerPort, hostPort: 80 })) }] },
    "extraPortMappings: the host port 80 is asked for twice",
  ],
  [
    { nodes: [{ extraMounts: [{ hostPath: "/a", containerPath: "/a", propagation: "Bidirectional" }] }] },
    "nodes[0].extraMounts[0].propagation: has no counterpart",
  ],
  [{ nodes: [LEADER, LEADER, WORKER] }, "nodes: has 2 control planes: give an odd number"],
  [{ nodes: [WORKER] }, "nodes: has 0 control planes"],
  [{ nodes: [{ role: "master" }] }, "nodes[0].role: must be control-plane or worker"],
  [
    { nodes: [LEADER, { ...WORKER, image: "kindest/node:v1.32.2" }] },
    "nodes[1].image: differs from that of nodes[0]",
  ],
  [{ nodes: [LEADER, LEADER, { labels: { a: "b" } }] }, "nodes[2].labels: differs from that of nodes[0]"],
  [{ nodes: [{ image: "mine:latest" }] }, "the image mine:latest has no Kubernetes version in its tag"],
  [
    { kubeadmConfigPatches: [patch("ClusterConfiguration", { controlPlaneEndpoint: "a:1" })] },
    "kubeadmConfigPatches[0].controlPlaneEndpoint: is not a field that capd takes",
  ],
  [
    { kubeadmConfigPatches: [patch("Pod", {})] },
    "kubeadmConfigPatches[0].kind: must be ClusterConfiguration,",
  ],
  [{ kubeadmConfigPatches: ["a: [b"] }, "kubeadmConfigPatches[0]: line 1: not valid YAML"],
])("%j is refused by its field", async (config, fault) => {
  await expect(read(config)).rejects.toMatchObject({
    code: "InvalidInput",
    message: expect.stringContaining(`config.yaml: ${fault}`),
    remedy: expect.any(String),
  });
});

test("every fault is named at once, and another version of the format is one", async () => {
  await expect(specFor("kind: Cluster\napiVersion: kind.sigs.k8s.io/v1alpha3\nnodes: 3")).rejects.toThrow(
    /nodes: must be a list\n {2}apiVersion: must be kind.x-k8s.io\/v1alpha4$/,
  );
});

test("flags go on top, where they can", async () => {
  expect(
    await read(
      { nodes: [{ image: "mine:latest" }, { ...WORKER, image: "mine:latest" }] },
      { version: "v1.33.4", workers: 4, ports: ["81:80"] },
    ),
  ).toMatchObject({
    version: "v1.33.4",
    workers: 4,
    values: { ports: [{ hostPort: 81 }] },
  });
  await expect(
    read({ nodes: [LEADER, WORKER, { ...WORKER, labels: { a: "b" } }] }, { workers: 1 }),
  ).rejects.toThrow("has 2 sorts of workers");
  await expect(read({ nodes: [{ image: "kindest/node:v1.32.2" }] }, { version: "v1.33.4" })).rejects.toThrow(
    "is not of the version v1.33.4",
  );
});

const cluster = (clusterConfiguration) => ({ controlPlane: { kubeadm: { clusterConfiguration } } });

test.each([
  ["a port for the API", { networking: { apiServerPort: 6443 } }, { api: { hostPort: 6443 }, ports: [] }],
  [
    "the API on every address",
    { networking: { apiServerAddress: "0.0.0.0" } },
    { api: { hostIP: "0.0.0.0" }, ...cluster({ apiServer: { certSANs: [...certSANs, "0.0.0.0"] } }) },
  ],
  [
    "the API on another address",
    { networking: { apiServerAddress: "192.0.2.7", apiServerPort: 7443 } },
    {
      api: undefined,
      ports: [{ hostIP: "192.0.2.7", hostPort: 7443, targetPort: 6443, nodes: "ControlPlane" }],
    },
  ],
  [
    "one host port for TCP and UDP",
    {
      nodes: [
        {
          extraPortMappings: ["TCP", "udp"].map((protocol) => ({
            containerPort: 53,
            hostPort: 53,
            protocol,
          })),
        },
      ],
    },
    { ports: [{ hostPort: 53 }, { hostPort: 53, protocol: "UDP" }] },
  ],
  [
    "a JSON Patch after a merge patch",
    {
      ...edits("ClusterConfiguration", add("/apiServer/certSANs/-", "b")),
      kubeadmConfigPatches: [patch("ClusterConfiguration", { apiServer: { certSANs: ["a"] } })],
    },
    cluster({ apiServer: { certSANs: [...certSANs, "a", "b"] } }),
  ],
  [
    "one that lists a flag",
    edits("ClusterConfiguration", add("/scheduler/extraArgs/-", { name: "v", value: "4" })),
    cluster({ scheduler: { extraArgs: args({ v: "4" }) } }),
  ],
  [
    "one that goes by a flag's place",
    edits("ClusterConfiguration", {
      op: "replace",
      path: "/apiServer/extraArgs/0/value",
      value: "api/all=true",
    }),
    cluster({ apiServer: { extraArgs: args({ "runtime-config": "api/all=true" }) } }),
  ],
  [
    "one for an older kubeadm",
    {
      ...edits("ClusterConfiguration", add("/apiServer/extraArgs/v", "4")),
      nodes: [{ image: "kindest/node:v1.33.4" }],
    },
    cluster({ apiServer: { extraArgs: args({ v: "4" }) } }),
  ],
  [
    "one of a worker",
    {
      nodes: [
        LEADER,
        {
          ...WORKER,
          ...edits(
            "JoinConfiguration",
            add("/nodeRegistration/taints", [{ key: "a", effect: "NoSchedule" }]),
          ),
        },
      ],
    },
    { workers: [{ kubeadm: { joinConfiguration: { nodeRegistration: { taints: [{ key: "a" }] } } } }] },
  ],
  [
    "one of another version",
    {
      kubeadmConfigPatchesJSON6902: [
        { group: "kubeadm.k8s.io", version: "v1beta2", kind: "ClusterConfiguration", patch: "[]" },
      ],
    },
    { warnings: [expect.stringMatching(/JSON6902\[0\]: is skipped.*leave out its group and version/)] },
  ],
])("%s", async (_, config, values) => {
  expect((await read(config)).values).toMatchObject(values);
});
