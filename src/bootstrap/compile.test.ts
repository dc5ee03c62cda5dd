import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { formatYaml, parseYaml } from "../base/yaml.js";
import { compilePlan } from "./compile.js";
import { toList } from "./kubeadm.js";

const node = { hostname: "node-1", providerID: "docker:////node-1", ipv4: "127.0.0.9", rootless: false };
const compile = (text, facts = node) =>
  compilePlan({ value: Buffer.from(`## template: jinja\n#cloud-config\n${text}`) }, facts);

function kubeadm(documents, facts) {
  const file = { path: "/run/kubeadm/kubeadm.yaml", content: `---\n${formatYaml(...documents)}` };
  return parseYaml(compile(formatYaml({ write_files: [file] }), facts).files[0].content.toString(), "f").map(
    ({ value }) => value,
  );
}

test("files keep their mode, owner and order, and commands their text", () => {
  const plan = compile(`write_files:
-   path: /etc/a
    owner: www:www
    permissions: '0600'
    append: true
    content: |
      one
-   {path: b/../c, owner: "root:root", permissions: 0755}
bootcmd: [early]
runcmd:
  - "echo \\"a\\"\\nb"
  - [printf, "%s $HOME", 1]
users:
fs_setup: [{label: x}]`);
  expect(plan).toEqual({
    earlyCommands: ["early"],
    users: [],
    files: [
      { path: "/etc/a", content: Buffer.from("one\n"), mode: 0o600, owner: "www:www", append: true },
      { path: "/c", content: Buffer.alloc(0), mode: 0o755, append: false },
    ],
    commands: ['echo "a"\nb', "printf '%s $HOME' 1"],
    skipped: [
      'The cloud-config key "fs_setup" was skipped: a container cannot partition or format disks, since it has none of its own.',
    ],
  });
});

test("every encoding is undone, that of the whole payload too", () => {
  const zipped = gzipSync("hi").toString("base64");
  const text = `write_files:
- {path: /a, encoding: base64, content: "aGk=\\n"}
- {path: /b, encoding: gzip+base64, content: "${zipped}\\n"}
- {path: /c, encoding: gz, content: !!binary ${zipped} }
- {path: /d, encoding: text/plain, content: hi}`;
  expect(compilePlan({ value: gzipSync(text) }, node).files.map(({ content }) => content.toString())).toEqual(
    ["hi", "hi", "hi", "hi"],
  );
});

test.each([
  ["", "it is empty"],
  ["runcmd: hunter2", "runcmd is not a list"],
  ["runcmd: [{echo: hunter2}]", "runcmd[0] is neither a text nor a list of words"],
  ["write_files: [{content: hunter2}]", "write_files[0] has no usable path"],
  ["write_files: [{path: /a, permissions: hunter2}]", "permissions that are not an octal mode"],
  ["write_files: [{path: /a, encoding: base64, content: hunter2!}]", "is not base64"],
  ["write_files: [{path: /a, encoding: gzip, content: hunter2}]", "is not gzip"],
  ["write_files: [{path: /a, encoding: rot13, content: hunter2}]", "an encoding other than"],
  ["users: [{passwd: hunter2}]", "users[0].name is not valid"],
  ["users: [{name: --hunter2}]", "users[0].name is not valid (expected the name of a user or group)"],
  ['users: [{name: a, passwd: "hunter2\\nroot:x"}]', "users[0].passwd is not valid (expected one line"],
  ["a: [hunter2", "cloud-config:3: not valid YAML"],
])("%j is refused without being quoted", (text, problem) => {
  expect(() => compile(text)).toThrow(problem);
  expect(() => compile(text)).not.toThrow("hunter2");
});

test("instance data is filled in, and other braces stay", () => {
  const plan = compile(String.raw`runcmd:
- "{{ ds.meta_data.local_hostname }} {{v1.local_hostname}} {{ ds.meta_data[\"local-ipv4\"] }} {{ local_hostname }}"
- "{{ .Names }} {{ name }} {% raw %}{{ v1.hostname }}{% endraw %} {{ ds.meta_data.region }}"`);
  expect(plan.commands).toEqual([
    "node-1 node-1 127.0.0.9 node-1",
    "{{ .Names }} {{ name }} {{ v1.hostname }} {{ ds.meta_data.region }}",
  ]);
  expect(plan.skipped).toEqual([expect.stringContaining("ds.meta_data.region")]);
  expect(compilePlan({ value: Buffer.from('runcmd: ["{{ v1.hostname }}"]') }, node).commands).toEqual([
    "{{ v1.hostname }}",
  ]);
});

