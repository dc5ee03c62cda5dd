import { isIPv6 } from "node:net";
import { isRecord, mergePatch } from "../base/objects.js";
import { formatBytes, formatCores, parseQuantity } from "../base/quantity.js";
import { pairs } from "../base/text.js";
import { formatYaml, parseYaml } from "../base/yaml.js";
import type { NodeFacts, PlanFile } from "./plan.js";
import { addProbePatches } from "./probes.js";

export const JOIN_CONFIG_PATH = "/run/kubeadm/kubeadm-join-config.yaml";
/** Where Cluster API's kubeadm provider puts the configuration for `init`, for `join`, and with Ignition. */
const CONFIG_PATHS = ["/run/kubeadm/kubeadm.yaml", JOIN_CONFIG_PATH, "/etc/kubeadm.yml"];

/** An entry of cloud-config's `write_files`, for a JoinConfiguration with these fields. */
export function joinConfigFile(fields: object): { path: string; content: string } {
  const config = { apiVersion: "kubeadm.k8s.io/v1beta4", kind: "JoinConfiguration", ...fields };
  return { path: JOIN_CONFIG_PATH, content: formatYaml(config) };
}

/** These look at the host's kernel, swap and size, which a node in a container cannot change. */
const IGNORED_CHECKS = [
  "SystemVerification",
  "Swap",
  "FileContent--proc-sys-net-bridge-bridge-nf-call-iptables",
  "NumCPU",
  "Mem",
];

/** On a sized node, Pods that outgrow it are evicted this far before the kernel would kill one. */
const EVICTION_MARGIN = 100 * 2 ** 20;

/** `kubeadm init` gives the API server 4 minutes to be healthy, but before that only 1 to answer its first call. */
const INIT_TIMEOUTS = { kubernetesAPICall: "4m0s" };

const KUBELET_CONFIG = { apiVersion: "kubelet.config.k8s.io/v1beta1", kind: "KubeletConfiguration" };

interface Argument {
  name: string;
  value: string;
}

export interface NodeRegistration {
  taints?: { key: string; value?: string; effect: string }[];
  criSocket?: string;
  ignorePreflightErrors?: string[];
  /** A map in kubeadm's v1beta3, a list from v1beta4 on. */
  kubeletExtraArgs?: Record<string, string> | Argument[];
}

export function isKubeadmConfig(file: PlanFile): boolean {
  return CONFIG_PATHS.includes(file.path);
}

/**
 * Fits kubeadm's configuration to a container, and returns it before any files that it now needs. It only adds:
 * the user's values and unknown fields stay.
 */
export function adaptKubeadm(file: PlanFile, node: NodeFacts): PlanFile[] {
  if (!isKubeadmConfig(file) || file.append) return [file];
  const patches: PlanFile[] = [];
  const documents = parseYaml(file.content.toString(), file.path).map(({ value }) => value);
  const ofKind = (kind: string): Record<string, unknown>[] =>
    documents.filter(isRecord).filter((d) => d.kind === kind);
  for (const config of [...ofKind("InitConfiguration"), ...ofKind("JoinConfiguration")]) {
    const asMap = String(config.apiVersion).endsWith("/v1beta3");
    config.nodeRegistration = adaptRegistration(config.nodeRegistration ?? {}, asMap, node);
    advertise(config.kind === "InitConfiguration" ? config : config.controlPlane, node);
    if (config.kind === "InitConfiguration" && !asMap)
      config.timeouts = mergePatch(INIT_TIMEOUTS, config.timeouts ?? {});
    if (!asMap) patches.push(...addProbePatches(config));
  }
  const adapted = ofKind("InitConfiguration").length > 0 ? withComponents(documents, node) : documents;
  return [{ ...file, content: Buffer.from(formatYaml(...adapted)) }, ...patches];
}

/** `kubeadm init` stores these two for the whole cluster. The bootstrap data's own fields win over the cluster's. */
function withComponents(documents: readonly unknown[], node: NodeFacts): unknown[] {
  const result = [...documents];
  const add = (usual: { kind: string }, text: string | undefined): void => {
    const fields = parseYaml(text ?? "", usual.kind)[0]?.value ?? {};
    const index = result.findIndex((document) => isRecord(document) && document.kind === usual.kind);
    if (index < 0) result.push(mergePatch(usual, fields));
    else result[index] = mergePatch(fields, result[index]);
  };
  add(kubeProxyConfig(node), node.kubeProxyConfiguration);
  if (node.kubeletConfiguration) add(KUBELET_CONFIG, node.kubeletConfiguration);
  return result;
}

/** Left to itself, kubeadm advertises the IPv4 address, which a node has in every cluster. */
function advertise(controlPlane: unknown, { clusterAddresses: [primary = ""] = [] }: NodeFacts): void {
  if (!isRecord(controlPlane) || !isIPv6(primary)) return;
  const given = isRecord(controlPlane.localAPIEndpoint) ? controlPlane.localAPIEndpoint : {};
  controlPlane.localAPIEndpoint = { ...given, advertiseAddress: given.advertiseAddress || primary };
}

