import { isIPv4 } from "node:net";
import { clusterFaults } from "../../api/validation.js";
import { CapdError } from "../../base/errors.js";
import { certificatesIn } from "../../base/pem.js";
import { pairs } from "../../base/text.js";
import { freeRange } from "../../network/ranges.js";
import { nodeImage } from "../../node/spec.js";
import { DEFAULT_VERSION, POD_RANGE, SERVICE_RANGE, WIDE_POD_RANGE } from "./defaults.js";
import { refusal } from "./issues.js";
import { DEFAULT_REGISTRY_PORT, type KubeadmPatch } from "./options.js";
import { readTextFile } from "../../base/text-files.js";
import { clashes, overriddenItems } from "./kubeadm/flags.js";
import { componentText, controlPlaneSpec, networkingOf, patchesFor, workerSpec } from "./kubeadm/patches.js";
import { controlPlaneLabelFaults, routeLabels } from "./kubeadm/labels.js";
import { hostSidesOf, LOOPBACK, type HostSide } from "./listeners.js";
import { parseIngress, parseMount, parsePort, parseSize } from "./parse.js";
import { rangeFaults, splitRanges } from "./ranges.js";
import type { ClusterInput, HostMount, NodeShape, NodeVariables, ClassValues } from "./types.js";

const PLAIN: NodeShape = { labels: {}, mounts: [], patches: [] };

export async function classValuesOf(input: ClusterInput): Promise<ClassValues> {
  const { layout, source, registry: wanted, controlPlanes = 1 } = input;
  const mounts = (input.mounts ?? []).map(parseMount);
  const ports = [...(layout?.ports ?? []), ...(input.ports ?? []).map(parsePort)];
  const registry = wanted === true ? DEFAULT_REGISTRY_PORT : wanted || undefined;
  const [ingress, api] = [parseIngress(input), layout?.api];
  const leader = layout?.controlPlane ?? PLAIN;
  const groups = layout?.workers.length ? layout.workers : [{ shape: PLAIN, replicas: 0 }];
  const patches = patchesFor(input, leader);
  const kubeadm = controlPlaneSpec(patches, controlPlanes === 1);
  const { network, faults: networkFaults } = networkOf(input, patches);
  const settings = {
    registryMirrors: nonEmpty(input.registryMirrors),
    caCertificates: nonEmpty(await readRoots(input.caCerts ?? [])),
    containerdPatches: nonEmpty(input.containerdPatches),
    sharedStorage: input.sharedStorage || undefined,
    containerdJSONPatches: nonEmpty(layout?.containerdJSONPatches),
    kubeletConfiguration: componentText(patches, "KubeletConfiguration"),
    kubeProxyConfiguration: componentText(patches, "KubeProxyConfiguration"),
  };
  const faults = [
    ...clusterFaults(settings, { kind: "DockerCluster", spec: "spec" }).map((fault) =>
      fault.replace("spec.", ""),
    ),
    ...networkFaults,
    ...gateFaults(input),
    ...(controlPlanes > 1 ? controlPlaneLabelFaults(kubeadm) : []),
    ...portFaults(hostSidesOf({ ports, ingress, api }), registry),
    ...new Set(
      [leader, ...groups.map(({ shape }) => shape)].flatMap((shape) =>
        mountFaults([...shape.mounts, ...mounts]),
      ),
    ),
    ...(groups.length > 1 && input.workers !== undefined
      ? [`nodes: has ${groups.length} sorts of workers, so --workers cannot say how many of each`]
      : []),
  ];
  if (faults.length > 0)
    throw refusal(
      source ?? "the cluster",
      faults.map((fault) => inKindsWords(input, fault)),
      "Correct that.",
    );

  const overridden = [leader, ...groups.map(({ shape }) => shape)].flatMap((shape) =>
    overriddenItems(patchesFor(input, shape)),
  );
  const warnings = [...new Set([...(input.warnings ?? []), ...overridden])];
  const machine = (shape: NodeShape): NodeVariables["machine"] =>
    machineOf(input, [...shape.mounts, ...mounts]);
  return {
    ports,
    images: [...new Set(input.images)],
    registry,
    storage: input.storage,
    networkPolicy: input.networkPolicy,
    ingress,
    api,
    imageCache: cacheOf(input),
    mounted: mounts.map(({ hostPath }) => hostPath),
    settings,
    network,
    controlPlane: { machine: machine(leader), ...routeLabels(kubeadm, "initConfiguration") },
    workers: groups.map(({ shape, replicas }) => ({
      machine: machine(shape),
      ...routeLabels(workerSpec(patchesFor(input, shape)), "joinConfiguration"),
      replicas: groups.length > 1 ? replicas : undefined,
    })),
    warnings: nonEmpty(warnings.map((warning) => (source ? `${source}: ${warning}` : warning))),
  };
}

function cacheOf({ imageCache }: ClusterInput): ClassValues["imageCache"] {
  if (!imageCache) return undefined;
  return { limitBytes: imageCache === true ? undefined : parseSize(imageCache) };
}

