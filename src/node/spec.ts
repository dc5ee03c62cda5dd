import { CapdError } from "../base/errors.js";
import type { Variables } from "../base/variables.js";
import type { Placement, PortRequest } from "../network/launch.js";
import { clusterLabels, LABEL, type ClusterIdentity } from "../base/labels.js";
import { throughRun } from "../runtime/archive.js";
import { storageVolumeName } from "../runtime/names.js";
import type { ContainerSpec, Labels, Mount, Network } from "../runtime/types.js";
import { nodeFiles, type Furnishing } from "./files.js";

const API_PORT = 6443;
/** Beside /var, where kubeadm and the image's entrypoint keep what a node needs at its next boot. */
const STATE_DIRECTORIES = ["/etc", "/kind"];

export interface ExtraMount {
  hostPath?: string;
  containerPath?: string;
  readOnly?: boolean;
}

export interface NodeRequest extends Furnishing {
  cluster: ClusterIdentity;
  name: string;
  /** The name of the DockerMachine, by which the container is found again. */
  owner: string;
  image: string;
  controlPlane: boolean;
  failureDomain?: string;
  ipv6: boolean;
  extraMounts: readonly ExtraMount[];
  network: Network;
  /** The manager's own environment, for its proxy settings. */
  env: Variables;
  /** The engine keeps nothing but volumes from one start to the next. */
  losesFiles?: boolean;
  sharedStorage?: boolean;
  /** On a control plane, an entry for the API's port replaces ours. */
  ports?: readonly PortRequest[];
  limits?: ContainerSpec["limits"];
  /** Further labels for the container. Ours win over them. */
  labels?: Labels;
  /** The cluster's own ranges and names, which no proxy can reach. */
  internal?: readonly string[];
}

/** Where the node image's provisioner keeps the volumes of claims. */
export const STORAGE_DIRECTORY = "/var/local-path-provisioner";

/** An image tag may not hold a "+". */
export function nodeImage(version: string): string {
  return `kindest/node:v${version.replace(/^v/, "").replaceAll("+", "_")}`;
}

export function nodePlacement(request: NodeRequest): Placement {
  const { name, cluster, controlPlane, failureDomain, ports = [] } = request;
  const mounts: Mount[] = [
    // A volume, since overlay file systems do not nest. It starts with the images that the node image holds.
    { type: "volume", target: "/var" },
    ...(request.losesFiles ? STATE_DIRECTORIES.map((target): Mount => ({ type: "volume", target })) : []),
    ...(request.sharedStorage
      ? [{ type: "volume", name: storageVolumeName(cluster.id), target: STORAGE_DIRECTORY } as const]
      : []),
    { type: "tmpfs", target: "/tmp" },
    { type: "tmpfs", target: "/run" },
    { type: "bind", source: "/lib/modules", target: "/lib/modules", readOnly: true, createSource: true },
  ];
  const extra = request.extraMounts.map(toMount);
  const spec = {
    name,
    hostname: name,
    image: request.image,
    network: request.network.name,
    labels: {
      ...request.labels,
      ...clusterLabels(cluster, controlPlane ? "control-plane" : "worker"),
      [LABEL.machine]: request.owner,
      ...(failureDomain && { [LABEL.failureDomain]: failureDomain }),
    },
    env: { ...proxyEnvironment(request), ...(controlPlane && { KUBECONFIG: "/etc/kubernetes/admin.conf" }) },
    mounts: [...mounts.filter(({ target }) => !extra.some((mount) => mount.target === target)), ...extra],
    sysctls: {
      // The published image leaves it as the host has it, and kubeadm refuses a node without it.
      "net.ipv4.ip_forward": "1",
      ...(request.ipv6 && { "net.ipv6.conf.all.disable_ipv6": "0", "net.ipv6.conf.all.forwarding": "1" }),
    },
    limits: request.limits,
    restart: true,
    access: "system" as const,
  };
  const hasApi = ports.some(
    ({ containerPort, protocol }) => containerPort === API_PORT && protocol !== "udp",
  );
  const publish = [...(controlPlane && !hasApi ? [API_PORT] : []), ...ports];
  return { spec, publish, files: nodeFiles(request, extra) };
}

function toMount({ hostPath, containerPath, readOnly }: ExtraMount, index: number): Mount {
  if (!hostPath?.startsWith("/") || !containerPath?.startsWith("/")) {
    throw new CapdError(
      "InvalidInput",
      `spec.extraMounts[${index}] needs an absolute hostPath and containerPath`,
      {
        remedy: "Correct the machine's template, then replace this Machine.",
        retryable: false,
      },
    );
  }
  // Not relabelled: SELinux does not confine a privileged container, and the host's files would keep the label.
  return { type: "bind", source: hostPath, target: throughRun(containerPath), readOnly, createSource: true };
}

function proxyEnvironment({ env, network, name, internal = [] }: NodeRequest): Record<string, string> {
  const read = (key: string): string | undefined => env[key] || env[key.toLowerCase()];
  if (!read("HTTP_PROXY") && !read("HTTPS_PROXY")) return {};
  const direct = [
    read("NO_PROXY"),
    ...network.subnets.map(({ cidr }) => cidr),
    ...internal,
    name,
    "localhost,127.0.0.1,::1",
    ".svc,.svc.cluster,.svc.cluster.local",
  ];
  const settings = {
    HTTP_PROXY: read("HTTP_PROXY"),
    HTTPS_PROXY: read("HTTPS_PROXY"),
    NO_PROXY: direct.filter(Boolean).join(","),
  };
  return Object.fromEntries(
    Object.entries(settings).flatMap(([key, value]) =>
      value
        ? [
            [key, value],
            [key.toLowerCase(), value],
          ]
        : [],
    ),
  ) as Record<string, string>;
}