test("kubeadm's configuration gains what a container needs, and loses nothing", () => {
  const cluster = {
    apiVersion: "kubeadm.k8s.io/v1beta4",
    kind: "ClusterConfiguration",
    future: { field: "on" },
  };
  const nodeRegistration = {
    taints: [],
    kubeletExtraArgs: [{ name: "eviction-hard", value: "mine" }],
    ignorePreflightErrors: ["Mem"],
  };
  const [first, init, proxy] = kubeadm([
    cluster,
    { ...cluster, kind: "InitConfiguration", nodeRegistration },
  ]);
  expect(first).toEqual(cluster);
  expect(init.nodeRegistration).toEqual({
    taints: [],
    criSocket: "unix:///var/run/containerd/containerd.sock",
    ignorePreflightErrors: [
      "Mem",
      "SystemVerification",
      "Swap",
      "FileContent--proc-sys-net-bridge-bridge-nf-call-iptables",
      "NumCPU",
    ],
    kubeletExtraArgs: [
      { name: "eviction-hard", value: "mine" },
      { name: "image-gc-high-threshold", value: "100" },
      { name: "fail-swap-on", value: "false" },
      { name: "cgroup-root", value: "/kubelet" },
      { name: "runtime-cgroups", value: "/system.slice/containerd.service" },
      { name: "provider-id", value: "docker:////node-1" },
    ],
  });
  expect([proxy.kind, proxy.conntrack]).toEqual(["KubeProxyConfiguration", { maxPerCore: 0 }]);
});

test.each([
  ["v1beta4", true, [], ["false"]],
  ["v1beta4", true, [{ name: "fail-cgroupv1", value: "true" }], ["true"]],
  ["v1beta4", false, [], []],
  ["v1beta3", true, {}, []],
])(
  "with kubeadm's %s, cgroup v1 %s and %j, fail-cgroupv1 is %j",
  (version, cgroupV1, kubeletExtraArgs, values) => {
    const join = {
      apiVersion: `kubeadm.k8s.io/${version}`,
      kind: "JoinConfiguration",
      nodeRegistration: { kubeletExtraArgs },
    };
    const [{ nodeRegistration }] = kubeadm([join], { ...node, cgroupV1 });
    const args = toList(nodeRegistration.kubeletExtraArgs);
    expect(args.filter(({ name }) => name === "fail-cgroupv1").map(({ value }) => value)).toEqual(values);
  },
);

test.each([
  ["v1beta4", "Init", undefined, { kubernetesAPICall: "4m0s" }],
  ["v1beta4", "Init", { discovery: "1m" }, { kubernetesAPICall: "4m0s", discovery: "1m" }],
  ["v1beta4", "Init", { kubernetesAPICall: "9s" }, { kubernetesAPICall: "9s" }],
  ["v1beta4", "Join", undefined, undefined],
  ["v1beta3", "Init", undefined, undefined],
])("kubeadm's %s %s with the timeouts %j gets %j", (version, kind, timeouts, expected) => {
  const config = { apiVersion: `kubeadm.k8s.io/${version}`, kind: `${kind}Configuration`, timeouts };
  expect(kubeadm([config])[0].timeouts).toEqual(expected);
});

test("a v1beta3 join keeps its map of arguments, its `all`, and gets no kube-proxy document", () => {
  const nodeRegistration = { kubeletExtraArgs: { v: "4" }, ignorePreflightErrors: ["all"] };
  expect(
    kubeadm([{ apiVersion: "kubeadm.k8s.io/v1beta3", kind: "JoinConfiguration", nodeRegistration }]),
  ).toMatchObject([
    {
      nodeRegistration: {
        kubeletExtraArgs: { v: "4", "fail-swap-on": "false" },
        ignorePreflightErrors: ["all"],
      },
    },
  ]);
});

test("on a rootless engine the kubelet and kube-proxy are told so", () => {
  const nodeRegistration = { kubeletExtraArgs: [{ name: "feature-gates", value: "Mine=true" }] };
  const [init, proxy] = kubeadm(
    [{ apiVersion: "kubeadm.k8s.io/v1beta4", kind: "InitConfiguration", nodeRegistration }],
    { ...node, rootless: true },
  );
  expect(init.nodeRegistration.kubeletExtraArgs.filter(({ name }) => name === "feature-gates")).toEqual([
    { name: "feature-gates", value: "KubeletInUserNamespace=true,Mine=true" },
  ]);
  expect(proxy.conntrack).toEqual({ maxPerCore: 0, tcpEstablishedTimeout: "0s", tcpCloseWaitTimeout: "0s" });
});