function nonEmpty<T>(list: T[] | undefined): T[] | undefined {
  return list?.length ? list : undefined;
}

function inKindsWords({ layout }: ClusterInput, fault: string): string {
  if (!layout) return fault;
  return fault
    .replace(/^(containerd|kubeadm)Patches/, "$1ConfigPatches")
    .replace(/^containerdJSONPatches/, "containerdConfigPatchesJSON6902")
    .replace(/^(pod|service)Ranges/, "networking.$1Subnet")
    .replace(/^ports/, "extraPortMappings")
    .replace(/^mounts/, "extraMounts");
}

function machineOf(
  { nodeImage: image, timeouts }: ClusterInput,
  mounts: HostMount[],
): NodeVariables["machine"] {
  // The published image is left to follow the version, so that an upgrade changes it.
  const customImage = image === nodeImage(image?.split(":")[1] ?? DEFAULT_VERSION) ? undefined : image;
  if (!customImage && mounts.length === 0 && !timeouts?.bootstrap) return undefined;
  return { customImage, extraMounts: nonEmpty(mounts), bootstrapTimeout: timeouts?.bootstrap };
}

async function readRoots(paths: readonly string[]): Promise<string[]> {
  const roots: string[] = [];
  for (const path of paths) {
    const binary = (error: unknown): { text: string } => {
      if (error instanceof CapdError && error.message.endsWith("not UTF-8 or UTF-16 text"))
        return { text: "" };
      throw error;
    };
    const found = certificatesIn((await readTextFile(path).catch(binary)).text);
    if (found) roots.push(...found);
    else {
      throw new CapdError("InvalidInput", `${path} holds no certificate in PEM, or a damaged one`, {
        remedy: "Give the root's certificate. `openssl x509 -inform der -in FILE` turns DER into PEM.",
      });
    }
  }
  return [...new Set(roots)];
}

/** A patch's ranges replace those of the fields, as they do for kind. */
function networkOf(
  input: ClusterInput,
  patches: readonly KubeadmPatch[],
): { network: ClassValues["network"]; faults: string[] } {
  const { dnsDomain, podSubnet, serviceSubnet, flags } = networkingOf(patches);
  const pods = splitRanges(podSubnet) ?? input.podRanges;
  const services = splitRanges(serviceSubnet) ?? input.serviceRanges;
  const builtIn = (input.cni ?? "builtin") === "builtin";
  // With no range and no file, this may be about a cluster that exists and has a wider one.
  const counted = (pods ?? input.source) && builtIn;
  return {
    network: {
      pods: pods && { cidrBlocks: pods },
      services: services && { cidrBlocks: services },
      serviceDomain: dnsDomain || undefined,
    },
    faults: rangeFaults(
      {
        field: podSubnet ? "kubeadmPatches: networking.podSubnet" : "podRanges",
        ranges: pods ?? [builtIn ? freeRange(WIDE_POD_RANGE, services ?? []) : POD_RANGE],
      },
      {
        field: serviceSubnet ? "kubeadmPatches: networking.serviceSubnet" : "serviceRanges",
        ranges: services ?? [SERVICE_RANGE],
      },
      { flags, nodes: counted ? nodeCountOf(input) : 1 },
    ),
  };
}

function nodeCountOf({ controlPlanes = 1, workers, layout, groups = [] }: ClusterInput): number {
  const sizes = [...(workers === undefined ? (layout?.workers ?? []) : [{ replicas: workers }]), ...groups];
  return sizes.reduce((sum, { replicas = 1 }) => sum + replicas, controlPlanes);
}

function gateFaults({ featureGates = {}, apiServerFlags = {} }: ClusterInput): string[] {
  return clashes(pairs(featureGates), String(apiServerFlags["feature-gates"] ?? "")).map(
    ([gate, flag]) =>
      `apiServerFlags["feature-gates"]: has ${flag}, and featureGates has ${gate}: leave out one`,
  );
}

function portFaults(ports: readonly HostSide[], registry: number | undefined): string[] {
  const taken = [...ports, { hostPort: registry }].filter(({ hostPort }) => hostPort);
  const clash = (a: HostSide, b: HostSide): boolean => {
    const addresses = new Set([a.hostIP ?? LOOPBACK, b.hostIP ?? LOOPBACK]);
    const overlap =
      addresses.size === 1 || (addresses.has("0.0.0.0") && [...addresses].every((each) => isIPv4(each)));
    return a.hostPort === b.hostPort && a.protocol === b.protocol && overlap;
  };
  return taken
    .filter((port, index) => taken.slice(0, index).some((other) => clash(port, other)))
    .map(({ hostPort }) => `ports: the host port ${hostPort} is asked for twice`);
}

function mountFaults(mounts: readonly HostMount[]): string[] {
  const targets = mounts.map(({ containerPath }) => containerPath);
  return targets
    .filter((target, index) => targets.indexOf(target) < index)
    .map((target) => `mounts: two are at ${target}`);
}
