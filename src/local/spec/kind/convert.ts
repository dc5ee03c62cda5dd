import { isDeepStrictEqual } from "node:util";
import { familyOf } from "../../../api/cluster-facts.js";
import { DEFAULT_API_PORT } from "../../../api/kinds.js";
import { pairs } from "../../../base/text.js";
import { DEFAULT_VERSION, POD_RANGE, SERVICE_RANGE, versionInTag } from "../defaults.js";
import { check, refusal } from "../issues.js";
import { LOOPBACK } from "../listeners.js";
import type { ClusterOptions, KubeadmPatch } from "../options.js";
import { fullPath } from "../paths.js";
import { splitRanges } from "../ranges.js";
import type { ApiPort, ClusterInput, NodeShape, PortMapping } from "../types.js";
import { readPatches, type PatchReading } from "./patches.js";
import { kindConfig, type KindConfig, type KindNode } from "./schema.js";

const REMEDY = "Change or remove that. docs/configuration.md says what each field becomes.";
const IPV6 = { pods: "fd00:10:244::/56", services: "fd00:10:96::/112" };

type PatchedNode = KindNode & PatchReading;

/**
 * A kind configuration in our words. Its relative paths start at the working directory, as they do for kind.
 * What is `given` beside it may set the version, on which it depends which patches count.
 */
export function fromKind(value: unknown, source: string, given: ClusterOptions): ClusterInput {
  const config = check(kindConfig, value, source, REMEDY);
  const listed: KindNode[] = config.nodes?.length ? config.nodes : [{}];
  const version = given.version ?? versionInTag(given.nodeImage ?? listed[0]?.image) ?? DEFAULT_VERSION;
  const setting = { version, gates: pairs(config.featureGates ?? {}), earlier: impliedPatches(config) };
  const common = readPatches(config, "", setting);
  const earlier = [...setting.earlier, ...common.patches];
  const nodes = listed.map((node, index) => ({
    ...node,
    ...readPatches(node, `nodes[${index}].`, { ...setting, earlier }),
  }));
  const controlPlanes = nodes.filter(({ role }) => role !== "worker");
  const faults = [
    ...[common, ...nodes].flatMap((reading) => reading.faults),
    ...nodeFaults(nodes, controlPlanes),
    ...familyFaults(config),
  ];
  const [first, second] = controlPlanes;
  if (faults.length > 0 || !first) throw refusal(source, faults, REMEDY);

  const workers: { replicas: number; shape: NodeShape }[] = [];
  for (const shape of nodes.filter(({ role }) => role === "worker").map(joiningShape)) {
    const alike = workers.find((group) => isDeepStrictEqual(group.shape, shape));
    if (alike) alike.replicas++;
    else workers.push({ replicas: 1, shape });
  }
  // The first control plane never joins, and kubeadm reads nothing but that document on the others.
  const founding = first.patches.filter((patch) => !isJoin(patch));
  const controlPlane = {
    ...joiningShape(first),
    patches: [...founding, ...joiningShape(second ?? first).patches],
  };
  const { api, beside } = apiOf(config);
  return {
    name: config.name || undefined,
    nodeImage: first.image || undefined,
    controlPlanes: controlPlanes.length,
    workers: workers.length > 1 ? undefined : (workers[0]?.replicas ?? 0),
    cni: config.networking?.disableDefaultCNI ? "none" : undefined,
    ...rangesOf(config),
    featureGates: config.featureGates,
    kubeadmPatches: earlier,
    containerdPatches: config.containerdConfigPatches?.filter((patch) => patch.trim()),
    warnings: [common, ...nodes].flatMap((reading) => reading.warnings),
    layout: {
      controlPlane,
      workers,
      ports: [...nodes.flatMap(portsOf), ...beside],
      api,
      containerdJSONPatches: config.containerdConfigPatchesJSON6902,
    },
  };
}

const isJoin = ({ kind }: KubeadmPatch): boolean => kind === "JoinConfiguration";

function joiningShape({ labels = {}, extraMounts = [], patches }: PatchedNode): NodeShape {
  const mounts = extraMounts.map(({ hostPath, containerPath, readOnly }) => ({
    hostPath: fullPath(hostPath),
    containerPath,
    ...(readOnly && { readOnly }),
  }));
  return { labels, mounts, patches: patches.filter(isJoin) };
}

