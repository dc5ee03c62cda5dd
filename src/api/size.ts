import { formatBytes, formatCores, parseQuantity } from "../base/quantity.js";
import type { NodeSettings } from "./kinds.js";
import { GPU_LABEL } from "./names.js";

/** The field `resources` in numbers. What is absent has no limit. */
export interface Size {
  cpus?: number;
  memoryBytes?: number;
  /** Whole numbers, as a Node's status has them. */
  extended: Record<string, string>;
}

/** That of a simulated Node whose `resources` do not say. */
export const SIMULATED_SIZE = { cpus: 4, memoryBytes: 16 * 2 ** 30 };

export function sizeOf({ resources = {} }: NodeSettings): Size {
  const { cpu = "", memory = "", ...others } = resources;
  const [cpus, memoryBytes] = [parseQuantity(cpu), parseQuantity(memory)];
  const extended = Object.entries(others).flatMap(([name, quantity]) => {
    const count = parseQuantity(quantity);
    return count ? [[name, String(count)]] : [];
  });
  return {
    cpus: cpus && Math.round(cpus * 1000) / 1000,
    memoryBytes: memoryBytes && Math.ceil(memoryBytes),
    extended: Object.fromEntries(extended) as Record<string, string>,
  };
}

/** For a node's own programs, from systemd to the kubelet, and for the margin at which the kubelet evicts. */
const OVERHEAD = { cpus: 0.25, memoryBytes: 512 * 2 ** 20 };

/** The limits of a container whose Pods can use this size. */
export function containerLimits({ cpus, memoryBytes }: Size): { cpus?: number; memoryBytes?: number } {
  return {
    cpus: cpus && cpus + OVERHEAD.cpus,
    memoryBytes: memoryBytes && memoryBytes + OVERHEAD.memoryBytes,
  };
}

/** What a Node of this size offers, where it would otherwise have `whole`. */
export function capacityOf(size: Size, whole: { cpus: number; memoryBytes: number }): Record<string, string> {
  return {
    cpu: formatCores(size.cpus ?? whole.cpus),
    // A kubelet counts its host's memory in Ki.
    memory: size.memoryBytes ? formatBytes(size.memoryBytes) : unsized(whole),
    ...size.extended,
  };
}

function unsized({ memoryBytes }: { memoryBytes: number }): string {
  return `${Math.floor(memoryBytes / 1024)}Ki`;
}

/** The labels that a Node of this size has from its start. */
export function sizeLabels({ extended }: Size): Record<string, string> {
  return Object.keys(extended).some((name) => name.endsWith("/gpu")) ? { [GPU_LABEL]: "capd" } : {};
}

/** Why a container of this size does not fit on the host, if it does not. */
export function excessOf(size: Size, host: { cpus: number; memoryBytes: number }): string | undefined {
  const { cpus = 0, memoryBytes = 0 } = size;
  if (cpus > host.cpus) return `asks for ${formatCores(cpus)} CPUs, and the engine's host has ${host.cpus}`;
  if (memoryBytes <= host.memoryBytes) return undefined;
  const has = `${Math.floor(host.memoryBytes / 2 ** 20)}Mi`;
  return `asks for ${formatBytes(memoryBytes)} of memory, and the engine's host has ${has}`;
}
