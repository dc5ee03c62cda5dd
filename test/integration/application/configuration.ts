import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MACHINES } from "../../../src/api/core.js";
import { parseYaml } from "../../../src/base/yaml.js";
import { KIND } from "../../support/configs.js";
import { testContext, until } from "../../support/context.js";

export function configurationCases({ plane, capd, nodes, workload }) {
  const { engine } = plane;
  async function up(name: string, text: string) {
    const path = join(capd.home, `${name}.yaml`);
    writeFileSync(path, text);
    onTestFinished(() => capd.run(`down ${name}`));
    const { stderr } = await capd.run(`up --config ${path}`);
    const [view] = await capd.json(`up --config ${path}`);
    return { stderr, view };
  }
  /** What kubeadm is given in a node, by kind. */
  function kubeadmOf(name: string) {
    const { files } = engine.containers.get(name);
    const text = [...files.values()]
      .map(String)
      .find((content) => /^kind: (Init|Join)Configuration$/m.test(content));
    return Object.fromEntries(parseYaml(text, name).map(({ value }) => [value.kind, value]));
  }

  test("a configuration of kind's gives the nodes that it describes", async () => {
    const { stderr, view } = await up(
      "kindly",
      `${KIND}name: kindly
featureGates: { InPlacePodVerticalScaling: true }
networking: { podSubnet: 10.20.0.0/16, kubeProxyMode: nftables }
kubeadmConfigPatches: ["{ apiVersion: kubeadm.k8s.io/v1beta2, kind: ClusterConfiguration, featureGates: { Gone: true } }"]
containerdConfigPatches: ["[debug]\\nlevel = 'warn'"]
nodes:
  - role: control-plane
    labels: { node-role.kubernetes.io/lead: "" }
    extraMounts: [{ hostPath: /tmp, containerPath: /host }]
    extraPortMappings: [{ containerPort: 80 }]
    kubeadmConfigPatches:
      - |
        kind: InitConfiguration
        nodeRegistration: { kubeletExtraArgs: { node-labels: edge=true }, taints: [] }
      - |
        kind: ClusterConfiguration
        apiServer: { extraArgs: { audit-log-maxage: 3, audit-log-path: "{{ .not }}/$(a) 'b'" } }
        networking: { dnsDomain: shop.test }
  - { role: worker, labels: { side: left, node-role.kubernetes.io/edge: "" } }
  - { role: worker }
`,
    );
    expect(stderr).toContain("There is no storage");
    expect(stderr).toMatch(/warning: .*kubeadmConfigPatches\[0\]: is skipped/);
    const { items } = await plane.client.list(MACHINES, {}, testContext());
    const withRole = (role: string) =>
      items
        .filter(({ metadata }) => metadata.labels[`node-role.kubernetes.io/${role}`] === "")
        .map(({ metadata }) => metadata.name);
    expect(withRole("lead")).toEqual([expect.stringContaining("kindly-control-plane-")]);
    expect(withRole("edge")).toEqual([expect.stringContaining("kindly-worker-")]);
    expect(view).toMatchObject({
      workers: { ready: 2 },
      groups: [{ name: "worker" }, { name: "worker2" }],
      ports: [{ nodePort: 80 }],
      storage: "absent",
    });
    const [leader, left, plain] = ["control-plane", "worker-", "worker2"].map(
      (part) => view.machines.find(({ name }) => name.includes(part)).container,
    );
    const featureGates = { InPlacePodVerticalScaling: true };
    const { ClusterConfiguration: cluster, ...rest } = kubeadmOf(leader);
    expect(rest).toMatchObject({
      KubeletConfiguration: { featureGates },
      KubeProxyConfiguration: { featureGates, mode: "nftables", conntrack: { maxPerCore: 0 } },
    });
    expect(cluster).toMatchObject({
      networking: { podSubnet: "10.20.0.0/16", dnsDomain: "shop.test" },
      apiServer: { certSANs: ["localhost", "127.0.0.1"] },
    });
    expect(Object.fromEntries(cluster.apiServer.extraArgs.map(({ name, value }) => [name, value]))).toEqual({
      "feature-gates": "InPlacePodVerticalScaling=true",
      "audit-log-maxage": "3",
      "audit-log-path": "{{ .not }}/$(a) 'b'",
    });
    const seen = [leader, left, plain].map((name) => {
      const { InitConfiguration, JoinConfiguration = InitConfiguration } = kubeadmOf(name);
      const labels = JoinConfiguration.nodeRegistration.kubeletExtraArgs.find(
        (arg) => arg.name === "node-labels",
      );
      const config = String(engine.containers.get(name).files.get("/etc/containerd/config.toml"));
      return [
        labels?.value,
        engine.specOf(name).mounts.some(({ target }) => target === "/host"),
        config.includes('level = "warn"'),
      ];
    });
    expect(seen).toEqual([
      ["edge=true", true, true],
      ["side=left", false, true],
      [undefined, false, true],
    ]);
  });

  test("capd.yaml gives images before a node joins, and groups", async () => {
    engine.images.set("tool:1", {});
    const { view } = await up(
      "ours",
      "name: ours\nstorage: false\nimages: [tool:1]\ngroups: [{ name: many, replicas: 2, simulated: true, cpu: 8 }]",
    );
    expect(view.storage).toBeUndefined();
    expect(view.groups).toContainEqual(
      expect.objectContaining({ name: "many", ready: 2, resources: { cpu: "8" } }),
    );
    expect(engine.imports.get(view.machines[0].container)).toEqual(["tool:1"]);
  });

  test("groups come though nobody waits, and one that is meant to fail holds up no `up`", async () => {
    const path = join(capd.home, "early.yaml");
    const groups =
      "[{ name: many, replicas: 2, simulated: true }, { name: none, simulated: true, faults: [out-of-capacity=0] }]";
    writeFileSync(path, `name: early\ngroups: ${groups}`);
    onTestFinished(() => capd.run("down early"));
    await capd.run(`up --config ${path} --wait 0`);
    const readyOf = ({ groups }) => groups.map(({ name, ready, desired }) => `${name} ${ready}/${desired}`);
    const wanted = ["many 2/2", "none 0/1", "worker 0/0"];
    await until(async () => expect(readyOf(await capd.json("status early"))).toEqual(wanted), 90_000, 500);
    expect(readyOf((await capd.json(`up --config ${path}`))[0])).toEqual(wanted);
  });

  test("the manager applies storage though nobody waits, and says why if the cluster refuses it", async () => {
    const path = "/kind/manifests/default-storage.yaml";
    const manifest =
      "{ apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: { name: late }, provisioner: a.test/b }";
    nodes.imageFiles.set(path, manifest.replace("provisioner", "provider"));
    onTestFinished(() => (nodes.imageFiles.clear(), capd.run("down stored")));
    await capd.run("up stored --wait 0");
    expect(await capd.refused("wait stored")).toMatch(
      /AddOnsApplied \(KeepsFailing\)\s+\S+default-storage.yaml:1: StorageClass late/,
    );

    const [{ container }] = (await capd.json("status stored")).machines;
    engine.containers.get(container).files.set(path, Buffer.from(manifest));
    expect(await capd.json("wait stored")).toMatchObject([{ state: "Ready", storage: "installed" }]);
    expect(await workload.kubectl("get", "storageclass", "late", "-o", "name")).toContain("late");
  });
}