test.each([
  [["127.0.0.9"], {}, undefined, undefined],
  [["fd00::9"], {}, "fd00::9", "fd00::9"],
  [["127.0.0.9", "fd00::9"], {}, "127.0.0.9,fd00::9", undefined],
  [["fd00::9", "127.0.0.9"], {}, "fd00::9,127.0.0.9", "fd00::9"],
  [["fd00::9"], { "node-ip": "::" }, "::", "fd00::9"],
  [["fd00::9"], { "cloud-provider": "external" }, undefined, "fd00::9"],
])(
  "addresses %j and arguments %j give the node-ip %s, and advertise %s",
  (clusterAddresses, kubeletExtraArgs, nodeIp, advertised) => {
    const base = {
      apiVersion: "kubeadm.k8s.io/v1beta3",
      kind: "JoinConfiguration",
      nodeRegistration: { kubeletExtraArgs },
    };
    const [init, join, worker, own] = kubeadm(
      [
        { ...base, kind: "InitConfiguration" },
        { ...base, controlPlane: { localAPIEndpoint: { bindPort: 6443 } } },
        base,
        { ...base, controlPlane: { localAPIEndpoint: { advertiseAddress: "::1" } } },
      ],
      { ...node, clusterAddresses },
    );
    for (const config of [init, join, worker])
      expect(config.nodeRegistration.kubeletExtraArgs["node-ip"]).toBe(nodeIp);
    expect(init.localAPIEndpoint?.advertiseAddress).toBe(advertised);
    expect(join.controlPlane.localAPIEndpoint).toEqual({ bindPort: 6443, advertiseAddress: advertised });
    expect(worker.controlPlane).toBeUndefined();
    expect(own.controlPlane.localAPIEndpoint.advertiseAddress).toBe("::1");
  },
);

test("what the host has beyond a node's size is reserved, on top of the user's own reservation", () => {
  const reserved = (kubeletExtraArgs, beyondSize, flag = "system-reserved") =>
    kubeadm([{ kind: "JoinConfiguration", nodeRegistration: { kubeletExtraArgs } }], {
      ...node,
      beyondSize,
    })[0]
      .nodeRegistration.kubeletExtraArgs.filter(({ name }) => name === flag)
      .map(({ value }) => value);
  const beyond = { cpus: 1.5, memoryBytes: 6 * 2 ** 30 };
  expect(reserved([], beyond)).toEqual(["cpu=1500m,memory=6044Mi"]);
  expect(reserved([], beyond, "eviction-hard")).toEqual([expect.stringMatching(/,memory.available<100Mi$/)]);
  expect(reserved([], { cpus: 1 }, "eviction-hard")).toEqual([expect.not.stringContaining("memory")]);
  expect(reserved([{ name: "eviction-hard", value: "nodefs.available<1%" }], beyond)).toEqual([
    "cpu=1500m,memory=6Gi",
  ]);
  expect(reserved([{ name: "system-reserved", value: "memory=512Mi, pid=100" }], beyond)).toEqual([
    "memory=6556Mi,pid=100,cpu=1500m",
  ]);
  expect(reserved([], { cpus: 0, memoryBytes: 0 })).toEqual([]);
});

test("the cluster's kubelet and kube-proxy fields go into `init` alone, beneath the bootstrap data's own", () => {
  const facts = {
    ...node,
    kubeletConfiguration: "maxPods: 20\nport: 1",
    kubeProxyConfiguration: "mode: nftables",
  };
  const apiVersion = "kubeadm.k8s.io/v1beta4";
  expect(kubeadm([{ apiVersion, kind: "InitConfiguration" }], facts).slice(1)).toEqual([
    {
      apiVersion: "kubeproxy.config.k8s.io/v1alpha1",
      kind: "KubeProxyConfiguration",
      conntrack: { maxPerCore: 0 },
      mode: "nftables",
    },
    { apiVersion: "kubelet.config.k8s.io/v1beta1", kind: "KubeletConfiguration", maxPods: 20, port: 1 },
  ]);
  const own = { kind: "KubeletConfiguration", maxPods: 30 };
  expect(kubeadm([{ apiVersion, kind: "InitConfiguration" }, own], facts)[1]).toEqual({ ...own, port: 1 });
  expect(kubeadm([{ apiVersion, kind: "JoinConfiguration" }], facts)).toHaveLength(1);
});
