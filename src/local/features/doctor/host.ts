import { readFile } from "node:fs/promises";
import { networkInterfaces } from "node:os";
import { uninterruptible, type Context } from "../../../base/context.js";
import { LABEL, LABEL_FORMAT } from "../../../base/labels.js";
import { randomId } from "../../../base/text.js";
import { refusesMount } from "../../../runtime/refused-mount.js";
import { runTask } from "../../../runtime/run.js";
import type { ContainerRuntime, ContainerSpec } from "../../../runtime/types.js";
import { MANAGER_IMAGE } from "../../providers/sources.js";

/** What is known of the machine that the engine's containers run on. */
export interface HostFacts {
  inotifyInstances?: number;
  inotifyWatches?: number;
  /** What a container may have open. */
  openFiles?: number;
  freeMemoryBytes?: number;
  /** Where the engine keeps its data. */
  freeDiskBytes?: number;
}

const KERNEL_FILES = [
  "/proc/sys/fs/inotify/max_user_instances",
  "/proc/sys/fs/inotify/max_user_watches",
  "/proc/meminfo",
];

function kernelFacts([instances, watches, memory]: readonly (string | undefined)[]): HostFacts {
  return {
    inotifyInstances: Number(instances) || undefined,
    inotifyWatches: Number(watches) || undefined,
    freeMemoryBytes: 1024 * Number(/^MemAvailable: +(\d+)/m.exec(memory ?? "")?.[1]) || undefined,
  };
}

/** At no cost, for an engine on this very kernel. */
export async function ownKernelFacts(): Promise<HostFacts> {
  return kernelFacts(
    await Promise.all(KERNEL_FILES.map((path) => readFile(path, "utf8").catch(() => undefined))),
  );
}

const PROBE = `const fs = require("fs"), { bavail, bsize } = fs.statfsSync("/");
const read = (path) => fs.existsSync(path) ? fs.readFileSync(path, "utf8") : undefined;
console.log(JSON.stringify({ disk: bavail * bsize, files: process.argv.slice(1).map(read) }));`;

function probeSpec(): ContainerSpec {
  const labels = { [LABEL.format]: LABEL_FORMAT };
  return { name: `capd-doctor-${randomId()}`, labels, image: MANAGER_IMAGE, network: "none" };
}

/** From inside a container, since the engine may be in a virtual machine or on another host. */
export async function probeHost(runtime: ContainerRuntime, ctx: Context): Promise<HostFacts> {
  const [spec, whole] = [probeSpec(), uninterruptible(ctx)];
  const { name } = spec;
  await runtime.ensureImage(MANAGER_IMAGE, ctx);
  await runtime.create({ ...spec, command: ["sleep", "60"] }, whole);
  try {
    await runtime.start(name, ctx);
    const argv = ["node", "-e", PROBE, "/proc/1/limits", ...KERNEL_FILES];
    const printed = await runTask(runtime, name, { purpose: "look at the engine's host", argv }, ctx);
    const {
      disk,
      files: [limits, ...kernel],
    } = JSON.parse(printed) as { disk: number; files: (string | undefined)[] };
    const openFiles = Number(/^Max open files +\S+ +(\d+)/m.exec(limits ?? "")?.[1]) || undefined;
    return { ...kernelFacts(kernel), openFiles, freeDiskBytes: disk };
  } finally {
    await runtime.remove(name, whole);
  }
}

/** Those of these paths that the engine's host lacks. An engine refuses a container that mounts one, so none has to start. */
export async function missingOnHost(
  runtime: ContainerRuntime,
  paths: readonly string[],
  ctx: Context,
): Promise<string[]> {
  if (paths.length === 0) return [];
  await runtime.ensureImage(MANAGER_IMAGE, ctx);
  const missing: string[] = [];
  for (const source of new Set(paths)) {
    ctx.signal.throwIfAborted();
    const [spec, whole] = [probeSpec(), uninterruptible(ctx)];
    try {
      await runtime.create(
        { ...spec, mounts: [{ type: "bind", source, target: "/mnt", readOnly: true }] },
        whole,
      );
    } catch (error) {
      if (!refusesMount(error, source)) throw error;
      missing.push(source);
    } finally {
      await runtime.remove(spec.name, whole);
    }
  }
  return missing;
}

export interface Route {
  cidr: string;
  device: string;
}

/** The IPv4 routes in the text of /proc/net/route, whose numbers are little-endian. */
export function parseRoutes(table: string): Route[] {
  return [...table.matchAll(/^(\S+)\t([\dA-F]{8})\t(?:\S+\t){5}([\dA-F]{8})/gm)].map(
    ([, device = "", to = "", mask = ""]) => {
      const bits = Number.parseInt(mask, 16).toString(2).replaceAll("0", "").length;
      return { device, cidr: `${[...Buffer.from(to, "hex")].toReversed().join(".")}/${bits}` };
    },
  );
}

/** Those of this machine. Off Linux only its interfaces' own are known. */
export async function ownRoutes(): Promise<Route[]> {
  const table = await readFile("/proc/net/route", "utf8").catch(() => undefined);
  if (table) return parseRoutes(table);
  return Object.entries(networkInterfaces()).flatMap(([device, addresses = []]) =>
    addresses.flatMap(({ cidr, family }) => (cidr && family === "IPv4" ? [{ device, cidr }] : [])),
  );
}