/** The kubelet, too, would report its IPv4 address alone. An external cloud provider sets the addresses itself. */
function nodeIp(given: Argument[], { clusterAddresses = [] }: NodeFacts): Record<string, string> {
  const external = given.some(({ name, value }) => name === "cloud-provider" && value === "external");
  return clusterAddresses.some(isIPv6) && !external ? { "node-ip": clusterAddresses.join(",") } : {};
}

function adaptRegistration(given: NodeRegistration, asMap: boolean, node: NodeFacts): NodeRegistration {
  // From 1.35 a kubelet refuses cgroup v1 without this. The flag came with 1.31, as did the list.
  const ofVersion: Record<string, string> = node.cgroupV1 && !asMap ? { "fail-cgroupv1": "false" } : {};
  const args = kubeletArguments(toList(given.kubeletExtraArgs ?? []), ofVersion, node);
  const ignored = given.ignorePreflightErrors ?? [];
  // kubeadm refuses "all" beside any other name.
  const ignoresAll = ignored.some((check) => check.toLowerCase() === "all");
  return {
    ...given,
    criSocket: given.criSocket || "unix:///var/run/containerd/containerd.sock",
    ignorePreflightErrors: ignoresAll ? ignored : [...new Set([...ignored, ...IGNORED_CHECKS])],
    kubeletExtraArgs: asMap ? Object.fromEntries(args.map(({ name, value }) => [name, value])) : args,
  };
}

export function toList(args: Record<string, string> | Argument[]): Argument[] {
  return Array.isArray(args) ? args : Object.entries(args).map(([name, value]) => ({ name, value }));
}

/** A kubelet sees its host's size, whatever its container's is. What the user reserves comes on top. */
function withReservation(args: Argument[], cpus: number, memoryBytes: number): Argument[] {
  if (!cpus && !memoryBytes) return args;
  const isReservation = ({ name }: Argument): boolean => name === "system-reserved";
  const stated = args.filter(isReservation).flatMap(({ value }) => String(value).split(",").filter(Boolean));
  const reserved = new Map(
    stated.map((pair) => pair.split("=").map((part) => part.trim()) as [string, string]),
  );
  const given = (name: string): number => parseQuantity(reserved.get(name) ?? 0) ?? 0;
  if (cpus) reserved.set("cpu", formatCores(cpus + given("cpu")));
  if (memoryBytes) reserved.set("memory", formatBytes(memoryBytes + given("memory")));
  const value = pairs(Object.fromEntries(reserved));
  return [...args.filter((arg) => !isReservation(arg)), { name: "system-reserved", value }];
}

function kubeletArguments(given: Argument[], ofVersion: Record<string, string>, node: NodeFacts): Argument[] {
  const { cpus = 0, memoryBytes = 0 } = node.beyondSize ?? {};
  // The kubelet takes it off what the Node offers, and leaves it in the Pods' cgroup.
  const margin = given.some(({ name }) => name === "eviction-hard")
    ? 0
    : Math.min(memoryBytes, EVICTION_MARGIN);
  const defaults = {
    // The disk is the host's: however full it is, the kubelet must neither evict Pods nor delete images.
    "eviction-hard": `nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%${margin ? `,memory.available<${formatBytes(margin)}` : ""}`,
    "image-gc-high-threshold": "100",
    "fail-swap-on": "false",
    // The node image prepares these two cgroups.
    "cgroup-root": "/kubelet",
    "runtime-cgroups": "/system.slice/containerd.service",
    // So the Node is matched to its Machine from the start, whatever name it registers under.
    "provider-id": node.providerID,
    ...nodeIp(given, node),
    ...ofVersion,
  };
  const missing = toList(defaults).filter(({ name }) => !given.some((arg) => arg.name === name));
  const args = withReservation([...given, ...missing], cpus, memoryBytes - margin);
  if (!node.rootless) return args;
  const gates = args.filter(({ name }) => name === "feature-gates").map(({ value }) => value);
  const value = ["KubeletInUserNamespace=true", ...gates].join(",");
  return [...args.filter(({ name }) => name !== "feature-gates"), { name: "feature-gates", value }];
}

/** Zeros make kube-proxy leave alone the kernel settings that belong to the host. */
function kubeProxyConfig({ rootless }: NodeFacts): { kind: string } & Record<string, unknown> {
  return {
    apiVersion: "kubeproxy.config.k8s.io/v1alpha1",
    kind: "KubeProxyConfiguration",
    conntrack: { maxPerCore: 0, ...(rootless && { tcpEstablishedTimeout: "0s", tcpCloseWaitTimeout: "0s" }) },
  };
}
