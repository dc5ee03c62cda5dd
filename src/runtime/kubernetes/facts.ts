import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import type { V1ServiceCIDR } from "@kubernetes/client-node";
import type { Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { readIfPresent } from "../../base/files.js";
import { resource } from "../../base/objects.js";
import { parseQuantity } from "../../base/quantity.js";
import { NODES, SERVICES, type Builtin, type Node, type Service } from "../../kube/builtins.js";
import { isReady } from "../../kube/pods.js";
import { hostOf } from "../location.js";
import { FACTS_FILE } from "./account.js";
import type { Host } from "./host.js";

export const ZONE = "topology.kubernetes.io/zone";
const SERVICE_CIDRS = resource<Builtin<V1ServiceCIDR>>("networking.k8s.io/v1", "ServiceCIDR");

/** What is known of the host cluster beyond our namespace. */
export interface HostFacts {
  /** Of the nodes that take our Pods, like the next four. */
  count: number;
  /** The largest one's. */
  cpus: number;
  memoryBytes: number;
  architecture: string;
  zones: string[];
  /** IPv4 ranges of its Pods and Services. */
  ranges: string[];
  /** Where its NodePorts are, from outside. */
  name: string;
}

/** Nothing tells the whole range of a cluster's Pods. This much around a part of it is the usual size. */
export function rangeAround(address: string): string[] {
  const [, start] = /^(\d+\.\d+)\./.exec(address) ?? [];
  return start ? [`${start}.0.0/16`] : [];
}

function takesPods({ spec }: Node): boolean {
  return !spec?.taints?.some(({ effect }) => effect !== "PreferNoSchedule");
}

/** The control plane's first, since it is replaced least often. */
function reachableName(nodes: readonly Node[], server: string): string {
  const leads = ({ metadata }: Node): number =>
    Number("node-role.kubernetes.io/control-plane" in (metadata.labels ?? {}));
  const addresses = nodes
    .filter(isReady)
    .toSorted((a, b) => leads(b) - leads(a))
    .flatMap(({ status }) => status?.addresses ?? [])
    .filter(({ address }) => !address.includes(":"));
  const first = (wanted: string): string | undefined =>
    addresses.find(({ type }) => type === wanted)?.address;
  if (addresses.some(({ address }) => address === server)) return server;
  return first("ExternalIP") ?? first("InternalIP") ?? server;
}

/** Without ServiceCIDRs to read, the address that a Service would get has to do. */
async function serviceRanges({ client, namespace }: Host, ctx: Context): Promise<string[]> {
  const listed = await client.list(SERVICE_CIDRS, {}, ctx).catch(ignoring("Forbidden", "NotFound"));
  if (listed)
    return listed.items.flatMap(({ spec }) => spec?.cidrs ?? []).filter((cidr) => cidr.includes("."));
  const trial = { metadata: { generateName: "capd-", namespace }, spec: { ports: [{ port: 1 }] } };
  const service = await client.create<Service>(SERVICES, trial, ctx, { dryRun: true });
  return rangeAround(service.spec?.clusterIP ?? "");
}

/** With no right to list Nodes, the machine that we run on stands for them, and there are no zones. */
export async function readFacts(host: Host, ctx: Context): Promise<HostFacts> {
  const handed = host.address.startsWith("/") && (await readIfPresent(join(host.address, FACTS_FILE)));
  if (handed) return JSON.parse(handed.toString()) as HostFacts;
  const nodes = (await host.client.list(NODES, {}, ctx).catch(ignoring("Forbidden")))?.items ?? [];
  const usable = nodes.filter(takesPods);
  const largest = (name: string): number =>
    Math.max(0, ...usable.map(({ status }) => parseQuantity(status?.capacity?.[name] ?? "") ?? 0));
  const podRanges = nodes.flatMap(({ spec }) => spec?.podCIDRs ?? []).flatMap(rangeAround);
  return {
    count: usable.length || 1,
    cpus: largest("cpu") || cpus().length,
    memoryBytes: largest("memory") || totalmem(),
    architecture: usable[0]?.status?.nodeInfo?.architecture ?? process.arch.replace("x64", "amd64"),
    zones: [...new Set(usable.flatMap(({ metadata }) => metadata.labels?.[ZONE] ?? []))].toSorted(),
    ranges: [...new Set([...podRanges, ...(await serviceRanges(host, ctx))])],
    name: reachableName(nodes, hostOf(new URL(host.connection.server))),
  };
}
