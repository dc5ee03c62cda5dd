import { cpSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../../src/base/package.js";
import { formatYaml, parseYaml } from "../../../src/base/yaml.js";
import { DEFAULT_CORE_VERSION } from "../../../src/local/providers/core-version.js";
import { DEFAULT_VERSION } from "../../../src/local/spec/defaults.js";
import { preloadImage } from "../../../src/node/preload.js";
import { nodeImage } from "../../../src/node/spec.js";
import { LAB } from "../../../test/support/prerequisites.js";
import { ctx, engineContents, runtime, TOOLS_IMAGE } from "../../support/engine.js";
import { run, User } from "../../support/user.js";

const NAME = "capd-long";
const NODE = `${NAME}-control-plane`;
const OUR_IMAGE = "localhost/capd:long";

const CORE = [
  ["cluster-api", "CoreProvider", "cluster-api", "core"],
  ["kubeadm", "BootstrapProvider", "bootstrap-kubeadm", "bootstrap"],
  ["kubeadm", "ControlPlaneProvider", "control-plane-kubeadm", "control-plane"],
];

const CNI = JSON.stringify({
  cniVersion: "0.3.1",
  name: "local",
  plugins: [
    {
      type: "ptp",
      ipMasq: true,
      ipam: { type: "host-local", subnet: "10.244.0.0/24", routes: [{ dst: "0.0.0.0/0" }] },
    },
  ],
});

/** For nodes that capd does not make: the lab's image has no pod network, and does not forward. */
export const LOCAL_POD_NETWORK = `echo 1 >/proc/sys/net/ipv4/ip_forward && cd /etc/cni/net.d && echo '${CNI}' >new && mv new 10-local.conflist`;

/** kind's configuration for these nodes. From Kubernetes 1.35 on, a kubelet has to be told to accept cgroup v1. */
export function kindConfig(nodes: object[]) {
  return formatYaml({
    apiVersion: "kind.x-k8s.io/v1alpha4",
    kind: "Cluster",
    networking: { disableDefaultCNI: true },
    kubeadmConfigPatches: [formatYaml({ kind: "KubeletConfiguration", failCgroupV1: false })],
    nodes: nodes.map((node) => ({ image: nodeImage(DEFAULT_VERSION), ...node })),
  });
}

/** What a node of upstream's provider needs where it cannot pull, and on cgroup v1. capd does as much for its own. */
const BEFORE_UPSTREAMS_KUBEADM = [
  LOCAL_POD_NETWORK,
  "ctr -n k8s.io images tag --force $(ctr -n k8s.io images ls -q | grep -m1 /pause:) $(kubeadm config images list --kubernetes-version $(cat /kind/version) | grep /pause:)",
  "sed -i 's/^KUBELET_EXTRA_ARGS=/&--fail-cgroupv1=false /' /etc/default/kubelet",
];

/** Gives those commands to every node of these objects. */
export function prepareUpstreamsNodes(objects) {
  for (const { kind, spec } of objects) {
    if (!kind.startsWith("Kubeadm")) continue;
    const own = spec.template?.spec ?? spec;
    (own.kubeadmConfigSpec ?? own).preKubeadmCommands = BEFORE_UPSTREAMS_KUBEADM;
  }
}

/** The only version in a directory of the lab's extras. */
function extra(path: string) {
  const [version] = readdirSync(join(LAB, "extras", path));
  return { version, directory: join(LAB, "extras", path, version) };
}

/** The user of a management cluster as upstream's quick start has it: kind, with the engine's socket, and clusterctl. */
export class KindUser extends User {
  #hadNetwork = true;
  #urls: Record<"ours" | "repository" | "upstream", string>;

  constructor() {
    super();
    Object.assign(this.env, {
      XDG_CONFIG_HOME: this.directory,
      HOME: this.directory,
      CLUSTERCTL_DISABLE_VERSIONCHECK: "true",
      CLUSTER_TOPOLOGY: "true",
    });
  }

  static certManagerImages() {
    return ["controller", "webhook", "cainjector"].map(
      (role) => `quay.io/jetstack/cert-manager-${role}:${extra("cert-manager").version}`,
    );
  }

  run(command: string[], variables = {}) {
    return run(command, { env: { ...this.env, ...variables }, cwd: this.directory });
  }

  /** Makes our release and image, and the cluster, whose node gets every image that clusterctl will ask for. */
  async arrive() {
    const release = [process.execPath, packagePath("scripts/release.mjs"), "--out", this.directory];
    const { stdout } = await run([...release, "--image", OUR_IMAGE]);
    await run(["docker", "build", "--tag", OUR_IMAGE, packagePath("")]);
    const upstream = extra("upstream/infrastructure-docker");
    this.#urls = {
      ours: parseYaml(stdout, "release")[0].value.providers[0].url,
      repository: (await this.json("repository", "repository")).components,
      upstream: join(upstream.directory, "infrastructure-components.yaml"),
    };

    this.#hadNetwork = (await engineContents()).includes("network kind");
    const socket = { hostPath: "/var/run/docker.sock", containerPath: "/var/run/docker.sock" };
    const config = kindConfig([{ role: "control-plane", extraMounts: [socket] }]);
    await this.run([
      "kind",
      "create",
      "cluster",
      "--name",
      NAME,
      "--config",
      this.write("kind.yaml", config),
    ]);
    await this.run(["docker", "exec", NODE, "sh", "-c", LOCAL_POD_NETWORK]);
    const images = [
      OUR_IMAGE,
      TOOLS_IMAGE,
      `gcr.io/k8s-staging-cluster-api/capd-manager:${upstream.version}`,
      ...KindUser.certManagerImages(),
      ...["cluster-api", "kubeadm-bootstrap", "kubeadm-control-plane"].map(
        (name) => `registry.k8s.io/cluster-api/${name}-controller:${DEFAULT_CORE_VERSION}`,
      ),
    ];
    await Promise.all(images.map((image) => preloadImage(runtime, NODE, image, ctx)));
  }

  /** Writes clusterctl's configuration, with this release as the provider `docker`. */
  configure(docker: "ours" | "repository" | "upstream") {
    this.configureWith(this.#urls[docker]);
  }

  configureWith(components: string) {
    const providers = CORE.map(([name, type, label, file]) => {
      const directory = join(this.directory, label, DEFAULT_CORE_VERSION);
      for (const each of [`${file}-components.yaml`, "metadata.yaml"])
        cpSync(join(LAB, "components", each), join(directory, each));
      return { name, type, url: join(directory, `${file}-components.yaml`) };
    });
    providers.push({ name: "docker", type: "InfrastructureProvider", url: components });
    const { version, directory } = extra("cert-manager");
    const config = { providers, "cert-manager": { version, url: join(directory, "cert-manager.yaml") } };
    mkdirSync(join(this.directory, "cluster-api"), { recursive: true });
    writeFileSync(join(this.directory, "cluster-api/clusterctl.yaml"), formatYaml(config));
  }

  /** The objects that `clusterctl generate cluster` prints, for one control-plane machine and one worker. */
  async generate(name: string, flavor: string) {
    const flags = [
      `--flavor=${flavor}`,
      `--kubernetes-version=${DEFAULT_VERSION}`,
      "--worker-machine-count=1",
    ];
    const { stdout } = await this.run(["clusterctl", "generate", "cluster", name, ...flags]);
    return parseYaml(stdout, "clusterctl").map(({ value }) => value);
  }

  /** Stops the providers, so that they make no container again. */
  async removeKind() {
    await this.run(["kind", "delete", "cluster", "--name", NAME]);
  }

  override async leave() {
    await run(["docker", "image", "rm", "--force", OUR_IMAGE]);
    if (!this.#hadNetwork) await run(["docker", "network", "rm", "--force", "kind"]);
    await super.leave();
  }
}