/** Cluster API makes all control planes from one template, and gives a cluster one version. */
function nodeFaults(nodes: readonly PatchedNode[], controlPlanes: readonly PatchedNode[]): string[] {
  const [first, second = first] = controlPlanes;
  const at = (node: PatchedNode): string => `nodes[${nodes.indexOf(node)}]`;
  if (!first || !second || controlPlanes.length % 2 === 0)
    return [`nodes: has ${controlPlanes.length} control planes: give an odd number, such as 1 or 3`];
  const parts = [
    ["labels", "labels", first],
    ["extraMounts", "mounts", first],
    ["kubeadmConfigPatches", "patches", second],
  ] as const;
  return [
    ...nodes
      .filter(({ image }) => (image || undefined) !== (first.image || undefined))
      .map((node) => `${at(node)}.image: differs from that of ${at(first)}: all nodes have one image`),
    ...controlPlanes
      .slice(1)
      .flatMap((node) =>
        parts
          .filter(
            ([, part, model]) => !isDeepStrictEqual(joiningShape(node)[part], joiningShape(model)[part]),
          )
          .map(
            ([field, , model]) =>
              `${at(node)}.${field}: differs from that of ${at(model)}: control planes are alike`,
          ),
      ),
  ];
}

function portsOf({ role, extraPortMappings = [] }: KindNode): PortMapping[] {
  return extraPortMappings.map(({ containerPort, hostPort = 0, listenAddress, protocol }) => ({
    targetPort: containerPort,
    nodes: role === "worker" ? "Workers" : "ControlPlane",
    hostPort: hostPort > 0 ? hostPort : undefined,
    hostIP: listenAddress || undefined,
    ...(protocol?.toUpperCase() === "UDP" && { protocol: "UDP" }),
  }));
}

/** capd itself reaches the API on 127.0.0.1, so an address that does not cover that is a second way to it. */
function apiOf({ networking = {} }: KindConfig): { api?: ApiPort; beside: PortMapping[] } {
  const { apiServerAddress: address, apiServerPort: port = 0 } = networking;
  const hostPort = port > 0 ? port : undefined;
  if (address === "0.0.0.0") return { api: { hostIP: address, hostPort }, beside: [] };
  if (!address || address === LOOPBACK) return { api: hostPort ? { hostPort } : undefined, beside: [] };
  return { beside: [{ targetPort: DEFAULT_API_PORT, nodes: "ControlPlane", hostIP: address, hostPort }] };
}

function familyFaults({ networking = {} }: KindConfig): string[] {
  const { ipFamily } = networking;
  if (!ipFamily || ipFamily === "dual") return [];
  return (["podSubnet", "serviceSubnet"] as const).flatMap((field) =>
    (splitRanges(networking[field]) ?? [])
      .filter((range) => familyOf(range) !== ipFamily)
      .map((range) => `networking.${field}: ${range} is not of the ipFamily ${ipFamily}`),
  );
}

function rangesOf({ networking = {} }: KindConfig): Pick<ClusterInput, "podRanges" | "serviceRanges"> {
  const { ipFamily = "ipv4", podSubnet, serviceSubnet } = networking;
  const ranges = (given: string | undefined, ipv4: string, ipv6: string): string[] | undefined =>
    splitRanges(given) ?? { ipv4: undefined, ipv6: [ipv6], dual: [ipv4, ipv6] }[ipFamily];
  return {
    podRanges: ranges(podSubnet, POD_RANGE, IPV6.pods),
    serviceRanges: ranges(serviceSubnet, SERVICE_RANGE, IPV6.services),
  };
}

function impliedPatches({
  runtimeConfig = {},
  networking: { kubeProxyMode: mode, apiServerAddress: address } = {},
}: KindConfig): KubeadmPatch[] {
  const patches: KubeadmPatch[] = [];
  if (address && address !== LOOPBACK)
    patches.push({ kind: "ClusterConfiguration", apiServer: { certSANs: ["localhost", address] } });
  const versions = pairs(runtimeConfig);
  if (versions)
    patches.push({ kind: "ClusterConfiguration", apiServer: { extraArgs: { "runtime-config": versions } } });
  if (mode === "none") patches.push({ kind: "InitConfiguration", skipPhases: ["addon/kube-proxy"] });
  else if (mode) patches.push({ kind: "KubeProxyConfiguration", mode });
  return patches;
}
