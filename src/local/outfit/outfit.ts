import ipaddr from "ipaddr.js";
import { familyOf } from "../../api/cluster-facts.js";
import { clusterFaults } from "../../api/validation.js";
import { CapdError } from "../../base/errors.js";
import { certificatesIn } from "../../base/pem.js";
import { nodeImage } from "../../node/spec.js";
import { DEFAULT_VERSION, POD_RANGE, SERVICE_RANGE } from "../clusters/request.js";
import { refusal } from "../config/issues.js";
import { DEFAULT_REGISTRY_PORT } from "../config/options.js";
import { readTextFile } from "../manifests/read.js";
import { componentText, controlPlaneSpec, patchesFor, serviceDomainOf, workerSpec } from "./kubeadm.js";
import { parseMount, parsePort } from "./parse.js";
import type { Description, HostMount, NodeShape, NodeVariables, Outfit, PortWish } from "./types.js";

const PLAIN: NodeShape = { labels: {}, mounts: [], patches: [] };

export const NO_OUTFIT: Outfit = {
  ports: [],
  images: [],
  mounted: [],
  settings: {},
  network: {},
  controlPlane: {},
  workers: [{}],
};

export async function outfitOf(description: Description): Promise<Outfit> {
  const { layout, registry: wanted, podRanges, serviceRanges, controlPlanes = 1 } = description;
  const mounts = (description.mounts ?? []).map(parseMount);
  const ports = [...(layout?.ports ?? []), ...(description.ports ?? []).map(parsePort)];
  const registry = wanted === true ? DEFAULT_REGISTRY_PORT : wanted || undefined;
  const leader = layout?.controlPlane ?? PLAIN;
  const groups = layout?.workers.length ? layout.workers : [{ shape: PLAIN, replicas: 0 }];
  const patches = patchesFor(description, leader);
  const settings = {
    registryMirrors: nonEmpty(description.registryMirrors),
    caCertificates: nonEmpty(await readRoots(description.caCerts ?? [])),
    containerdPatches: nonEmpty(description.containerdPatches),
    kubeletConfiguration: componentText(patches, "KubeletConfiguration"),
    kubeProxyConfiguration: componentText(patches, "KubeProxyConfiguration"),
  };
  const faults = [
    ...clusterFaults(settings, { kind: "DockerCluster", spec: "spec" }).map((fault) =>
      fault.replace("spec.", ""),
    ),
    ...rangeFaults(podRanges ?? [POD_RANGE], serviceRanges ?? [SERVICE_RANGE]),
    ...portFaults(ports, registry),
    ...new Set(
      [leader, ...groups.map(({ shape }) => shape)].flatMap((shape) =>
        mountFaults([...shape.mounts, ...mounts]),
      ),
    ),
    ...(groups.length > 1 && description.workers !== undefined
      ? [`nodes: has ${groups.length} sorts of workers, so --workers cannot say how many of each`]
      : []),
  ];
  if (faults.length > 0)
    throw refusal(
      description.source ?? "the cluster",
      faults.map((fault) => inKindsWords(description, fault)),
      "Correct that.",
    );

  const machine = (shape: NodeShape): NodeVariables["machine"] =>
    machineOf(description, [...shape.mounts, ...mounts]);
  return {
    ports,
    images: [...new Set(description.images)],
    registry,
    storage: description.storage,
    mounted: mounts.map(({ hostPath }) => hostPath),
    settings,
    network: {
      pods: podRanges && { cidrBlocks: podRanges },
      services: serviceRanges && { cidrBlocks: serviceRanges },
      serviceDomain: serviceDomainOf(patches),
    },
    controlPlane: { machine: machine(leader), kubeadm: controlPlaneSpec(patches, controlPlanes === 1) },
    workers: groups.map(({ shape, replicas }) => ({
      machine: machine(shape),
      kubeadm: workerSpec(patchesFor(description, shape)),
      replicas: groups.length > 1 ? replicas : undefined,
    })),
  };
}

function nonEmpty<T>(list: T[] | undefined): T[] | undefined {
  return list?.length ? list : undefined;
}

function inKindsWords({ layout }: Description, fault: string): string {
  if (!layout) return fault;
  return fault
    .replace(/^containerdPatches/, "containerdConfigPatches")
    .replace(/^(pod|service)Ranges/, "networking.$1Subnet")
    .replace(/^ports/, "extraPortMappings")
    .replace(/^mounts/, "extraMounts");
}

function machineOf(
  { nodeImage: image, timeouts }: Description,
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

function rangeFaults(pods: readonly string[], services: readonly string[]): string[] {
  const isRange = (range: string): boolean =>
    ipaddr.IPv4.isValidCIDRFourPartDecimal(range) || ipaddr.IPv6.isValidCIDR(range);
  const faults = Object.entries({ podRanges: pods, serviceRanges: services }).flatMap(([field, ranges]) => {
    const bad = ranges.find((range) => !isRange(range));
    if (bad !== undefined) return `${field}: ${JSON.stringify(bad)} is not a range such as ${POD_RANGE}`;
    return new Set(ranges.map(familyOf)).size < ranges.length ? `${field}: has two ranges of one family` : [];
  });
  if (faults.length > 0) return faults;
  if (pods.map(familyOf).join() !== services.map(familyOf).join())
    return ["serviceRanges: must have the address families of the Pods' ranges, in the same order"];
  const within = (a: string, b = ""): boolean => ipaddr.parseCIDR(a)[0].match(ipaddr.parseCIDR(b));
  return services
    .filter((range, index) => within(range, pods[index]) || within(pods[index] ?? "", range))
    .map((range) => `serviceRanges: ${range} overlaps the Pods' range`);
}

function portFaults(ports: readonly PortWish[], registry: number | undefined): string[] {
  const taken = ports.flatMap(({ hostIP = "127.0.0.1", hostPort }) =>
    hostPort ? [{ hostIP, hostPort }] : [],
  );
  if (registry) taken.push({ hostIP: "127.0.0.1", hostPort: registry });
  return taken
    .filter((port, index) =>
      taken.slice(0, index).some((other) => other.hostPort === port.hostPort && other.hostIP === port.hostIP),
    )
    .map(({ hostPort }) => `ports: the host port ${hostPort} is asked for twice`);
}

function mountFaults(mounts: readonly HostMount[]): string[] {
  const targets = mounts.map(({ containerPath }) => containerPath);
  return targets
    .filter((target, index) => targets.indexOf(target) < index)
    .map((target) => `mounts: two are at ${target}`);
}
